// Package sim makes up WhatsApp traffic whose true outcome is known.
//
// A Scenario is plain data. Messages decides what happens to each message, and
// Events tells it the way Meta and a sender would. The truth comes from the
// first alone, so it can judge any code that reads the second. Both are
// streamed, and both are the same on every run with the same seed.
package sim

import "time"

// Scenario is some traffic and the faults in how it is reported.
type Scenario struct {
	Seed    uint64
	Streams []Stream
	Notices []Notice
	Mess    Mess
	// People is roughly how many regular recipients each segment has. Zero
	// means 20,000. When too few of them are free, new people are messaged, once each.
	People int
	// OwnLimits, from 0 to under 1, is how much a person's own limit decides their caps, rather than chance.
	OwnLimits float64
	// End, unless zero, is when everything has happened and has arrived.
	End time.Time

	cohort uint64 // scenarios of cohorts 0 and 1 share no recipients
}

// Sender is one number of one account.
type Sender struct {
	Account, Number string
	Display         string // the number's own phone
}

// Stream is one campaign or journey. Any label may be empty.
type Stream struct {
	Sender
	Template, Language, Category, Campaign, Journey string

	Labelling Labelling
	// OmitCategory keeps the category out of the labels, so that only the
	// scenario's Catalogue gives it.
	OmitCategory bool

	Start  time.Time
	Phases []Phase // one after another
	// DayNight, from 0 to 1, is how far the pace swings around its mean. It
	// peaks at PeakHour, UTC.
	DayNight, PeakHour float64

	Segments []Share // none: no segment label
	// Countries are named IN, BR, MX, ID, GB, DE, US or CA; none means IN.
	// Whatever the phase says, marketing to US is always capped, and nothing
	// to GB or DE ever is.
	Countries []Share
	// Retries is the share of messages aimed at someone capped under 24 hours
	// ago. Otherwise marketing leaves such people alone.
	Retries float64
}

// Phase is a stretch of steady sending. Without DayNight it holds exactly
// Minutes times PerMinute sends, rounded; their outcomes are drawn at random.
type Phase struct {
	Minutes, PerMinute float64
	Capped             float64   // the chance of 131049, from 0 to 1
	Failures           []Failure // drawn first, so they also hit who would be capped
}

// Failure is the chance of failing with one error code.
type Failure struct {
	Code uint32
	Rate float64
}

// Share is one part of an audience.
type Share struct {
	Name   string
	Weight float64
	Odds   float64 // multiplies the odds of being capped; zero means 1
}

// Labelling is how a stream's labels reach capwatch.
type Labelling int

// The ways of labelling.
const (
	CallbackJSON  Labelling = iota
	CallbackPairs           // key=value&key=value
	SendRecord
	Conflicting // a send record, and callback data with wrong values
	Unlabelled
)

func (l Labelling) hasSendRecord() bool { return l == SendRecord || l == Conflicting }

// Mess is what makes a real feed hard to count. Each number is a chance from
// 0 to 1, and the zero Mess is a clean and prompt feed.
type Mess struct {
	Duplicates float64       // an event arrives again
	Reordered  float64       // a status is held for a few seconds, so others overtake it
	Delayed    float64       // a status is held for up to MaxDelay
	LateSends  float64       // a send record is held for up to MaxDelay
	MaxDelay   time.Duration // zero means a minute
	Batched    float64       // a status shares its body with the next
	Broken     float64       // a status is followed by a copy that is cut short

	SlowPhones           float64 // a delivery or a read takes up to hours, not seconds
	Undelivered          float64 // nothing follows "sent"
	SentBeforeFailed     float64 // a failure has a "sent" too
	ReadWithoutDelivered float64
	DeliveredAndFailed   float64 // a delivered message also failed, on another device

	// These two apply to streams that have send records.
	Refused  float64 // Meta refuses the send at once
	NoStatus float64 // no status ever comes

	UserIDOnly float64 // a person's phone is hidden
	Groups     float64 // a send goes to a group of three

	// What the reader of a message does.
	Replies, Clicks float64
	Stops           float64 // a third of them resume later
}

// Messy has every fault, far more often than life does.
func Messy() Mess {
	return Mess{
		Duplicates: 0.15, Reordered: 0.3, Delayed: 0.1, LateSends: 0.3, MaxDelay: 20 * time.Minute,
		Batched: 0.3, Broken: 0.005,
		SlowPhones: 0.3, Undelivered: 0.05, SentBeforeFailed: 0.5, ReadWithoutDelivered: 0.2, DeliveredAndFailed: 0.03,
		Refused: 0.03, NoStatus: 0.03, UserIDOnly: 0.1, Groups: 0.02,
		Replies: 0.05, Clicks: 0.05, Stops: 0.02,
	}
}

// Everyday is a healthy production feed, with nothing in it to reject.
func Everyday() Mess {
	return Mess{
		Duplicates: 0.03, Reordered: 0.05, Delayed: 0.005, LateSends: 0.02, MaxDelay: 30 * time.Second,
		Batched:    0.05,
		SlowPhones: 0.35, Undelivered: 0.035, SentBeforeFailed: 0.5, ReadWithoutDelivered: 0.08, DeliveredAndFailed: 0.001,
		Refused: 0.002, UserIDOnly: 0.02,
		Replies: 0.04, Clicks: 0.09, Stops: 0.004,
	}
}

// Notice is Meta's word on a template or a number.
type Notice struct {
	Sender
	Time               time.Time
	Kind               NoticeKind
	Template, Language string
	Previous, Value    string // in either case
}

// NoticeKind is what a notice is about.
type NoticeKind int

// The kinds of notice.
const (
	// CategoryChange sets the category of the template's later messages in
	// that account and language. Previous should be the streams' Category.
	CategoryChange  NoticeKind = iota
	TemplateStatus             // Value is approved, paused ...
	TemplateQuality            // Value is green, yellow or red
	MessagingTier              // Value is tier_10k, tier_100k ...
)
