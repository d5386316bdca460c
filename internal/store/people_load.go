package store

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"capwatch/pipeline"
)

// The kinds of row that are not facts.
const (
	kindReply  pipeline.Kind = 32
	kindStop   pipeline.Kind = 64
	kindResume pipeline.Kind = 128
)

// Person is everyone among the contacts asked about who is one human being.
type Person struct {
	Contacts []int    // their places in the list that was asked about, ascending
	Numbers  []uint64 // every phone and user id of theirs, as phone.Person makes them

	facts []thinFact
	chunk *chunk
}

// thinFact has no pointers, so that millions cost the collector nothing.
type thinFact struct {
	key          uint64
	time, stored uint32
	code         uint32
	labels       int32
	kind         pipeline.Kind
}

// thinLabels are one fact's labels. A preference has its source as the template.
type thinLabels struct {
	account, template, language, category, billed string
	listedCategory, listedLanguage                string
}

// chunk is what the persons of one query share.
type chunk struct {
	*People
	labels    []thinLabels
	labelsAt  map[string]int32
	unnamed   []thinFact // by key
	unnamedAt map[uint64]int32
}

func (c *chunk) intern(joined string) int32 {
	at, ok := c.labelsAt[joined]
	if !ok {
		var f [7]string
		copy(f[:], strings.Split(joined, "\x00"))
		at = int32(len(c.labels))
		c.labelsAt[joined], c.labels = at, append(c.labels, thinLabels{f[0], f[1], f[2], f[3], f[4], f[5], f[6]})
	}
	return at
}

const thinColumns = "person, key, toUInt32(time), toUInt32(time + delay), code, kind, labels"

func (p *People) load(ctx context.Context, persons []Person) error {
	c := &chunk{People: p, labelsAt: map[string]int32{}}
	owners := make(map[uint64]*Person, 2*len(persons))
	var numbers []uint64
	for i := range persons {
		persons[i].chunk = c
		for _, number := range persons[i].Numbers {
			owners[number], numbers = &persons[i], append(numbers, number)
		}
	}
	const query = "SELECT " + thinColumns + ` FROM person_facts WHERE person IN wanted
UNION ALL
SELECT person, toUInt64(0), toUInt32(time), toUInt32(stored), toUInt32(0), toUInt8(if(stop, 64, 128)), toLowCardinality(concat(account, '\0', source))
FROM person_preferences WHERE person IN wanted`
	// One person's rows come in runs, which are handed over whole.
	var run []thinFact
	var runOf uint64
	handOver := func() {
		if owner := owners[runOf]; owner != nil {
			owner.facts = append(owner.facts, run...)
		}
		run = run[:0]
	}
	err := c.read(ctx, query, numbers, func(number uint64, fact thinFact) {
		if number != runOf {
			handOver()
		}
		runOf, run = number, append(run, fact)
	})
	if handOver(); err != nil || !p.anyUnnamed {
		return err
	}
	return c.loadUnnamed(ctx, persons)
}

// loadUnnamed finds the facts that belong to these persons' messages and name no recipient.
func (c *chunk) loadUnnamed(ctx context.Context, persons []Person) error {
	var keys []uint64
	for i := range persons {
		var last uint64
		for _, fact := range persons[i].facts {
			if fact.key != last && fact.key != 0 {
				last, keys = fact.key, append(keys, fact.key)
			}
		}
	}
	const query = "SELECT " + thinColumns + " FROM person_facts WHERE person = 0 AND key IN wanted"
	if err := c.read(ctx, query, keys, func(_ uint64, fact thinFact) { c.unnamed = append(c.unnamed, fact) }); err != nil {
		return err
	}
	slices.SortFunc(c.unnamed, byKey)
	c.unnamedAt = make(map[uint64]int32, len(c.unnamed))
	for i, fact := range slices.Backward(c.unnamed) {
		c.unnamedAt[fact.key] = int32(i)
	}
	return nil
}

func (c *chunk) read(ctx context.Context, query string, wanted []uint64, row func(number uint64, fact thinFact)) error {
	var number uint64
	var fact thinFact
	var labels string
	into := []any{&number, &fact.key, &fact.time, &fact.stored, &fact.code, (*uint8)(&fact.kind), &labels}
	return c.store.eachAmong(ctx, query, wanted, func(scan scanner) error {
		if err := scan(into...); err != nil {
			return err
		}
		fact.labels = c.intern(labels)
		row(number, fact)
		return nil
	})
}

func byKey(a, b thinFact) int { return cmp.Compare(a.key, b.key) }
