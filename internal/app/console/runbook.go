package console

import (
	"bytes"
	"html/template"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"

	"capwatch/docs"
)

// otherPage is a link to a page of the manual that the console does not serve.
var otherPage = regexp.MustCompile(`\[([^]]+)\]\([^#)][^)]*\)`)

func render(markdown string) (template.HTML, error) {
	markdown = strings.ReplaceAll(otherPage.ReplaceAllString(markdown, "$1"), "](#", "](/runbook#")
	var html bytes.Buffer
	err := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithParserOptions(parser.WithAutoHeadingID())).Convert([]byte(markdown), &html)
	return template.HTML(html.String()), err //nolint:gosec // our own text, and goldmark drops raw HTML
}

// runbookEntry is empty for a heading that the runbook lacks.
func runbookEntry(heading string) (template.HTML, error) {
	_, entry, _ := strings.Cut(docs.Runbook(), "\n## "+heading+"\n")
	entry, _, _ = strings.Cut(entry, "\n## ")
	return render(entry)
}

func (c *Console) runbook(v *visit) error {
	html, err := render(docs.Runbook())
	if err != nil {
		return err
	}
	return v.show("runbook", "Runbook", html)
}
