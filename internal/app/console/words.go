package console

import (
	"html/template"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/caveat"
)

func functions() template.FuncMap {
	return template.FuncMap{
		"plain": textfmt.Plain, "rate": caveat.Rate, "words": inPlainWords, "percent": textfmt.Rough,
		"count": func(n any) string {
			if small, ok := n.(int); ok {
				return textfmt.Count(small)
			}
			return textfmt.Count(n.(int64))
		},
	}
}

var askedColumn = regexp.MustCompile(`set CAPWATCH_COLUMNS=(\w+)=HEADER`)

// rewordings turn what a command would say of a setting or a flag into the form's own question.
var rewordings = []struct {
	said *regexp.Regexp
	here string
}{
	{regexp.MustCompile(`^CAPWATCH_\w+: |^--at: `), ""},
	{askedColumn, "say under “Columns” which holds the $1"},
	{regexp.MustCompile(`CAPWATCH_COLUMNS`), "the choice of columns"},
	{regexp.MustCompile(`set CAPWATCH_DEFAULT_COUNTRY`), "give the country"},
	{regexp.MustCompile(`set CAPWATCH_DATE_ORDER( to dmy or mdy)?`), "choose the order of dates"},
	{regexp.MustCompile(`set CAPWATCH_TIME_ZONE`), "set the time zone"},
	{regexp.MustCompile(`set CAPWATCH_ENCODING`), "give the encoding"},
	{regexp.MustCompile(`set CAPWATCH_SHEET to one`), "name the sheet"},
	{regexp.MustCompile(`; if it is genuine, raise CAPWATCH_\w+`), "; if it is genuine, upload it unpacked"},
	{regexp.MustCompile(`, or over CAPWATCH_\w+| \(CAPWATCH_\w+\)`), ""},
	{regexp.MustCompile(`--campaign gives another`), "you can give another name"},
	{regexp.MustCompile(`, such as --at \S+`), ""},
	{regexp.MustCompile(`if it is given without --sends`), "if it is read as statuses"},
	{regexp.MustCompile("give --from and --to, or see the names in `[^`]+`"), "choose other dates"},
}

// inPlainWords makes a sentence of an error.
func inPlainWords(text string) string {
	for _, r := range rewordings {
		text = r.said.ReplaceAllString(text, r.here)
	}
	// A file's name keeps its case.
	if word, _, _ := strings.Cut(text, " "); !strings.ContainsAny(word, ".:_") && text != "" {
		first, size := utf8.DecodeRuneInString(text)
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	if !strings.HasSuffix(text, ".") && !strings.HasSuffix(text, "?") {
		text += "."
	}
	return textfmt.Plain(text)
}
