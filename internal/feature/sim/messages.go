package sim

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"iter"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"capwatch/pipeline"
)

const (
	codeCapped        = 131049
	codeCappedByPrice = 131066
	groupSize         = 3
	readShare         = 0.62
)

// Message is the truth about one message, or one member's copy in a group.
type Message struct {
	ID     string
	Member string // set in a group
	Time   time.Time
	Phone  string // empty when the person's phone is hidden
	UserID string
	// Dimensions are what capwatch can know: an unlabelled message's are Unknown.
	pipeline.Dimensions
	// Counts are each 0 or 1. Attempted is 0 for a send record that gets no status.
	pipeline.Counts
	Language string
	Billed   string // the category that Meta would charge for
	WithSend bool   // there is a send record
	Refused  bool   // the send record has the error code, and there is no status
	Retry    bool   // marketing to someone capped under 24 hours before

	at        int64
	tightness float64 // of the recipient's limit
	source    *source
	segment   int
	follower  bool // a group's second or later member
	reaction  reaction
}

type reaction uint8

const (
	noReaction reaction = iota
	replies
	clicks
	stops
	stopsThenResumes
)

// Messages yields every message in order of time. It panics on a country that
// the simulator does not have.
func (s Scenario) Messages() iter.Seq[Message] {
	return func(yield func(Message) bool) {
		w := world{Scenario: s, random: rand.New(rand.NewPCG(s.Seed, 1)), serial: scramble(s.Seed + 1)}
		// Two scenarios with one seed may meet in one database, so ids depend on the times too.
		for _, stream := range s.Streams {
			w.serial = scramble(w.serial + uint64(stream.Start.UnixMilli()))
		}
		var due queue[*source]
		for _, src := range s.sources() {
			if at, ok := src.next(w.random); ok {
				due.push(at, src)
			}
		}
		for len(due) > 0 {
			at, src := due.pop()
			pastEnd := !s.End.IsZero() && at >= s.End.UnixMilli()
			if pastEnd || !w.send(src, at, yield) {
				return
			}
			if at, ok := src.next(w.random); ok {
				due.push(at, src)
			}
		}
	}
}

// world is the state of one run of a scenario.
type world struct {
	Scenario
	random *rand.Rand
	serial uint64
}

func (w *world) chance(p float64) bool { return p > 0 && w.random.Float64() < p }

// send yields the messages of one send: one, or a group's.
func (w *world) send(src *source, at int64, yield func(Message) bool) bool {
	m := src.message(at, choose(w.random, src.segments))
	refused := m.WithSend && w.chance(w.Mess.Refused)
	silent := m.WithSend && !refused && w.chance(w.Mess.NoStatus)
	members := 1
	if !refused && !silent && w.chance(w.Mess.Groups) {
		members = groupSize
	}
	w.serial++
	var id string
	for member := range members {
		m := m
		place := choose(w.random, src.countries)
		people := src.audiences[m.segment][place]
		person := w.address(&m, people)
		switch {
		case refused:
			id = fmt.Sprintf("refused-%016x", scramble(w.serial))
			m.Refused = true
			m.fail([...]uint32{131009, 131056, 131000}[w.random.IntN(3)])
		case silent:
			m.Retry = false
		default:
			w.decide(&m, src.segments[m.segment].Odds*src.countries[place].Odds)
		}
		recipient := cmp.Or(m.Phone, m.UserID)
		if id == "" {
			id = wamid(recipient, w.serial)
		}
		m.ID = id
		if members > 1 {
			m.Member, m.follower = recipient, member > 0
		}
		if person != outsider {
			remember(&m, people, person)
		}
		if !yield(m) {
			return false
		}
	}
	return true
}

// address chooses the recipient.
func (w *world) address(m *Message, people *audience) int {
	person := outsider
	// Capwatch takes an unknown category for marketing.
	marketing := m.Category == "marketing" || m.Category == pipeline.Unknown
	if w.chance(m.source.stream.Retries) {
		person = people.pickCapped(m.at)
		m.Retry = marketing && person != outsider
	}
	if person == outsider {
		person = people.pick(w.random, m.at, marketing, m.source.stream.Template)
	}
	number := people.first + uint64(person)
	if person == outsider {
		number = people.country.reserve(1)
	}
	identity := scramble(number + people.country.phones*uint64(people.country.code[0]) + 1)
	m.Country = people.country.code
	if w.OwnLimits > 0 {
		m.tightness = tightness(identity, m.at)
	}
	m.UserID = m.Country + "." + strconv.FormatUint(1e17+identity%9e17, 10)
	if float64(identity>>40)/(1<<24) >= w.Mess.UserIDOnly {
		m.Phone = people.country.phone(number)
	}
	return person
}

// decide draws the outcome of a message that Meta accepted.
func (w *world) decide(m *Message, odds float64) {
	phase := m.source.phase()
	draw := w.random.Float64()
	for _, failure := range phase.Failures {
		draw -= failure.Rate
		if draw < 0 {
			m.fail(failure.Code)
			return
		}
	}
	capped := personal(withOdds(phase.Capped, odds), m.tightness, w.OwnLimits)
	switch {
	case m.Country == "US" && m.Billed == "marketing":
		capped = 1
	case m.Country == "GB" || m.Country == "DE":
		capped = 0
	}
	if w.chance(capped) {
		m.fail(codeCapped)
		return
	}
	m.Attempted = 1
	if w.chance(w.Mess.Undelivered) {
		return
	}
	m.Delivered = 1
	// Those whom Meta caps more are those who read less.
	if w.chance(personal(readShare*2/(1+max(odds, 0.7)), -m.tightness, w.OwnLimits/2)) {
		m.Read = 1
		m.reaction = w.react(m.Billed == "marketing")
	}
}

func (w *world) react(marketing bool) reaction {
	switch {
	case w.chance(w.Mess.Replies):
		return replies
	case !marketing:
		return noReaction
	case w.chance(w.Mess.Clicks):
		return clicks
	case !w.chance(w.Mess.Stops):
		return noReaction
	case w.chance(1.0 / 3):
		return stopsThenResumes
	}
	return stops
}

func (m *Message) fail(code uint32) {
	m.Attempted, m.Failed, m.Code = 1, 1, code
	if code == codeCapped || code == codeCappedByPrice {
		m.Capped = 1
	}
}

// remember notes what later sends to this person must respect.
func remember(m *Message, people *audience, person int) {
	rest := restAfterMessage
	switch m.reaction {
	case stops:
		rest = 3650 * day
	case stopsThenResumes:
		rest = 3 * day
	}
	people.people[person].busyUntil = m.at + rest
	if m.Capped == 1 {
		people.noteCapped(person, m.at)
	}
}

// wamid builds an id the way Meta's look: the recipient and 18 hex digits, in base64.
func wamid(recipient string, serial uint64) string {
	const hex = "0123456789ABCDEF"
	raw := make([]byte, 0, 64)
	raw = append(raw, 0x1c, 0x18, byte(len(recipient)))
	raw = append(raw, recipient...)
	raw = append(raw, 0x15, 0x02, 0x00, 0x11, 0x18, 0x12)
	unique := scramble(serial)
	for shift := 0; shift < 64; shift += 4 {
		raw = append(raw, hex[unique>>shift&15])
	}
	more := scramble(unique)
	raw = append(raw, hex[more&15], hex[more>>4&15], 0)
	return string(base64.StdEncoding.AppendEncode(append(make([]byte, 0, 96), "wamid."...), raw))
}

// choose returns the index of a share, by weight. The weights sum to one.
func choose(random *rand.Rand, shares []Share) int {
	draw := random.Float64()
	for i, share := range shares {
		draw -= share.Weight
		if draw < 0 {
			return i
		}
	}
	return len(shares) - 1
}

func normalCategory(category string) string {
	return strings.TrimSuffix(strings.ToLower(category), "_lite")
}
