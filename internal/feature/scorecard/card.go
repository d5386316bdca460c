// Package scorecard makes the page that shows a CRM lead what Meta's limit cost, and what to change.
package scorecard

import (
	"time"

	"capwatch/internal/domain/caveat"
	"capwatch/internal/domain/risk"
	"capwatch/internal/feature/categoryaudit"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

const (
	day = 24 * time.Hour
	// memory is how far back a person's history bears on a message.
	memory = 7 * day
)

// Card is the figures of a period and of the one before. It holds no personal data.
type Card struct {
	Client       string // the business or account, if the card is of one
	Now, Before  Figures
	AroundChange bool      // Now starts when the user changed something
	Campaign     *Campaign // nil unless the card is of one
	Zone         *time.Location
	// FirstMessage is the earliest message that was read, which may be well ahead of Before.
	FirstMessage time.Time
	Days         map[time.Time]Tally // marketing of both periods, by local date as midnight UTC
	Conversions  *ConversionsFile    // nil if none was given
	Audit        *categoryaudit.Audit
	InputCaveats caveat.List
	Alerts       []pipeline.Alert // read only around a change or for a campaign
	// NoModel says why it is not known what people usually give. It is empty if that is known.
	NoModel  string
	Backtest *risk.Backtest // nil if there is too little to tell

	// These reach over all that was read, and are empty with no model. The first two hold scheduled sends only.
	sends   series // by part of the day
	retries series // by wait, from 24 hours on
	periods series
	// seen is the kinds of event that the input has at all, and seenBefore those that it has before Now.
	seen, seenBefore flags
	named            bool // some message has a recipient
}

// hasHistory reports whether the input reaches back a day before the first message that the card counts.
func (c *Card) hasHistory() bool {
	return c.Campaign == nil || !within(day, c.FirstMessage, c.Campaign.From)
}

// ConversionsFile says what the user's file can tell.
type ConversionsFile struct {
	First     time.Time
	HasPeople bool
	HasTotals bool // some row counts as other than one
	LeftOut   int  // rows that could not be read
}

// Figures are one period's. Unless a field says otherwise, it counts marketing messages.
type Figures struct {
	aggregate.Span
	Marketing       Tally
	Read            int64
	UnknownCategory int64 // taken for marketing
	ToOptedOut      int64 // failed with 131050
	Unread          caveat.Failures
	Replies, Clicks int64
	OptOuts         int64 // people
	// PeopleCapped had marketing capped; PeopleUnreached got none after the last such cap.
	PeopleCapped, PeopleUnreached int64

	Causes [marketing.Causes]int64 // capped messages of any category

	ByCampaign, BySegment map[string]Tally
	// ByWait is the retries, without US numbers.
	ByWait [len(waitLimits)]Tally
	// These also leave out early retries, so that they show the limit itself.
	ByFrequency  [mostFrequent + 1]Tally
	ByEngagement [engagementCount]Tally
	ByHour       map[time.Time][24]Tally // by local date, then hour

	ByChannel           map[string]int64 // conversions
	ConversionsAfterCap int64
}

func newFigures(span aggregate.Span) Figures {
	return Figures{Span: span, Unread: caveat.Failures{}, ByCampaign: map[string]Tally{}, BySegment: map[string]Tally{},
		ByHour: map[time.Time][24]Tally{}, ByChannel: map[string]int64{}}
}

// What a person did in the week before a message. The first that applies wins.
const (
	wrote = iota
	read
	leftUnread
	gotNothing
	engagementCount
)

// mostFrequent stands for that many messages in a week, or more.
const mostFrequent = 5

// waitLimits are the ends of the ranges of ByWait. The first earlyWaits are too early.
var waitLimits = [...]time.Duration{6 * time.Hour, day, 2 * day, 3 * day, memory}

const earlyWaits = 2

func (f *Figures) holds(t time.Time) bool { return !t.Before(f.From) && t.Before(f.To) }

// period returns the figures that a time belongs to, or nil.
func (c *Card) period(t time.Time) *Figures {
	switch {
	case c.Now.holds(t):
		return &c.Now
	case c.Before.holds(t):
		return &c.Before
	}
	return nil
}

func (c *Card) date(t time.Time) time.Time {
	year, month, dayOfMonth := t.In(c.Zone).Date()
	return time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC)
}

func (f *Figures) hours() (hours [24]Tally) {
	for _, date := range f.ByHour {
		for hour, tally := range date {
			hours[hour] = hours[hour].plus(tally)
		}
	}
	return hours
}

// weekdays starts on Monday.
func (f *Figures) weekdays() (weekdays [7]Tally) {
	for date, hours := range f.ByHour {
		i := (date.Weekday() + 6) % 7
		weekdays[i] = weekdays[i].plus(sum(hours[:]))
	}
	return weekdays
}

func (f *Figures) conversions() int64 { return total(f.ByChannel) }

func total(counts map[string]int64) (all int64) {
	for _, count := range counts {
		all += count
	}
	return all
}

// knowsRetries reports whether the input could show a retry, or does.
func (c *Card) knowsRetries() bool {
	oneDayOnly := c.Campaign == nil && len(c.Days) == 1 && !c.FirstMessage.Before(c.Now.From)
	return c.named && c.hasHistory() && !oneDayOnly || sum(c.Now.ByWait[:]).Sent > 0
}

// coverage is how much of the earlier period the data has.
type coverage int

const (
	noData   coverage = iota
	partData          // its rates can be compared, and its counts cannot
	wholeData
)

func (c *Card) coverage() coverage {
	switch {
	case c.Before.Marketing.Sent == 0:
		return noData
	case c.startsLateFor(c.Before.Span):
		return partData
	}
	return wholeData
}

// startsLateFor reports whether the data misses more than the first twentieth of a span.
func (c *Card) startsLateFor(span aggregate.Span) bool {
	return c.FirstMessage.Sub(span.From) > span.To.Sub(span.From)/20
}
