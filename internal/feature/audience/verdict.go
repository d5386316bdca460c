package audience

import (
	"fmt"
	"slices"
	"time"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/domain/person"
	"capwatch/pipeline/suppress"
)

// What stands for a verdict and a rule when a recipient cannot be read.
const (
	Invalid     suppress.Verdict = "invalid"
	ruleInvalid suppress.Rule    = "invalid"
)

// Verdict is a decision as every output gives it.
type Verdict struct {
	Verdict suppress.Verdict `json:"verdict"`
	Reason  string           `json:"reason"`
	Until   *time.Time       `json:"until"`
	Rule    suppress.Rule    `json:"rule"`
}

func verdictOf(d suppress.Decision) Verdict {
	return Verdict{Verdict: d.Verdict, Reason: reasonOf(d), Until: optional(d.Until), Rule: d.Rule}
}

func reasonOf(d suppress.Decision) string {
	switch d.Rule {
	case suppress.NotMarketing:
		return "only marketing is ever held back"
	case suppress.OptedOut:
		return "opted out of marketing"
	case suppress.USNumber:
		return "Meta has paused marketing to US numbers"
	case suppress.ServiceWindow:
		return "replied within 24 hours, so Meta's limit does not apply"
	case suppress.MetaLimit:
		if d.Caps > 1 {
			return fmt.Sprintf("capped by Meta's marketing limit %d times in a row", d.Caps)
		} else if d.Caps == 0 {
			return "Meta withheld their last message for its template or price"
		}
		return "capped by Meta's marketing limit"
	case suppress.Unreachable:
		return "messages have failed on several days, as they do for a number that is not on WhatsApp"
	case suppress.Holdout:
		return "Meta keeps them from all marketing, for an experiment"
	case risky:
		return "more likely to be capped than your limit on the risk allows"
	case suppress.OwnLimit:
		return "has had as much marketing as your own limit allows"
	}
	return "nothing holds it back"
}

// optional returns nil, which is JSON's null, for the zero time.
func optional(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	utc := t.UTC()
	return &utc
}

// cell writes a time for a table that a program may read.
func cell(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.Format(time.RFC3339)
}

// clock writes a time for a person.
func clock(t time.Time, zone *time.Location) string {
	return t.In(zone).Format(time.DateTime) + " " + zone.String()
}

func failedUnread(m *person.Message) bool {
	return m.Failed && !m.Capped && caveat.IsUnread(m.Code)
}

// addUnread counts a person's marketing that failed for no readable reason.
func addUnread(failures caveat.Failures, h *person.History) {
	for i := range h.Messages {
		m := &h.Messages[i]
		if failedUnread(m) && isMarketing(m) {
			failures[m.Code]++
		}
	}
}

// isUnsure reports a send that an unread reason might have turned into a wait or a never.
func isUnsure(d suppress.Decision, h *person.History) bool {
	if d.Verdict != suppress.Send || d.Rule == suppress.NotMarketing {
		return false
	}
	for _, m := range slices.Backward(h.Messages) {
		if isMarketing(&m) && (m.Failed || m.Delivered) {
			return failedUnread(&m)
		}
	}
	return false
}

const unsureReason = "nothing known holds it back, but their last marketing failed for a reason that could not be read"

// verdictFor is verdictOf, with a reason that claims no more than the history shows.
func verdictFor(d suppress.Decision, h *person.History) Verdict {
	verdict := verdictOf(d)
	if isUnsure(d, h) {
		verdict.Reason = unsureReason
	}
	return verdict
}

func noHistory(rows int, scope business.Scope) caveat.Caveat {
	text := "The database holds no messages, so send means only that nothing is known. Import your history, or check the name in CAPWATCH_CLICKHOUSE_DSN."
	if scope.Business != "" {
		text = "No message of this business is stored, so send means only that nothing is known. Import its history, or check its accounts in CAPWATCH_ACCOUNTS_FILE."
	}
	return caveat.Caveat{Kind: caveat.NoHistory, Count: int64(rows), Text: text}
}

func unsureSends(people int) caveat.Caveat {
	return caveat.Caveat{Kind: caveat.UnsureSend, Count: int64(people),
		Text: fmt.Sprintf("For %s with the verdict send, the last marketing failed for a reason that could not be read. It may have been a cap or an opt-out.",
			textfmt.Plural(people, "recipient"))}
}

// risky is the rule of a verdict that a plan's MaxRisk gave.
const risky suppress.Rule = "risky"
