package detectbench

import (
	"math"
	"sort"

	"capwatch/internal/format/logodds"
)

// The audiences of a bucket.
const (
	engaged = iota
	cold
	us
)

// bucket is a stream's messages in 10 s of a campaign or 60 s of a journey.
type bucket struct {
	end, seenAt  int32
	sent, capped [3]int32 // by audience
	late         int32    // capped, outside the US, and not visible until the stream's next bucket
}

// stream is one campaign or journey.
type stream struct {
	template          int
	campaign, utility bool
	buckets           []bucket
	sent, capped      []int32 // running totals before each bucket, without US numbers
	incidents         []*incident
}

// account is one account's traffic and the truth about it.
type account struct {
	streams   []*stream
	incidents []*incident
}

func (s *stream) total() {
	s.sent, s.capped = make([]int32, len(s.buckets)+1), make([]int32, len(s.buckets)+1)
	for i, b := range s.buckets {
		s.sent[i+1] = s.sent[i] + b.sent[engaged] + b.sent[cold]
		s.capped[i+1] = s.capped[i] + b.capped[engaged] + b.capped[cold]
	}
}

// sentBetween counts the messages outside the US in (from, to].
func (s *stream) sentBetween(from, to int) int {
	upTo := func(t int) int32 {
		return s.sent[sort.Search(len(s.buckets), func(i int) bool { return int(s.buckets[i].end) > t })]
	}
	return int(upTo(to) - upTo(from))
}

// newest is false for a bucket that arrives together with a later one, in a backlog.
func (s *stream) newest(i int) bool {
	return i+1 == len(s.buckets) || s.buckets[i+1].seenAt != s.buckets[i].seenAt
}

type incidentKind int

const (
	badCampaign incidentKind = iota
	badMidway
	badTemplate
	badJourney
	badAccount
)

// incident raises the capped rate of some streams during (start, end].
type incident struct {
	kind             incidentKind
	start, end, ramp int
	oddsFactor       float64 // if zero, extraShare applies
	extraShare       float64 // of the remaining recipients, also capped
	rise             float64 // at the streams' typical rate
	streams          []*stream
}

func (c *incident) apply(p float64, t int) float64 {
	if t <= c.start || t > c.end {
		return p
	}
	raised := p + c.extraShare*(1-p)
	if c.oddsFactor > 0 {
		raised = lift(p, c.oddsFactor)
	}
	if t-c.start < c.ramp {
		return p + (raised-p)*float64(t-c.start)/float64(c.ramp)
	}
	return raised
}

// incident draws an effect that at least doubles the odds and adds 5 points.
func (r random) incident(kind incidentKind, start, end int, typical float64) *incident {
	for {
		c := &incident{kind: kind, start: start, end: end}
		if r.chance(0.5) {
			c.oddsFactor = r.logUniform(2, 15)
		} else {
			c.extraShare = r.uniform(0.05, 0.7)
		}
		raised := c.apply(typical, end)
		c.rise = raised - typical
		if c.rise >= 0.05 && math.Exp(logodds.Of(raised)-logodds.Of(typical)) >= 2 {
			return c
		}
	}
}

func (a *account) afflict(s *stream, c *incident) {
	if c.streams == nil {
		a.incidents = append(a.incidents, c)
	}
	s.incidents, c.streams = append(s.incidents, c), append(c.streams, s)
}
