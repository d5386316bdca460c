// Package person works out, from stored facts, who is one person and what has happened to them.
package person

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"time"

	"capwatch/internal/domain/business"
	"capwatch/internal/domain/templatecat"
	"capwatch/pipeline"
)

// The kinds of row that are not facts.
const (
	KindReply  pipeline.Kind = 32
	KindStop   pipeline.Kind = 64
	KindResume pipeline.Kind = 128
)

// Person is everyone among the contacts asked about who is one human being.
type Person struct {
	Contacts []int    // their places in the list that was asked about, ascending
	Numbers  []uint64 // every phone and user id of theirs, as phone.Person makes them

	Facts []Fact
	Chunk *Chunk
}

// Fact has no pointers, so that millions cost the collector nothing.
type Fact struct {
	Key          uint64
	Time, Stored uint32
	Code         uint32
	Labels       int32
	Owner        int32 // among the chunk's persons
	Kind         pipeline.Kind
}

// Labels are one fact's labels. A preference has its source as the template, and
// a language if it holds for all businesses although it names an account.
type Labels struct {
	Account, Template, Language, Category, Billed string
	ListedCategory, ListedLanguage                string
	Segment, ListedSegment                        string
}

// Rules is what the fold needs besides the facts.
type Rules struct {
	Watched    []uint32 // the error codes that are caps
	Categories templatecat.Index
	Scope      business.Scope // a whole business, or all
}

// Chunk is what the persons of one query share.
type Chunk struct {
	rules       *Rules
	labels      []Labels
	labelsAt    map[string]int32
	unnamed     []Fact  // by key
	unnamedFrom []int32 // where each value of key>>shift starts
	shift       int
	// maybeUnnamed has a bit for the low bits of each of their keys. Most messages
	// have no such fact, and this spares them the search.
	maybeUnnamed []uint64
}

// NewChunk returns an empty Chunk.
func NewChunk(rules *Rules) *Chunk { return &Chunk{rules: rules, labelsAt: map[string]int32{}} }

// Intern returns the value of Fact.Labels for labels that are joined by NUL.
func (c *Chunk) Intern(joined string) int32 {
	at, ok := c.labelsAt[joined]
	if !ok {
		var f [9]string
		copy(f[:], strings.Split(joined, "\x00"))
		at = int32(len(c.labels))
		c.labelsAt[joined], c.labels = at, append(c.labels, Labels{f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7], f[8]})
	}
	return at
}

// InternPreference is Intern for a stop or a resume.
func (c *Chunk) InternPreference(account, source string, forAll bool) int32 {
	if forAll {
		source += "\x00all"
	}
	return c.Intern(account + "\x00" + source)
}

// SetUnnamed indexes the facts that name no recipient, so that their messages find them.
func (c *Chunk) SetUnnamed(facts []Fact) {
	c.unnamed = facts
	slices.SortFunc(c.unnamed, byKey)
	c.shift = 64 - bits.Len(uint(len(c.unnamed)))
	c.unnamedFrom = make([]int32, 1<<(64-c.shift)+1)
	c.maybeUnnamed = make([]uint64, 1<<bits.Len(uint(len(c.unnamed)/8)))
	for _, fact := range c.unnamed {
		word, bit := c.bitOf(fact.Key)
		*word |= bit
		c.unnamedFrom[fact.Key>>c.shift+1]++
	}
	for i := 1; i < len(c.unnamedFrom); i++ {
		c.unnamedFrom[i] += c.unnamedFrom[i-1]
	}
}

func (c *Chunk) bitOf(key uint64) (word *uint64, bit uint64) {
	return &c.maybeUnnamed[key>>6&uint64(len(c.maybeUnnamed)-1)], 1 << (key & 63)
}

// unnamedNear returns a few facts, among which are all that have this key. Keys
// are hashes, so their top bits find them faster than a map would.
func (c *Chunk) unnamedNear(key uint64) []Fact {
	if len(c.unnamed) == 0 {
		return nil
	}
	word, bit := c.bitOf(key)
	if *word&bit == 0 {
		return nil
	}
	return c.unnamed[c.unnamedFrom[key>>c.shift]:c.unnamedFrom[key>>c.shift+1]]
}

func byKey(a, b Fact) int { return cmp.Compare(a.Key, b.Key) }

// UnixSeconds is a time as a Fact holds it.
func UnixSeconds(t time.Time) uint32 { return uint32(min(max(t.Unix(), 0), 1<<32-1)) }

func unixTime(seconds uint32) time.Time { return time.Unix(int64(seconds), 0).UTC() }

// FactsOf returns the facts of some of a person's messages.
func (p *Person) FactsOf(keys []uint64) []Fact {
	return slices.DeleteFunc(slices.Concat(p.Facts, p.Chunk.unnamed), func(f Fact) bool { return !slices.Contains(keys, f.Key) })
}
