// Package ascii recognises the digits 0 to 9, and none of another script.
package ascii

// IsDigit reports whether c is a digit.
func IsDigit[C byte | rune](c C) bool { return '0' <= c && c <= '9' }

// OnlyDigits reports whether text holds nothing but digits. It is true of empty text.
func OnlyDigits(text string) bool {
	for i := range len(text) {
		if !IsDigit(text[i]) {
			return false
		}
	}
	return true
}
