package risk

import (
	"strings"
	"time"
)

const (
	// Memory is how far back a model learns from messages. A person's evidence goes back further.
	Memory = 35 * 24 * time.Hour
	// EnoughPeople is a sample past which a model gains little.
	EnoughPeople = 12000
	// mostExamples bounds the memory of one person's share of a sample.
	mostExamples = 60
	// settling is how long a message may still turn out to be capped.
	settling = 60
)

// example is one message, with what was known of its recipient when it was sent.
type example struct {
	evidence
	group
	template string
	time     uint32
	known    uint32 // when its outcome was
	capped   bool
}

// group is people who are alike before anything is known of them.
type group struct{ account, country, segment string }

// groupOf ignores a segment's case, since an audience's column is typed by hand.
func groupOf(account, country, segment string) group {
	return group{account, country, strings.ToLower(segment)}
}

// Sample holds the messages of some of a business's people.
type Sample struct {
	from     uint32
	examples []example
}

// NewSample returns a sample that keeps the messages sent from a time on.
func NewSample(from time.Time) *Sample { return &Sample{from: seconds(from)} }

// Add takes one person. It leaves out the messages that the limit does not decide.
func (s *Sample) Add(p *Past) {
	if !isLimited(p.Country) {
		return
	}
	sends := p.Sends[len(p.before(s.from)):]
	step := 1 + len(sends)/mostExamples
	var segment string
	for i, send := range p.Sends {
		if send.Segment != "" {
			segment = send.Segment
		}
		if send.Time < s.from || i%step != 0 {
			continue
		}
		e := example{evidence: p.evidenceAt(send.Time), group: groupOf(send.Account, p.Country, segment), template: send.Template,
			time: send.Time, known: send.Time, capped: send.Outcome == Capped || send.Outcome == Blocked}
		if e.capped {
			e.known = max(send.Known, send.Time)
		}
		if !e.inWindow {
			s.examples = append(s.examples, e)
		}
	}
}

// knownAt returns the examples of the Memory before a time, as they stood then.
func (s *Sample) knownAt(at uint32) []example {
	known := make([]example, 0, len(s.examples))
	for _, e := range s.examples {
		if e.time+settling <= at && e.time+uint32(Memory/time.Second) > at {
			e.capped = e.capped && e.known <= at
			known = append(known, e)
		}
	}
	return known
}
