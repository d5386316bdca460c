package sim

import (
	"math/rand/v2"
	"strconv"
)

const (
	second = int64(1000) // times inside this package are Unix milliseconds
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour

	// restAfterMessage keeps the order of one person's messages beyond doubt.
	restAfterMessage = 2 * minute
	// restAfterCap is a little over Meta's 24 hours, and retryWithin a little
	// under, so that no message sits on the line between healthy and early.
	restAfterCap = 25 * hour
	retryWithin  = 23 * hour
)

// country hands out made-up phones. They repeat only once all of them are used.
type country struct {
	code, prefix string
	phones       uint64 // how many there are; a power of ten
	used         uint64
}

func newCountries(cohort uint64) map[string]*country {
	countries := map[string]*country{}
	for _, c := range []country{
		{code: "IN", prefix: "9155", phones: 1e8},
		{code: "BR", prefix: "551198", phones: 1e7},
		{code: "MX", prefix: "52555", phones: 1e7},
		{code: "ID", prefix: "628125", phones: 1e7},
		{code: "GB", prefix: "447400", phones: 1e6},
		{code: "DE", prefix: "491515", phones: 1e7},
		{code: "US", prefix: "12125", phones: 1e6},
		{code: "CA", prefix: "14165", phones: 1e6},
	} {
		c.used = cohort * c.phones / 2
		countries[c.code] = &c
	}
	return countries
}

// reserve returns the first of n people whom nobody else will be given.
func (c *country) reserve(n int) uint64 {
	c.used += uint64(n)
	return c.used - uint64(n)
}

func (c *country) phone(person uint64) string {
	// The multiplier shares no factor with ten, so no two people collide.
	digits := (person*73_856_093 + 19_349_663) % c.phones
	return c.prefix + strconv.FormatUint(c.phones+digits, 10)[1:]
}

// audience is the regular recipients of one segment in one country.
type audience struct {
	country *country
	first   uint64
	people  []regular
	capped  []int32 // who was capped lately, oldest first
}

type regular struct {
	busyUntil, cappedAt int64
	had                 map[string]int64 // when they last had each marketing template
}

// restAfterTemplate keeps a healthy sender clear of RepeatedSends.
const restAfterTemplate = 7 * 3600

// outsider stands for someone outside the audience, who is messaged only once.
const outsider = -1

// pick returns someone who may be messaged now, or outsider. template matters only for marketing.
func (a *audience) pick(random *rand.Rand, now int64, marketing bool, template string) int {
	for range 4 {
		// The smaller of two draws, so that some people hear far more than others.
		i := min(random.IntN(len(a.people)), random.IntN(len(a.people)))
		p := &a.people[i]
		if p.busyUntil > now || marketing && (now-p.cappedAt < restAfterCap || now-p.had[template] < restAfterTemplate) {
			continue
		}
		if p.had == nil {
			p.had = map[string]int64{}
		}
		p.had[template] = now
		return i
	}
	return outsider
}

// pickCapped returns someone capped under 24 hours ago, or outsider.
func (a *audience) pickCapped(now int64) int {
	for len(a.capped) > 0 {
		i := a.capped[0]
		p := a.people[i]
		if now-p.cappedAt < restAfterMessage {
			break
		}
		a.capped = a.capped[1:]
		if now-p.cappedAt < retryWithin && p.busyUntil <= now {
			return int(i)
		}
	}
	return outsider
}

func (a *audience) noteCapped(i int, now int64) {
	a.people[i].cappedAt = now
	if len(a.capped) == len(a.people) {
		a.capped = a.capped[1:]
	}
	a.capped = append(a.capped, int32(i))
}

// scramble is SplitMix64's finaliser. It is one to one, so distinct counters
// give distinct ids.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
