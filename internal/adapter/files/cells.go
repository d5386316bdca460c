package files

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"capwatch/internal/format/ascii"
)

var errRounded = errors.New("was rounded by a spreadsheet, as in 9.19E+11, and its digits are lost; export it again with the column formatted as text")

// cleanCell drops what surrounds a value, and the marks that exports write for no value.
func cleanCell(text string) string {
	if text == "" {
		return ""
	}
	if !ascii.IsAlphanumeric(text[0]) || !ascii.IsAlphanumeric(text[len(text)-1]) {
		text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || r == 0 || r == 0x1a })
		if inner, ok := strings.CutPrefix(text, `="`); ok && strings.HasSuffix(inner, `"`) { // the formula that keeps digits as text
			text = inner[:len(inner)-1]
		}
	}
	switch text {
	case "NULL", "null", `\N`, "#N/A", "N/A", "n/a", "NaN", "nan", "-":
		return ""
	}
	return text
}

// plainNumber undoes what a spreadsheet does to a long number: 919,812,345,678,
// 919812345678.0 and 9.19812345678E+11. Other text comes back unchanged.
func plainNumber(text string) (string, error) {
	if ascii.OnlyDigits(text) || text[0] == '+' && ascii.OnlyDigits(text[1:]) {
		return text, nil
	}
	text = strings.TrimPrefix(text, "'")
	if e := strings.IndexAny(text, "Ee"); e > 0 {
		integer, fraction, _ := strings.Cut(strings.Replace(text[:e], ",", ".", 1), ".")
		exponent, err := strconv.ParseUint(strings.TrimPrefix(text[e+1:], "+"), 10, 8)
		if err != nil || len(integer) != 1 || !ascii.OnlyDigits(integer+fraction) {
			return text, nil //nolint:nilerr // it is not a number, which is no fault
		}
		// Zeros at the end may be the format's padding, but a spreadsheet keeps 15 digits.
		if len(fraction) < int(exponent) || exponent >= 15 {
			return "", errRounded
		}
		return withoutZeroFraction(integer + fraction[:exponent] + "." + fraction[exponent:]), nil
	}
	text = withoutZeroFraction(text)
	for _, separator := range []string{",", ".", " ", "\u00a0", "\u202f", "'", "’"} {
		if isGrouped(text, separator) {
			return strings.ReplaceAll(text, separator, ""), nil
		}
	}
	return text, nil
}

// withoutZeroFraction leaves 131.000 and 415.555.0000 alone.
func withoutZeroFraction(text string) string {
	i := strings.LastIndexAny(text, ".,")
	if i < 1 || strings.Trim(text[i+1:], "0") != "" || strings.IndexByte(text, text[i]) != i || (len(text)-i == 4 && i <= 3) {
		return text
	}
	return text[:i]
}

// isGrouped accepts groups of three, and India's groups of two before the last.
func isGrouped(text, separator string) bool {
	if len(text) < 5 || !strings.HasSuffix(text[:len(text)-3], separator) {
		return false
	}
	groups := strings.Split(text, separator)
	for i, group := range groups {
		if !ascii.OnlyDigits(group) || len(group) > 3 || group == "" || (i > 0 && len(group) < 2) {
			return false
		}
	}
	return true
}

// isRemark spots a comment, or the fence left by pasting from Markdown.
func isRemark(line string) bool {
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") || strings.HasPrefix(line, "```")
}

// isTotal spots the sums that a report puts under its rows.
func isTotal(cells []string) bool {
	first := strings.TrimSuffix(cleanCell(cells[0]), ":")
	if !slices.ContainsFunc([]string{"total", "totals", "grand total", "sum"}, func(word string) bool { return strings.EqualFold(first, word) }) {
		return false
	}
	return !slices.ContainsFunc(cells[1:], func(cell string) bool { return strings.Trim(cell, "0123456789.,%E+ ") != "" })
}
