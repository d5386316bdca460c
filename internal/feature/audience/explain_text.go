package audience

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/person"
	"capwatch/internal/format/marketing"
	"capwatch/internal/format/outcome"
	"capwatch/pipeline"
	"capwatch/pipeline/suppress"
)

// WriteText prints the explanation for a person.
func (e *Explanation) WriteText(w io.Writer) error {
	var page strings.Builder
	section := func(title, text string) { page.WriteString("\n" + title + "\n" + textfmt.Wrap(text, "  ", 100)) }
	page.WriteString(textfmt.Plain(cmp.Or(e.Phone, e.UserID, "An unknown recipient")))
	if m := e.Message; m != nil {
		fmt.Fprintf(&page, ": %s, %s at %s", textfmt.Plain(m.Template), m.Outcome, clock(m.Time, e.zone))
	}
	page.WriteString("\n")
	section("What happened", e.Why)
	section("When to try again", e.TryAgain)
	if len(e.Timeline) > 0 {
		page.WriteString("\nTimeline\n")
		for _, step := range e.Timeline {
			fmt.Fprintf(&page, "  %s  %s\n", clock(step.Time, e.zone), textfmt.Plain(step.What))
		}
	}
	if e.Next != nil {
		page.WriteString("\nYour other marketing to them in the last 30 days\n")
		for _, m := range e.Others {
			fmt.Fprintf(&page, "  %s  %-9s  %s  %s\n", clock(m.Time, e.zone), m.Outcome, textfmt.Fit(m.Template, 28), textfmt.Plain(m.Campaign))
		}
		switch len(e.Others) {
		case 0:
			page.WriteString("  None.\n")
		case shownMessages:
			fmt.Fprintf(&page, "  These are the latest %d.\n", shownMessages)
		}
		section("Utility and authentication messages", e.Utility.Text)
	}
	if e.Ticket != "" {
		page.WriteString("\nFor a support ticket\n")
		for line := range strings.Lines(e.Ticket) {
			page.WriteString("  " + line)
		}
	}
	_, err := io.WriteString(w, page.String())
	return err
}

// why gives a message's outcome in words for someone who has never heard of the limit.
func why(m *person.MessageDetail, h *person.History, country string) string {
	switch {
	case m == nil:
		return "No message to this person is stored."
	case m.Group:
		return "This message went to a group, so it has one outcome for each member. The view `messages` lists them."
	case m.Read:
		return "The message was delivered and read."
	case m.Delivered:
		return "The message was delivered."
	case !m.Failed:
		return "Meta has reported neither a delivery nor a failure yet. The phone may be off."
	case m.Code == 0:
		return "The message failed, and came back with no error code. It may or may not have been Meta's marketing limit."
	case failedUnread(&m.Message):
		return fmt.Sprintf("The message failed with code %d, which capwatch does not know. It may or may not have been Meta's marketing limit.", m.Code)
	}
	code := pipeline.Describe(m.Code)
	if !m.Capped || code.Class != pipeline.ClassMarketingLimit {
		return fmt.Sprintf("The message failed with error %d: %s. That is not Meta's marketing limit.", m.Code, code.Meaning)
	}
	if country == marketing.PausedCountry {
		return fmt.Sprintf("Meta did not deliver it (error %d) because it has paused all marketing messages to US numbers. Nothing is wrong with the message, and it was not billed.", m.Code)
	}
	text := fmt.Sprintf("Meta chose not to deliver it (error %d). It limits how many marketing messages one person gets from all businesses together, and this person was at their limit. They have not blocked you, and it was not billed.", m.Code)
	if m.Code != 131049 {
		text = fmt.Sprintf("Meta chose not to deliver it (error %d): %s. It was not billed.", m.Code, code.Meaning)
	}
	if marketing.IsTransactional(m.Category) {
		text += " The template is held to be " + m.Category + ", which Meta never limits, so Meta has probably recategorised it as marketing."
	}
	if slices.ContainsFunc(h.Messages, func(other person.Message) bool {
		return other.Capped && other.Key != m.Key && other.FailedAt.Before(m.Time) && m.Time.Sub(other.FailedAt) < day
	}) {
		text += " It was sent under 24 hours after an earlier one was capped, and such retries can prolong the block."
	}
	return text
}

func tryAgain(next *Verdict, m *person.MessageDetail, zone *time.Location) string {
	switch {
	case next == nil:
		return "The message names no single recipient, so there is no verdict."
	case next.Rule == suppress.OptedOut:
		return "Send no marketing: they have opted out, and only they can resume it."
	case next.Rule == suppress.USNumber:
		return "Send no marketing while Meta's pause on US numbers holds. Use another channel, such as email."
	case next.Until != nil:
		return "Send no marketing before " + clock(*next.Until, zone) + ": " + next.Reason + ". A reply from them lifts the wait."
	case m != nil && failedUnread(&m.Message):
		return "Nothing known stands in the way, but if that failure was Meta's limit, a retry within 24 hours can prolong it."
	case m != nil && m.Failed && !m.Capped:
		return "No marketing limit stands in the way, but waiting may not cure that error."
	}
	return "Marketing may be sent now: " + next.Reason + "."
}

func timelineOf(m *person.MessageDetail, h *person.History, now time.Time) []TimelineEntry {
	timeline := []TimelineEntry{}
	if m != nil {
		for _, step := range m.Steps {
			what := step.Status
			if step.Kind == pipeline.KindSend {
				what = "your sender recorded the send"
				if step.Status == outcome.Held {
					what += ", which Meta held for pacing"
				}
			}
			if step.Code != 0 {
				what += fmt.Sprintf(" with error %d (%s)", step.Code, pipeline.Describe(step.Code).Meaning)
			}
			timeline = append(timeline, TimelineEntry{step.Time, what})
		}
	}
	slices.SortFunc(h.Replies, func(a, b time.Time) int { return b.Compare(a) })
	for _, reply := range h.Replies[:min(len(h.Replies), shownMessages)] {
		if now.Sub(reply) < lately {
			timeline = append(timeline, TimelineEntry{reply, "they wrote or called"})
		}
	}
	for _, p := range h.Preferences {
		timeline = append(timeline, TimelineEntry{p.Time, preferenceWords(p)})
	}
	slices.SortStableFunc(timeline, func(a, b TimelineEntry) int { return a.Time.Compare(b.Time) })
	seen := map[TimelineEntry]bool{}
	return slices.DeleteFunc(timeline, func(m TimelineEntry) bool {
		defer func() { seen[m] = true }()
		return seen[m]
	})
}

func preferenceWords(p person.Preference) string {
	stop, resume := "they stopped marketing in WhatsApp", "they resumed marketing in WhatsApp"
	switch p.Source {
	case person.SourceReply:
		stop, resume = "they opted out with a stop word", "they replied with a start word, which lifts no stop that Meta holds"
	case person.SourceProvider:
		stop, resume = "your provider said that they had opted out", "your provider said that they had opted in, which lifts no stop that Meta holds"
	case person.SourceManual:
		stop, resume = "an opt-out was recorded by hand", "an opt-in was recorded by hand"
	case person.SourceRefusal:
		stop = "Meta said that they had opted out"
	case person.SourceErased:
		stop = "they opted out; all else from before their erasure is gone"
	case person.SourceDelivery:
		resume = "marketing was sent that Meta then delivered, which lifts error 131050"
	}
	if p.Stop {
		return stop
	}
	return resume
}

func utilityOf(h *person.History, now time.Time) (u Utility) {
	var lastFailed bool
	for _, m := range h.Messages {
		if m.Capped || now.Sub(m.Time) >= lately || !marketing.IsTransactional(cmp.Or(m.Category, m.Billed)) {
			continue
		}
		u.Sent++
		if m.Delivered {
			u.Delivered, lastFailed = u.Delivered+1, false
		} else if m.Failed {
			u.Failed, lastFailed = u.Failed+1, true
		}
	}
	counts := fmt.Sprintf("%d of %d delivered in the last 30 days", u.Delivered, u.Sent)
	switch {
	case u.Sent == 0:
		u.Text = "None was sent in the last 30 days. Meta's marketing limit does not apply to them."
	case lastFailed:
		u.Text = "The latest failed (" + counts + "), so the trouble is not only the marketing limit."
	case u.Delivered > 0:
		u.Text = "They reach this person: " + counts + "."
	default:
		u.Text = "None has an outcome yet: " + counts + "."
	}
	return u
}

func ticketOf(m *Message) string {
	outcome := m.Outcome
	if m.ErrorCode != 0 {
		outcome = fmt.Sprintf("failed with error %d", m.ErrorCode)
	}
	var ticket strings.Builder
	for _, field := range [][2]string{
		{"Message id", m.ID}, {"Time", clock(m.Time, time.UTC)}, {"Outcome", outcome},
		{"Template", m.Template}, {"Language", m.Language}, {"Category", m.Category},
		{"Account id", m.Account}, {"Phone number id", m.Number}, {"Campaign", m.Campaign}, {"Segment", m.Segment},
	} {
		fmt.Fprintf(&ticket, "%-16s %s\n", field[0]+":", textfmt.Plain(field[1]))
	}
	return ticket.String()
}
