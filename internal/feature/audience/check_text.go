package audience

import (
	"fmt"
	"io"
	"math"
	"strings"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/caveat"
	"capwatch/pipeline/suppress"
)

// shownRows is how many rows a terminal is given.
const shownRows = 50

// WriteText prints the first verdicts and the summary for a person.
func (p *Preflight) WriteText(w io.Writer) error {
	var page strings.Builder
	for _, r := range p.Recipients[:min(len(p.Recipients), shownRows)] {
		fmt.Fprintf(&page, "%s  %-7s  %s", textfmt.Fit(r.Recipient, 22), r.Verdict.Verdict, textfmt.Plain(r.Reason))
		if r.Until != nil {
			page.WriteString(", until " + clock(*r.Until, p.Summary.zone))
		}
		if r.TemplateFailedAt != nil {
			page.WriteString("; this template failed at " + clock(*r.TemplateFailedAt, p.Summary.zone))
		}
		if r.Duplicate {
			page.WriteString("; the same person as an earlier row")
		}
		page.WriteString("\n")
	}
	more := len(p.Recipients) - shownRows
	if more > 0 {
		fmt.Fprintf(&page, "… and %s more. --out FILE writes them all.\n", textfmt.Count(more))
	}
	if page.Len() > 0 {
		page.WriteString("\n")
	}
	_, err := io.WriteString(w, p.Summary.Caveats.Text()+page.String()+p.Summary.counts())
	return err
}

// Text words the summary for a person.
func (s Summary) Text() string { return s.Caveats.Text() + s.counts() }

func (s Summary) counts() string {
	var page strings.Builder
	line := func(label string, count int, note string) {
		text := fmt.Sprintf("  %-8s %9s  %s", label, textfmt.Count(count), note)
		page.WriteString(strings.TrimRight(text, " ") + "\n")
	}
	parts := func(first suppress.Rule, firstName string, second suppress.Rule, secondName string) string {
		var found []string
		if n := s.Rules[first]; n > 0 {
			found = append(found, textfmt.Count(n)+" "+firstName)
		}
		if n := s.Rules[second]; n > 0 {
			found = append(found, textfmt.Count(n)+" "+secondName)
		}
		return strings.Join(found, ", ")
	}
	if s.Business != "" {
		page.WriteString(textfmt.Plain(s.Business) + ": ")
	}
	fmt.Fprintf(&page, "%s, for %s at %s\n", textfmt.Plural(s.Total, "row"), textfmt.Plain(s.Category), clock(s.At, s.zone))
	var doubt string // the caveats may have scrolled away
	if s.Caveats.Has(caveat.NoHistory, caveat.UnsureSend) {
		doubt = "not certain; see the note at the top"
	}
	line("send", s.Send, doubt)
	line("hold", s.Wait, parts(suppress.MetaLimit, "capped", suppress.OwnLimit, "at your own limit"))
	line("drop", s.Never, parts(suppress.OptedOut, "opted out", suppress.USNumber, "in the US"))
	if s.Invalid > 0 {
		line("invalid", s.Invalid, "")
	}
	if s.Duplicates > 0 {
		fmt.Fprintf(&page, "Rows that repeat a person: %s. The clean list has each person once.\n", textfmt.Count(s.Duplicates))
	}
	if s.TemplateFailed > 0 {
		fmt.Fprintf(&page, "Rows for which this template failed within 7 days: %s.\n", textfmt.Count(s.TemplateFailed))
	}
	unread := s.Caveats.Count(caveat.FailuresWithoutCode)
	switch {
	case unread > 0 && s.ExpectedRate == nil:
		page.WriteString("The share that Meta will cap is unknown, since past failures have no readable reason.\n")
	case unread > 0:
		const whole = 10000
		floor := caveat.Rate(int64(math.Round(whole**s.ExpectedRate)), whole, unread)
		fmt.Fprintf(&page, "From history, expect Meta to cap %s of those sent (error 131049).\n", floor)
	case s.ExpectedRate != nil:
		fmt.Fprintf(&page, "From history, expect Meta to cap about %.1f%% of those sent (error 131049).\n", 100**s.ExpectedRate)
	case s.Send > 0 && s.Total > 1:
		page.WriteString("There is no marketing history yet from which to expect a rate.\n")
	}
	return page.String()
}
