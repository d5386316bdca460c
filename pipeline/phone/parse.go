package phone

import (
	"errors"
	"strconv"
	"strings"
	"unicode"

	"github.com/nyaruka/phonenumbers"

	"capwatch/internal/format/ascii"
)

// Why Parse may fail. None of them quotes the number.
var (
	ErrNoCountry = errors.New("the phone number has no country code")
	errNotPhone  = errors.New("not a phone number")
)

// IsCountry reports whether Parse knows this ISO 3166-1 alpha-2 code.
func IsCountry(country string) bool { return phonenumbers.GetCountryCodeForRegion(country) != 0 }

// Parse turns a phone as people write it into international digits. A number
// with neither + nor 00 is national if it can be one in country, which is
// two letters such as IN, a calling code such as +91, or "".
func Parse(text, country string) (string, error) {
	digits, plus := digitsOf(text)
	if rest, ok := strings.CutPrefix(digits, "00"); ok {
		digits, plus = rest, true
	}
	switch {
	case len(digits) < minDigits || len(digits) > maxDigits+2:
		return "", errNotPhone
	case plus:
		return international(digits)
	case country != "":
		return fromCountry(digits, country)
	case len(digits) > maxDigits:
		return "", errNotPhone
	case len(digits) <= 11 && strings.HasPrefix(text, "("): // an area code
		return "", ErrNoCountry
	// Ten digits or fewer are far more often a national number than a whole one.
	case fits(digits) && (len(digits) > 10 || assigned(digits)):
		return digits, nil
	case len(digits) > 11 && digits[0] != '0':
		return international(digits) // too long to be national
	}
	return "", ErrNoCountry
}

// international also drops a trunk zero, as in +44 (0)20.
func international(digits string) (string, error) {
	if digits[0] == '0' {
		return "", errNotPhone
	}
	if plan, national := planOf(digits); plan != nil && plan.regions[0].GetNationalPrefix() == "0" {
		if rest, ok := strings.CutPrefix(national, "0"); ok && plan.fits(rest) {
			digits = plan.code + rest
		}
	}
	if !isInternational(digits) {
		return "", errNotPhone
	}
	return digits, nil
}

func fromCountry(digits, country string) (string, error) {
	if callingCode, err := strconv.Atoi(country); err == nil {
		country = phonenumbers.GetRegionCodeForCountryCode(callingCode)
	}
	home := plans()[phonenumbers.GetCountryCodeForRegion(country)]
	if home == nil {
		return "", ErrNoCountry
	}
	national := digits
	if rest, ok := strings.CutPrefix(digits, home.regions[0].GetNationalPrefix()); ok && home.fits(rest) {
		national = rest
	}
	local := home.code + national
	switch asLocal, asWhole := fits(local), fits(digits); {
	case asLocal && asWhole:
		// Where lengths vary, as in Germany, a number with its code also fits as a national one.
		hasCode, inUse := strings.HasPrefix(digits, home.code), assigned(digits)
		onlyWholeIsLikely := (hasCode || inUse) && !assigned(local)
		if (hasCode && inUse) || onlyWholeIsLikely {
			return digits, nil
		}
		return local, nil
	case asLocal:
		return local, nil
	case asWhole:
		return digits, nil
	}
	// Rarer forms: carrier codes, Argentina's 15, exit codes such as 011.
	if number, err := phonenumbers.Parse(digits, country); err == nil {
		if whole := phonenumbers.Format(number, phonenumbers.E164)[1:]; fits(whole) {
			return whole, nil
		}
	}
	return "", errNotPhone
}

func fits(digits string) bool {
	if !isInternational(digits) {
		return false
	}
	plan, national := planOf(digits)
	return plan != nil && plan.fits(national)
}

// assigned reports whether a number that fits is in a range in use.
func assigned(digits string) bool {
	plan, _ := planOf(digits)
	return plan.assigned().MatchString(digits[len(plan.code):]) ||
		plan.assigned().MatchString(strconv.FormatUint(canonical(digits), 10)[len(plan.code):])
}

// digitsOf strips what surrounds and groups a number. Any other text gives no digits.
func digitsOf(text string) (digits string, plus bool) {
	if rest, ok := strings.CutPrefix(text, "+"); ascii.OnlyDigits(rest) {
		return rest, ok
	}
	if scheme, rest, ok := strings.Cut(text, ":"); ok && (strings.EqualFold(scheme, "whatsapp") || strings.EqualFold(scheme, "tel")) {
		text = rest
	}
	if id, server, ok := strings.Cut(text, "@"); ok && (server == "c.us" || server == "s.whatsapp.net") {
		text, plus = id, true
	}
	kept := make([]byte, 0, 32)
	for _, r := range text {
		switch {
		case ascii.IsDigit(r):
			kept = append(kept, byte(r))
		case (r == '+' || r == '＋') && len(kept) == 0:
			plus = true
		case unicode.IsDigit(r):
			kept = append(kept, digitValue(r))
		case !strings.ContainsRune(" -().,/'’−", r) && !unicode.In(r, unicode.Zs, unicode.Pd, unicode.Cf):
			return "", false
		}
	}
	return string(kept), plus
}

// digitValue relies on Unicode keeping each script's digits in a run from zero.
func digitValue(r rune) byte {
	zero := r
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return '0' + byte((r-zero)%10)
}
