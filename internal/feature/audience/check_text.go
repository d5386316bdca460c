package audience

import (
	"fmt"
	"io"
	"strings"
	"time"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/domain/risk"
	"capwatch/pipeline/suppress"
)

// How many rows, segments and cuts a terminal is given.
const shownRows, shownSegments, shownCuts = 20, 8, 3

// WriteText prints the summary for a person, and then the first rows that need a look.
func (p *Preflight) WriteText(w io.Writer) error {
	var page strings.Builder
	page.WriteString(p.Summary.Text())
	looks := 0
	for i := range p.Recipients {
		r := &p.Recipients[i]
		if r.Verdict.Verdict == suppress.Send && r.Reason != unsureReason && r.TemplateFailedAt == nil && !r.Duplicate {
			continue
		}
		if looks++; looks == 1 {
			page.WriteString("\nRows that need a look\n")
		}
		if looks <= shownRows {
			page.WriteString("  " + r.text(p.Summary.zone) + "\n")
		}
	}
	if looks > shownRows {
		fmt.Fprintf(&page, "  … and %s more. --out FILE writes them all.\n", textfmt.Count(looks-shownRows))
	}
	_, err := io.WriteString(w, page.String())
	return err
}

func (r *Result) text(zone *time.Location) string {
	reason := r.Reason
	if r.Rule == risky {
		reason = fmt.Sprintf("a risk of %s: %s", textfmt.Rough(*r.Risk), r.RiskReason)
	}
	text := fmt.Sprintf("%s  %-7s  %s", textfmt.Fit(r.Recipient, 22), r.Verdict.Verdict, textfmt.Plain(reason))
	if r.Until != nil {
		text += ", until " + clock(*r.Until, zone)
	}
	if r.TemplateFailedAt != nil {
		text += "; this template failed at " + clock(*r.TemplateFailedAt, zone)
	}
	if r.Duplicate {
		text += "; the same person as an earlier row"
	}
	return text
}

// Text words the summary for a person.
func (s Summary) Text() string { return s.Caveats.Text() + s.forecast() + s.counts() }

// Headline is the forecast in a sentence.
func (s Summary) Headline() string {
	people := textfmt.Count(s.people)
	switch unread := s.Caveats.Has(caveat.FailuresWithoutCode); {
	case s.ExpectedRate == nil && unread:
		return "The share that Meta will cap is unknown, since past failures have no readable reason."
	case s.ExpectedRate == nil:
		return "There is no forecast for this audience."
	case unread:
		return fmt.Sprintf("Expect Meta to cap at least %s of the %s to send to (error 131049).", textfmt.Rough(*s.ExpectedRate), people)
	case *s.ExpectedRate == 0:
		return fmt.Sprintf("Meta's limit applies to none of the %s to send to.", people)
	}
	return fmt.Sprintf("Expect Meta to cap about %s of the %s to send to (error 131049): %s to %s on most days.",
		textfmt.Rough(*s.ExpectedRate), people, textfmt.Rough(s.ExpectedRange[0]), textfmt.Rough(s.ExpectedRange[1]))
}

func (s Summary) forecast() string {
	if s.ExpectedRate == nil && !s.Caveats.Has(caveat.FailuresWithoutCode) {
		return ""
	}
	var page strings.Builder
	say := func(format string, values ...any) {
		page.WriteString(textfmt.Wrap(fmt.Sprintf(format, values...), "", 100))
	}
	if say("%s", s.Headline()); s.ExpectedRate == nil {
		return page.String() + "\n"
	}
	if s.NoHistory > 0 && *s.ExpectedRate > 0 {
		say("%s of them (%s) have no history, so their risk is only that of people like them.", textfmt.Count(s.NoHistory), textfmt.Rough(float64(s.NoHistory)/float64(s.people)))
	}
	if len(s.Segments) > 1 {
		fmt.Fprintf(&page, "\n  %-28s %9s %9s\n", "Segment", "to send", "capped")
		for _, segment := range s.Segments[:min(len(s.Segments), shownSegments)] {
			fmt.Fprintf(&page, "  %s %9s %9s\n", textfmt.Fit(segment.Name, 28), textfmt.Count(segment.Send), textfmt.Rough(segment.ExpectedRate))
		}
		if more := len(s.Segments) - shownSegments; more > 0 {
			fmt.Fprintf(&page, "  and %d more; --format json lists all\n", more)
		}
	}
	for i, cut := range risk.Telling(s.Cuts, *s.ExpectedRate, shownCuts) {
		if i == 0 {
			page.WriteString("\n")
		}
		fmt.Fprintf(&page, "Leave out %s and it falls to %s, at the cost of about %s: --max-risk %g\n",
			textfmt.Count(cut.LeftOut), textfmt.Rough(cut.Rate), deliveries(cut.DeliveriesLost), cut.MaxRisk)
	}
	return page.String() + "\n"
}

func deliveries(n int) string {
	if n == 1 {
		return "1 delivery"
	}
	return textfmt.Count(n) + " deliveries"
}

func (s Summary) counts() string {
	var page strings.Builder
	line := func(label string, count int, note string) {
		text := fmt.Sprintf("  %-8s %9s  %s", label, textfmt.Count(count), note)
		page.WriteString(strings.TrimRight(text, " ") + "\n")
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
	line("hold", s.Wait, s.Held())
	line("drop", s.Never, s.Dropped())
	if s.Invalid > 0 {
		line("invalid", s.Invalid, "")
	}
	if s.Duplicates > 0 {
		fmt.Fprintf(&page, "Rows that repeat a person: %s. The clean list has each person once.\n", textfmt.Count(s.Duplicates))
	}
	if s.TemplateFailed > 0 {
		fmt.Fprintf(&page, "Rows for which this template failed within 7 days: %s.\n", textfmt.Count(s.TemplateFailed))
	}
	return page.String()
}

// Held says why people must wait.
func (s Summary) Held() string {
	return s.byRule(suppress.MetaLimit, suppress.Unreachable, suppress.Holdout, suppress.OwnLimit, risky)
}

// Dropped says why people may never be sent marketing.
func (s Summary) Dropped() string { return s.byRule(suppress.OptedOut, suppress.USNumber) }

func (s Summary) byRule(rules ...suppress.Rule) string {
	names := map[suppress.Rule]string{suppress.Unreachable: "unreachable", suppress.Holdout: "in Meta's holdout", suppress.MetaLimit: "capped",
		suppress.OwnLimit: "at your own limit", risky: "above --max-risk", suppress.OptedOut: "opted out", suppress.USNumber: "in the US"}
	var found []string
	for _, rule := range rules {
		if n := s.Rules[rule]; n > 0 {
			found = append(found, textfmt.Count(n)+" "+names[rule])
		}
	}
	return strings.Join(found, ", ")
}
