// Package ascii recognises the digits 0 to 9 and the letters a to z, and none of another script.
package ascii

// IsDigit reports whether c is a digit.
func IsDigit[C byte | rune](c C) bool { return '0' <= c && c <= '9' }

// IsLetter reports whether c is a letter of either case.
func IsLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// IsAlphanumeric reports whether c is a digit or a letter.
func IsAlphanumeric(c byte) bool { return IsDigit(c) || IsLetter(c) }

// OnlyDigits reports whether text holds nothing but digits. It is true of empty text.
func OnlyDigits(text string) bool {
	for i := range len(text) {
		if !IsDigit(text[i]) {
			return false
		}
	}
	return true
}
