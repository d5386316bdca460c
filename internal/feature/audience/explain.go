package audience

import (
	"cmp"
	"context"
	"slices"
	"time"

	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/domain/person"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
	"capwatch/pipeline/phone"
)

const (
	lately        = 30 * day
	shownMessages = 20
)

// Explanation is why a message went as it did, and how its recipient stands.
type Explanation struct {
	At     time.Time `json:"at"`
	Phone  string    `json:"phone"`
	UserID string    `json:"user_id"`
	// Message is the one asked about. For a person it is their latest failure,
	// or else their latest message, and nil if they have had none.
	Message *Message `json:"message"`
	Why     string   `json:"why"`
	// Next is the verdict on marketing now, or nil if the recipient is not known.
	Next     *Verdict        `json:"next"`
	TryAgain string          `json:"try_again"`
	Timeline []TimelineEntry `json:"timeline"`
	Others   []Message       `json:"other_marketing"` // newest first
	Utility  Utility         `json:"utility"`
	Ticket   string          `json:"ticket"`

	zone *time.Location
}

// Message is one message with its labels.
type Message struct {
	ID        string    `json:"message_id"`
	Time      time.Time `json:"time"`
	Outcome   string    `json:"outcome"`
	ErrorCode uint32    `json:"error_code"`
	Template  string    `json:"template"`
	Language  string    `json:"language"`
	Category  string    `json:"category"`
	Campaign  string    `json:"campaign"`
	Segment   string    `json:"segment"`
	Account   string    `json:"account"`
	Number    string    `json:"phone_number_id"`
}

// TimelineEntry is a step of the message, or something that the person did.
type TimelineEntry struct {
	Time time.Time `json:"time"`
	What string    `json:"what"`
}

// Utility is how utility and authentication messages have fared lately.
type Utility struct {
	Sent      int    `json:"sent"`
	Delivered int    `json:"delivered"`
	Failed    int    `json:"failed"`
	Text      string `json:"text"`
}

// UnknownSubject is the error for what is neither a message nor a person. It does not quote that.
type UnknownSubject string

func (u UnknownSubject) Error() string { return string(u) }

// Explain tells the story of a message id, a phone or a user id. country is that
// of a phone with no country code.
func (a *Advisor) Explain(ctx context.Context, subject, country string) (*Explanation, error) {
	people, err := a.people(ctx)
	if err != nil {
		return nil, err
	}
	// A provider's message id may look like a phone, so ids come first.
	focus, err := people.Message(ctx, subject)
	if err != nil {
		return nil, err
	}
	recipient := ParseRecipient(subject, country)
	switch {
	case focus != nil:
		recipient = Recipient{Contact: focus.Contact}
	case recipient.Problem == problemNoCountry:
		return nil, UnknownSubject("no stored message has that id, and " + recipient.Problem)
	case recipient.Problem != "":
		return nil, UnknownSubject("no stored message has that id, and it is not a phone number or a user id; check it, and that it is within the retention")
	}
	var who *person.Person
	if err := people.Each(ctx, []pipeline.Contact{recipient.Contact}, func(p *person.Person) { who = new(*p) }); err != nil {
		return nil, err
	}

	now, _ := resolveTime(time.Time{})
	e := &Explanation{At: now, UserID: recipient.Contact.UserID, Others: []Message{}, zone: a.Zone()}
	if recipient.Contact.Phone != "" {
		e.Phone = "+" + recipient.Contact.Phone
	}
	var history person.History
	country = phone.Country(recipient.Contact.Phone, recipient.Contact.UserID)
	if who != nil {
		who.History(person.AsOf{}, &history)
		if focus, err = e.addMessages(ctx, people, who, &history, focus); err != nil {
			return nil, err
		}
		e.Next = new(verdictFor(a.policy.Decide(eventsOf(nil, &history), country, marketing.Category, now), &history))
	}
	if focus != nil {
		e.Message = new(messageOf(focus))
		e.Ticket = ticketOf(e.Message)
	}
	e.Why, e.TryAgain = why(focus, &history, country), tryAgain(e.Next, focus, e.zone)
	e.Timeline, e.Utility = timelineOf(focus, &history, now), utilityOf(&history, now)
	return e, nil
}

// addMessages lists the other marketing, and returns the message to explain.
func (e *Explanation) addMessages(ctx context.Context, people *peopledb.People, who *person.Person, h *person.History, focus *person.MessageDetail) (*person.MessageDetail, error) {
	var focusKey uint64
	var keys []uint64
	if focus != nil {
		focusKey = focus.Key
	} else if len(h.Messages) > 0 {
		focusKey = h.Messages[len(h.Messages)-1].Key
		for _, m := range h.Messages {
			if m.Failed && e.At.Sub(m.Time) < lately {
				focusKey = m.Key
			}
		}
		keys = append(keys, focusKey)
	}
	others := 0
	for _, m := range slices.Backward(h.Messages) {
		if m.Key != focusKey && isMarketing(&m) && e.At.Sub(m.Time) < lately && others < shownMessages {
			keys, others = append(keys, m.Key), others+1
		}
	}
	details, err := people.Details(ctx, who, keys)
	for _, d := range slices.Backward(details) {
		if d.Key == focusKey {
			focus = &d
		} else {
			e.Others = append(e.Others, messageOf(&d))
		}
	}
	return focus, err
}

func messageOf(d *person.MessageDetail) Message {
	label := func(text string) string { return cmp.Or(text, pipeline.Unknown) }
	m := Message{ID: d.ID, Time: d.Time, Outcome: "pending", ErrorCode: d.Code,
		Template: label(d.Template), Language: label(d.Language), Category: label(d.Category),
		Campaign: label(d.Campaign), Segment: label(d.Segment), Account: label(d.Account), Number: label(d.Number)}
	switch {
	case d.Read:
		m.Outcome = "read"
	case d.Delivered:
		m.Outcome = "delivered"
	case d.Capped:
		m.Outcome = "capped"
	case d.Failed:
		m.Outcome = "failed"
	}
	return m
}
