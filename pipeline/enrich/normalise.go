package enrich

import (
	"strings"

	"capwatch/internal/format/ascii"
)

// Category returns a template's category in the one spelling that is stored.
func Category(text string) string {
	text = strings.ToLower(strings.TrimSpace(text))
	switch text {
	case "marketing_lite", "marketing-lite", "marketing lite":
		return "marketing"
	}
	return text
}

// billedCategory folds Meta's price lists into the category that they price,
// so that it can be compared with the template's.
func billedCategory(text string) string {
	text = strings.TrimPrefix(Category(text), "group_")
	if text == "authentication-international" || text == "authentication_international" {
		return "authentication"
	}
	return text
}

// Language returns a language code as the template list spells it: en-us
// becomes en_US. Text that is no such code is left alone.
func Language(text string) string {
	text = strings.TrimSpace(text)
	language, region := text, ""
	if i := strings.IndexAny(text, "-_"); i >= 0 {
		language, region = text[:i], text[i+1:]
	}
	if language == "" || !isSubtag(language) || !isSubtag(region) {
		return text
	}
	lower, upper := strings.ToLower(language), strings.ToUpper(region)
	switch {
	case region == "":
		return lower
	case lower == language && upper == region && text[len(language)] == '_':
		return text
	}
	return lower + "_" + upper
}

func isSubtag(text string) bool {
	for i := range len(text) {
		if !ascii.IsAlphanumeric(text[i]) {
			return false
		}
	}
	return len(text) <= 3
}
