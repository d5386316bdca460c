// Package risk gives the chance that Meta caps a marketing message, learned from one business's own history.
//
// A person starts at the rate of their segment, country and account. A logistic regression moves that
// by their own caps, deliveries, reads and replies, and by the template and the time of day. How
// the account has run lately moves it once more. docs/risk.md has the method and its figures.
package risk

import (
	"math"
	"sort"
	"time"

	"capwatch/internal/format/marketing"
)

const day = 24 * 60 * 60

// Outcome is what became of a marketing message.
type Outcome uint8

// The outcomes. Only the first two say anything about the person's limit.
const (
	Passed  Outcome = iota // Meta sent it on
	Capped                 // by the person's limit
	Blocked                // a cap in the rate, but for the template or its price
	Failed                 // for another reason, or for none that could be read
)

// OutcomeOf takes what the fold says of a message.
func OutcomeOf(failed, capped bool, code uint32) Outcome {
	switch {
	case capped && code == marketing.CodeBlocked:
		return Blocked
	case capped:
		return Capped
	case failed:
		return Failed
	}
	return Passed
}

// Send is one marketing message that has a status. Times are Unix seconds.
type Send struct {
	Labels
	Time uint32
	// Known is when it failed, or else when it was first read. It is zero if it did neither.
	Known   uint32
	Outcome Outcome
}

// Labels say what is sent, and to whom. Each may be empty.
type Labels struct{ Account, Template, Segment string }

// Past is all that a business knows of one person.
type Past struct {
	Country string
	Sends   []Send   // oldest first
	Replies []uint32 // in any order
}

// Old evidence counts half as much after this many days.
const (
	shareHalfLife  = 21
	recentHalfLife = 2
	capHalfLife    = 3
	replyHalfLife  = 14
	// justNow is how long after a message another is a repeat, in seconds.
	justNow = 3 * 60 * 60
	// mostSends bounds the work for someone who is messaged all day.
	mostSends = 100
)

// evidence sums up a past at one time. The first five are faded counts.
type evidence struct {
	judged, capped                  float32 // messages that passed or were capped
	recentJudged, recentCapped      float32
	read                            float32
	lastCap, lastReply              float32 // from 1 for just now to 0 for never
	cappedToday, justSent, inWindow bool
	passedToday, passedInWeek       uint8
	// These are for the reason in words, and do not fade.
	messages, caps, reads uint8
}

func fade(seconds uint32, halfLife float64) float32 {
	return float32(math.Exp2(-float64(seconds) / day / halfLife))
}

// before returns the sends that were made before a time.
func (p *Past) before(at uint32) []Send {
	return p.Sends[:sort.Search(len(p.Sends), func(i int) bool { return p.Sends[i].Time >= at })]
}

// evidenceAt uses nothing that became known later.
func (p *Past) evidenceAt(at uint32) (e evidence) {
	sends := p.before(at)
	for i := max(0, len(sends)-mostSends); i < len(sends); i++ {
		s := &sends[i]
		if s.Outcome > Capped || s.Outcome == Capped && s.Known > at {
			continue
		}
		age := at - s.Time
		e.justSent = age < justNow
		weight, recent := fade(age, shareHalfLife), fade(age, recentHalfLife)
		e.judged, e.recentJudged, e.messages = e.judged+weight, e.recentJudged+recent, e.messages+1
		if s.Outcome == Capped {
			e.capped, e.recentCapped, e.caps = e.capped+weight, e.recentCapped+recent, e.caps+1
			e.lastCap, e.cappedToday = fade(age, capHalfLife), age < day
			continue
		}
		if s.Known != 0 && s.Known <= at {
			e.read, e.reads = e.read+weight, e.reads+1
		}
		if age < day {
			e.passedToday++
		}
		if age < 7*day {
			e.passedInWeek++
		}
	}
	for _, reply := range p.Replies {
		if reply <= at {
			e.lastReply, e.inWindow = max(e.lastReply, fade(at-reply, replyHalfLife)), e.inWindow || at-reply < day
		}
	}
	return e
}

// Complete fills in a planned message's account and segment from the person's latest that has one.
func (p *Past) Complete(labels Labels, at time.Time) Labels {
	sends := p.before(seconds(at) + 1)
	for i := len(sends) - 1; i >= 0 && (labels.Account == "" || labels.Segment == ""); i-- {
		if labels.Account == "" {
			labels.Account = sends[i].Account
		}
		if labels.Segment == "" {
			labels.Segment = sends[i].Segment
		}
	}
	return labels
}

func seconds(t time.Time) uint32 { return uint32(min(max(t.Unix(), 0), math.MaxUint32-1)) }
