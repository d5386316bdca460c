package categoryaudit

import (
	"fmt"
	"io"
	"strings"
	"time"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/business"
	"capwatch/pipeline"
)

// Evidence words what Meta has done with the template, a sentence for each thing.
func (f Finding) Evidence(zone *time.Location) (sentences []string) {
	say := func(format string, values ...any) { sentences = append(sentences, fmt.Sprintf(format, values...)) }
	const date = "2 Jan 2006"
	if f.MovedAt != nil {
		say("Meta moved it to marketing on %s.", f.MovedAt.In(zone).Format(date))
	}
	if f.AnnouncedAt != nil {
		say("Meta announced on %s that it will move it to marketing.", f.AnnouncedAt.In(zone).Format(date))
	}
	if f.CatalogueOutdated {
		say("Your catalogue says %s, but Meta has it as marketing.", f.Category)
	}
	if f.Capped > 0 {
		say("Capped: %s of %s.", textfmt.Count(f.Capped), textfmt.Plural(f.Attempted, "message"))
	}
	if f.BilledMarketing > 0 {
		say("Billed as marketing: %s.", textfmt.Plural(f.BilledMarketing, "message"))
	}
	return sentences
}

// Wording lists the hints in one line, or is empty.
func (f Finding) Wording() string {
	var parts []string
	for _, hint := range f.Hints {
		parts = append(parts, fmt.Sprintf("“%s” (%s)", hint.Words, hint.Kind))
	}
	return strings.Join(parts, ", ")
}

// Action says what to do about the template.
func (f Finding) Action() string {
	switch {
	case f.MovedAt != nil || f.AnnouncedAt != nil:
		return "If it promotes nothing, ask for a review in WhatsApp Manager, within 60 days of the move. Otherwise submit a plain version, and send the offer apart."
	case len(f.Evidence(time.UTC)) > 0:
		return "Check its category in WhatsApp Manager. If people must get it, submit a version that promotes nothing."
	}
	return "Meta has not acted. Take these words out if they promote something."
}

// Summary says how much was checked, and how to check more.
func (a *Audit) Summary() string {
	if a.Checked == 0 {
		return "No utility or authentication template is known, so none was checked."
	}
	summary := fmt.Sprintf("Utility and authentication templates: %s checked, %s to look at.", textfmt.Count(a.Checked), textfmt.Count(len(a.Findings)))
	if a.WithText < a.Checked {
		summary += fmt.Sprintf(" The wording of %s was not checked, for lack of the text.", textfmt.Count(a.Checked-a.WithText))
	}
	return summary
}

// WriteText prints the audit for a person.
func (a *Audit) WriteText(w io.Writer) error {
	const dateTime, width = "2006-01-02 15:04", 80
	var page strings.Builder
	fmt.Fprintf(&page, "Template audit from %s to %s %s\n\n", a.From.In(a.zone).Format(dateTime), a.To.In(a.zone).Format(dateTime), a.zone)
	page.WriteString(textfmt.Wrap(a.Summary(), "", width))
	for _, f := range a.Findings {
		account := ""
		if f.Account != pipeline.Unknown {
			account = ", account " + f.Account
		}
		page.WriteString("\n" + textfmt.Plain(business.Qualify(f.Business, f.Template)+" ("+f.Category+account+")") + "\n")
		lines := f.Evidence(a.zone)
		if len(f.Hints) > 0 {
			lines = append(lines, "Reads as marketing: "+f.Wording()+".")
		}
		page.WriteString(textfmt.Wrap(strings.Join(append(lines, f.Action()), "\n"), "  ", width))
	}
	if a.WithText > 0 {
		page.WriteString("\n" + textfmt.Wrap(a.Note, "", width))
	}
	if a.WithText < a.Checked || a.Checked == 0 {
		page.WriteString("\n" + textfmt.Wrap("To check more, run `capwatch templates sync`, or give --templates a catalogue with name, category and text.", "", width))
	}
	_, err := io.WriteString(w, page.String())
	return err
}
