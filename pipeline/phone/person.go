// Package phone tells who a recipient is and where, from a phone number in any
// spelling or from a business-scoped user id.
package phone

import (
	"strings"

	"github.com/zeebo/xxh3"

	"capwatch/internal/format/ascii"
)

// The lengths of an international number, with its country code.
const (
	minDigits = 7
	maxDigits = 15
)

// hashed marks a person made from a hash. No phone reaches this bit.
const hashed = 1 << 63

// Person returns one number for every spelling of a phone, or else for a user
// id, or zero when both are empty. The result is stored: it must never change.
func Person(digits, userID string) uint64 {
	switch {
	case isInternational(digits):
		return canonical(digits)
	case userID != "":
		return xxh3.HashString(userID) | hashed
	case digits != "":
		return xxh3.HashString(digits) | hashed
	}
	return 0
}

// canonical settles the extra digit that WhatsApp adds or drops in three countries.
func canonical(digits string) uint64 {
	switch {
	case len(digits) == 13 && (strings.HasPrefix(digits, "521") || strings.HasPrefix(digits, "549")):
		return extend(extend(0, digits[:2]), digits[3:])
	case lacksNinthDigit(digits):
		return extend(extend(0, digits[:4])*10+9, digits[4:])
	}
	return extend(0, digits)
}

// lacksNinthDigit spots a Brazilian mobile in its old form. A landline starts
// with 2 to 5, and with a 9 before it would be someone else's mobile.
func lacksNinthDigit(digits string) bool {
	return len(digits) == 12 && strings.HasPrefix(digits, "55") && (digits[4] < '2' || digits[4] > '5')
}

// extend appends decimal digits to n.
func extend(n uint64, digits string) uint64 {
	for i := range len(digits) {
		n = n*10 + uint64(digits[i]-'0')
	}
	return n
}

func isInternational(digits string) bool {
	return len(digits) >= minDigits && len(digits) <= maxDigits && digits[0] != '0' && ascii.OnlyDigits(digits)
}

// IsUserID reports whether text has the form of a business-scoped user id: a
// country code, a dot, then letters or digits.
func IsUserID(text string) bool {
	if len(text) < 4 || text[2] != '.' || text[0]-'A' >= 26 || text[1]-'A' >= 26 {
		return false
	}
	id := strings.TrimPrefix(text[3:], "ENT.")
	for i := range len(id) {
		if !ascii.IsAlphanumeric(id[i]) {
			return false
		}
	}
	return id != ""
}
