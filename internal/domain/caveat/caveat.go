// Package caveat says what capwatch did not understand, so that no figure claims more than its input supports.
package caveat

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"capwatch/internal/base/textfmt"
)

// Kind names a caveat for programs.
type Kind string

// The kinds. The last four are preflight's alone.
const (
	FailuresWithoutCode Kind = "failures_without_code"
	UnknownStatus       Kind = "unknown_status"
	OtherChannel        Kind = "other_channel"
	StillCounting       Kind = "still_counting"
	Rejected            Kind = "rejected"
	TooManyLabels       Kind = "too_many_labels"
	NoHistory           Kind = "no_history"
	UnsureSend          Kind = "unsure_send"
	LittleHistory       Kind = "little_history"
	NoRisk              Kind = "no_risk"
)

// Caveat is one thing that a reader must know before trusting the figures.
type Caveat struct {
	Kind  Kind   `json:"kind"`
	Count int64  `json:"count"`
	Text  string `json:"text"`
}

// List is some caveats, the weightiest first.
type List []Caveat

// Of lists those caveats that count anything. The list is never nil.
func Of(caveats ...Caveat) List {
	list := List{}
	for _, c := range caveats {
		if c.Count > 0 {
			list = append(list, c)
		}
	}
	return list
}

// Count returns the count of the caveat of this kind, or zero.
func (l List) Count(kind Kind) int64 {
	for _, c := range l {
		if c.Kind == kind {
			return c.Count
		}
	}
	return 0
}

// Has reports whether the list holds any of these kinds.
func (l List) Has(kinds ...Kind) bool {
	return slices.ContainsFunc(kinds, func(kind Kind) bool { return l.Count(kind) > 0 })
}

// Text is the paragraph with which a page for a terminal starts, or "".
func (l List) Text() string {
	if len(l) == 0 {
		return ""
	}
	var text strings.Builder
	for _, c := range l {
		text.WriteString("  ! " + strings.TrimLeft(textfmt.Wrap(c.Text, "    ", 80), " "))
	}
	return "Read this first\n" + text.String() + "\n"
}

// OfUnknownStatuses is for messages with status words that counted as nothing. The commonest word comes first.
func OfUnknownStatuses(messages int64, words []string) Caveat {
	var names []string
	for _, word := range words {
		names = append(names, quote(word))
	}
	return Caveat{UnknownStatus, messages, fmt.Sprintf("%s had a status that capwatch does not know, and it counted as nothing: %s.",
		textfmt.Plural(messages, "message"), firstFew(names))}
}

// digitRun takes in the separators with which a phone may be written.
var digitRun = regexp.MustCompile(`\pN(?:[^\pL\pN]{0,2}\pN)+`)

// quote makes a user's word safe to show. A wrong column may have been read as
// the status, so the word may be a phone, an id or a sentence.
func quote(word string) string {
	const width = 24
	masked := digitRun.ReplaceAllString(word, "#")
	if strings.Contains(strings.ToLower(word), "wamid") { // its base64 spells the phone
		masked = "#"
	}
	return `"` + strings.TrimSpace(textfmt.Fit(masked, width)) + `"`
}

// firstFew lists the first few names that differ.
func firstFew(names []string) string {
	const most = 5
	var shown []string
	for _, name := range names {
		switch {
		case slices.Contains(shown, name):
		case len(shown) == most:
			return strings.Join(shown, ", ") + " and others"
		default:
			shown = append(shown, name)
		}
	}
	return strings.Join(shown, ", ")
}

// OfOtherChannels is for the rows that were not WhatsApp's.
func OfOtherChannels(rows int64) Caveat {
	return Caveat{OtherChannel, rows, fmt.Sprintf("Left out as SMS, e-mail or another channel: %s.", textfmt.Plural(rows, "row"))}
}

// OfSharedLabels is for the messages whose label is past its limit.
func OfSharedLabels(messages int64) Caveat {
	return Caveat{TooManyLabels, messages, fmt.Sprintf("A label had too many values, so it reads (other) for %s. "+
		"Totals are exact, but the figures of one name may be too low.", textfmt.Plural(messages, "message"))}
}

// OfRejects is for the input that replay refused.
func OfRejects(rejects int64) Caveat {
	return Caveat{Rejected, rejects, fmt.Sprintf("Rejected, and so in no figure: %s of the input. The text report's last section says why.",
		textfmt.Plural(rejects, "item"))}
}

// OfBacklog is for the records that wait in Kafka, and the stored messages that the windows lack.
func OfBacklog(queued, uncounted int64) Caveat {
	text := "Counting is not finished, so the figures may be too low."
	if queued > 0 {
		text += " Waiting for ingest: " + textfmt.Plural(queued, "record") + "."
	}
	if uncounted > 0 {
		text += " Waiting for aggregate: at least " + textfmt.Plural(uncounted, "message") + "."
	}
	return Caveat{StillCounting, queued + uncounted, text + " Ask again in a minute; if this stays, run `capwatch doctor`."}
}
