// Package peoplebench scores the detector and the brake in a simulated world of people. Nobody sets a capped rate
// there: it follows from each person's own limit, and from how often they are messaged.
package peoplebench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"capwatch/internal/format/logodds"
)

const (
	hour = 3600
	day  = 24 * hour
	// epoch is a Monday's midnight, in Unix seconds.
	epoch = 1_767_571_200
	days  = 42
	// firstIncident leaves some days to learn from.
	firstIncident = 8
)

// message is one attempt to reach a person.
type message struct {
	at                          int64
	person                      int
	campaign, template, segment string
	utility                     bool
	repeatOnCap                 int       // how many more times a loop sends it
	retryNextDay                bool      // a routine job sends it again if it is capped
	extra                       *Incident // the incident without which it would not have been sent
	capped                      bool
}

// shop is one account, and how it sends.
type shop struct {
	*rand.Rand
	name      string
	tiredness []float64 // each person's, in log-odds; the last third are dormant
	base      float64
	festival  int64
	leaning   map[string]float64 // of each template, and of each campaign on one day
	wander    [days + 3]float64

	streams, daily, segments, namesByDay, retries bool
	templates                                     int // zero for a new one each time
	size                                          int

	planned   []message
	incidents []*incident
}

func newShop(seed uint64, number int, rate float64, festival int64) *shop {
	r := rand.New(rand.NewPCG(seed, uint64(number)))
	s := &shop{Rand: r, name: fmt.Sprint("shop", number), festival: festival, leaning: map[string]float64{}}
	s.daily, s.segments, s.namesByDay, s.retries = number%3 != 2, r.IntN(3) > 0, r.IntN(2) == 0, r.IntN(2) == 0
	s.streams, s.templates, s.size = s.daily && r.IntN(5) > 0, []int{0, 1, 3, 6}[r.IntN(4)], 800+r.IntN(2200)
	// People differ, which pulls the mean rate towards a half.
	s.base = 1.2*logodds.Of(rate) - 0.3 + 0.3*r.NormFloat64()
	s.tiredness = make([]float64, 6*s.size)
	for i := range s.tiredness {
		s.tiredness[i] = r.NormFloat64()
		if i >= 4*s.size {
			s.tiredness[i] += 0.9
		}
	}
	for d := 1; d < len(s.wander); d++ {
		s.wander[d] = 0.7*s.wander[d-1] + 0.08*r.NormFloat64()
	}
	for d := range int64(days) {
		s.planDay(d)
	}
	s.planIncidents()
	return s
}

func (s *shop) planDay(d int64) {
	if s.daily || d%7 == 1 || d%7 == 4 {
		campaign, template := "daily", fmt.Sprint("copy", d)
		if s.namesByDay {
			campaign = fmt.Sprint("offer", d)
		}
		if s.templates > 0 {
			template = fmt.Sprint("promo", s.IntN(s.templates))
		}
		s.planCampaign(message{at: d*day + 9*hour + s.Int64N(9*hour), campaign: campaign, template: template, retryNextDay: s.retries}, 0, 4*s.size)
	}
	if d%14 == 5 {
		s.planCampaign(message{at: d*day + 11*hour, campaign: fmt.Sprint("winback", d), template: "winback"}, 4*s.size, 6*s.size)
	}
	for i, template := range []string{"order", "cart", "browse"} {
		for n := []int{300, 400, 150}[i]; n > 0 && (s.streams || i == 0); n-- {
			// Most come by day.
			at := d*day + (s.Int64N(day)+s.Int64N(day))/2
			s.plan(message{at: at, person: s.IntN(4 * s.size), template: template, utility: i == 0})
		}
	}
}

// planCampaign sends to people from a range, over 2 to 40 minutes.
func (s *shop) planCampaign(first message, from, to int) {
	length := 120 + s.Int64N(2280)
	for i, person := range s.Perm(to - from)[:s.size] {
		m := first
		m.at, m.person = first.at+length*int64(i)/int64(s.size), from+person
		s.plan(m)
	}
}

func (s *shop) plan(m message) {
	if s.segments {
		m.segment = []string{"buyers", "browsers", "dormant"}[m.person/(2*s.size)]
	}
	s.planned = append(s.planned, m)
}

func (s *shop) leaningOf(name string, sd float64) float64 {
	if _, known := s.leaning[name]; !known {
		s.leaning[name] = sd * s.NormFloat64()
	}
	return s.leaning[name]
}

// play sends everything in order, with the retries that its caps bring.
func (s *shop) play() (sent []message) {
	type past struct{ sent, capped int64 }
	last := make([]past, len(s.tiredness))
	const step = 5 * 60 // a retry comes no sooner
	queue := map[int64][]message{}
	later := func(m message) { queue[m.at/step] = append(queue[m.at/step], m) }
	for _, m := range s.planned {
		later(m)
	}
	for slot := range int64(days * day / step) {
		slices.SortStableFunc(queue[slot], func(a, b message) int { return int(a.at - b.at) })
		for _, m := range queue[slot] {
			p := &last[m.person]
			odds := s.base + s.tiredness[m.person] + s.wander[m.at/day] + s.leaningOf(m.template, 0.15)
			if m.campaign != "" {
				odds += s.leaningOf(fmt.Sprint(m.campaign, " ", m.at/day), 0.15)
			}
			odds += 0.5*fade(m.at, p.sent, day/2) + 1.2*fade(m.at, p.capped, day)
			if m.at >= s.festival && m.at < s.festival+3*day {
				odds += 0.7
			}
			s.decide(&m, odds)
			if !m.utility {
				p.sent = m.at
			}
			sent = append(sent, m)
			if !m.capped {
				continue
			}
			if p.capped = m.at; m.repeatOnCap > 0 {
				m.at, m.repeatOnCap, m.extra = m.at+step+30, m.repeatOnCap-1, s.loopAt(m.at)
				later(m)
			} else if m.retryNextDay {
				m.at, m.retryNextDay, m.campaign, m.extra = m.at+25*hour, false, m.campaign+"_retry", nil
				later(m)
			}
		}
	}
	return sent
}

func fade(now, then, halfLife int64) float64 {
	if then == 0 {
		return 0
	}
	return math.Exp2(float64(then-now) / float64(halfLife))
}
