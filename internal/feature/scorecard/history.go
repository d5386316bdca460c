package scorecard

import (
	"slices"
	"time"

	"capwatch/internal/format/marketing"
)

// past is when each thing last happened to a person. The zero time is never.
type past struct {
	capped, wrote, read, delivered time.Time
	reached                        time.Time   // by marketing that the card counts
	marketing                      []time.Time // each delivered one, oldest first
}

func within(span time.Duration, earlier, now time.Time) bool { return now.Before(earlier.Add(span)) }

func (p *past) lastMarketing() time.Time {
	if len(p.marketing) == 0 {
		return time.Time{}
	}
	return p.marketing[len(p.marketing)-1]
}

func (p *past) note(e event) {
	for _, last := range [...]struct {
		flags flags
		time  *time.Time
	}{{isCapped, &p.capped}, {isReply, &p.wrote}, {isRead, &p.read}, {isDelivered, &p.delivered}} {
		if e.flags.has(last.flags) {
			*last.time = e.time()
		}
	}
	if e.flags.has(isMarketing | isDelivered) {
		p.marketing = append(p.marketing, e.time())
		if !e.flags.has(isAside) {
			p.reached = e.time()
		}
	}
}

// frequency is how many marketing messages reached the person in the week before now.
func (p *past) frequency(now time.Time) (count int) {
	for _, at := range p.marketing[max(0, len(p.marketing)-mostFrequent):] {
		if within(memory, at, now) {
			count++
		}
	}
	return count
}

func (p *past) engagement(now time.Time) int {
	switch {
	case within(memory, p.wrote, now):
		return wrote
	case within(memory, p.read, now):
		return read
	case within(memory, p.delivered, now):
		return leftUnread
	}
	return gotNothing
}

// wait returns the range of ByWait for marketing sent now, or -1 if it is no retry.
func (p *past) wait(now time.Time) int {
	i := slices.IndexFunc(waitLimits[:], func(limit time.Duration) bool { return within(limit, p.capped, now) })
	if i >= earlyWaits && p.lastMarketing().After(p.capped) {
		return -1
	}
	return i
}

// message is a marketing message, with what its recipient's history says of it.
type message struct {
	event
	labels  *labels
	place   int // among the person's marketing
	wait    int // as past.wait gives it
	tally   Tally
	risk    float64
	limited bool // a model gave the risk
}

func (m *message) isEarly() bool { return m.wait >= 0 && m.wait < earlyWaits }

// addHistory counts all that depends on what came before. The events are one person's, in order.
func (c *Card) addHistory(events []event, who *audience) {
	if who.model != nil {
		who.load(events)
	}
	var p past
	var answered time.Time
	var optedOut *Figures
	noted, place := 0, 0
	for i, e := range events {
		// Messages of one second do not see each other, since their order is unknown.
		for ; noted < i && (events[noted].second < e.second || !e.flags.isMessage()); noted++ {
			p.note(events[noted])
		}
		now := e.time()
		follows := within(day, p.reached, now) && p.reached.Equal(p.lastMarketing())
		isAnswer := e.flags.has(isReply) && follows && !answered.Equal(p.reached)
		if isAnswer {
			answered = p.reached
		}
		m := message{event: e, place: place, wait: -1}
		if e.flags.has(isMarketing) {
			m.labels, m.wait, m.tally, place = who.labels[e.detail], p.wait(now), e.tally(), place+1
			c.setAgainstUsual(&m, &p, who)
		}
		f := c.period(now)
		switch {
		case f == nil || e.flags.has(isAside):
		case e.flags.isMessage():
			c.addMessage(f, &m, &p)
		case isAnswer:
			f.Replies++
		case e.flags.has(isOptOut) && optedOut != f && (follows || c.Campaign == nil):
			f.OptOuts, optedOut = f.OptOuts+1, f
		case e.flags.has(isConversion) && within(memory, p.capped, now):
			f.ConversionsAfterCap += int64(e.detail)
		}
	}
	c.Now.addPerson(events)
	c.Before.addPerson(events)
}

// setAgainstUsual gives a message its risk, and counts it where what its person usually gives is allowed for.
func (c *Card) setAgainstUsual(m *message, p *past, who *audience) {
	now := m.time()
	if who.model != nil && (c.Campaign == nil || c.Campaign.isNear(now)) {
		if m.risk, m.limited = who.riskAt(m.place, now); m.limited {
			m.tally = m.tally.at(m.risk)
		}
	}
	if c.Campaign != nil {
		c.Campaign.add(m, p)
		return
	}
	if !m.limited || m.isEarly() {
		return
	}
	date := c.date(now)
	switch {
	case !c.AroundChange:
	case c.Now.holds(now):
		addTo(c.periods, cell{date: date, level: periodNow}, m.tally)
	case c.Before.holds(now):
		addTo(c.periods, cell{date: date, level: periodBefore}, m.tally)
	case within(memory, now, c.Before.From):
		addTo(c.periods, cell{date: date, level: weekEarlier}, m.tally)
	}
	if m.labels.send == "" { // a journey differs from campaigns in more than its time
		return
	}
	addTo(c.sends, cell{date, m.labels.send, now.In(c.Zone).Hour() / partHours}, m.tally)
	// The model knows that a cap fades, so all retries are judged as if after the same wait. Else it would explain the wait away.
	if m.wait >= 0 {
		if chance, limited := who.riskAt(m.place, p.capped.Add(day)); limited {
			addTo(c.retries, cell{date, m.labels.send, m.wait}, m.tally.at(chance))
		}
	}
}

func (c *Card) addMessage(f *Figures, m *message, p *past) {
	if m.flags.has(isCapped) {
		f.Causes[marketing.CauseOf(m.flags.has(isUS), m.isEarly(), m.flags.has(isRecategorised))]++
	}
	if !m.flags.has(isMarketing) || m.flags.has(isUS) {
		return
	}
	f.Marketing.Surplus += m.tally.Surplus
	add := func(to *Tally) { *to = to.plus(m.tally) }
	if m.wait >= 0 {
		add(&f.ByWait[m.wait])
	}
	if m.isEarly() {
		return
	}
	now := m.time()
	date := c.date(now)
	hours := f.ByHour[date]
	add(&hours[now.In(c.Zone).Hour()])
	f.ByHour[date] = hours
	if m.flags.has(isAnonymous) || !c.hasHistory() {
		return
	}
	add(&f.ByFrequency[p.frequency(now)])
	if c.seen.has(isRead) { // else everyone would seem not to read
		add(&f.ByEngagement[p.engagement(now)])
	}
}

func (e event) tally() Tally {
	return Tally{Sent: 1, Delivered: oneIf(e.flags.has(isDelivered)), Capped: oneIf(e.flags.has(isCapped)), Unread: oneIf(e.flags.has(isUnread))}
}

func oneIf(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

// addPerson counts the figures that are of people.
func (f *Figures) addPerson(events []event) {
	var capped, reached uint32
	for _, e := range events {
		switch {
		case !f.holds(e.time()) || e.flags&(isAnonymous|isAside) != 0:
		case e.flags.has(isMarketing | isCapped):
			capped = e.second
		case e.flags.has(isMarketing | isDelivered):
			reached = e.second
		}
	}
	f.PeopleCapped += oneIf(capped > 0)
	f.PeopleUnreached += oneIf(capped > 0 && reached <= capped)
}
