package peopledb

import (
	"context"
	"slices"

	"capwatch/internal/adapter/store"
	"capwatch/internal/domain/person"
)

const thinColumns = "person, key, toUInt32(time), toUInt32(time + delay), code, kind, labels"

func (p *People) load(ctx context.Context, persons []person.Person) error {
	version, err := p.loadStored(ctx, persons)
	if err != nil || p.withoutErased {
		return err
	}
	return p.addErased(ctx, persons, version)
}

// loadStored also returns the version of the erased opt-outs. It comes in the
// same query, as person 0, so that a stop that has just been erased is not missed.
func (p *People) loadStored(ctx context.Context, persons []person.Person) (version uint64, err error) {
	c := person.NewChunk(&p.rules)
	var numbers []uint64
	for i := range persons {
		numbers = append(numbers, persons[i].Numbers...)
	}
	slices.Sort(numbers)
	owners := make([]int32, len(numbers))
	for i := range persons {
		for _, number := range persons[i].Numbers {
			at, _ := slices.BinarySearch(numbers, number)
			owners[at] = int32(i)
		}
	}
	var ownReplies string
	if !p.db.Scope().IsAll() {
		ownReplies = " WHERE kind != 32 OR (person, time) IN (" + replies(p.db.InScope("account")) + ")"
	}
	query := "SELECT " + thinColumns + " FROM person_facts PREWHERE person IN wanted" + ownReplies + `
UNION ALL
SELECT person, toUInt64(0), toUInt32(time), toUInt32(stored), toUInt32(0), toUInt8(if(stop, 64, 128)), toLowCardinality(concat(account, '\0', source))
FROM person_preferences WHERE person IN wanted`
	if !p.withoutErased {
		query += `
UNION ALL
SELECT toUInt64(0), ` + erasedVersion + `, toUInt32(0), toUInt32(0), toUInt32(0), toUInt8(0), toLowCardinality('') FROM erased_opt_outs`
	}
	var pages [][]person.Fact // so that growing copies nothing
	counts, at, total := make([]int32, len(persons)), 0, 0
	err = p.read(ctx, c, query, numbers, func(number uint64, fact person.Fact) {
		if number == 0 {
			version = fact.Key
			return
		}
		at = seek(numbers, at, number)
		fact.Owner = owners[at]
		last := len(pages) - 1
		if last < 0 || len(pages[last]) == cap(pages[last]) {
			pages = append(pages, make([]person.Fact, 0, min(total+64, 1<<16)))
		}
		pages[len(pages)-1] = append(pages[len(pages)-1], fact)
		counts[fact.Owner]++
		total++
	})
	if err != nil {
		return 0, err
	}
	room := make([]person.Fact, total)
	next, start := make([]int32, len(persons)), int32(0) // apart from persons, so that it stays in the cache
	for i, count := range counts {
		persons[i].Chunk, persons[i].Facts, next[i] = c, room[start:start+count], start
		start += count
	}
	for _, page := range pages {
		for _, fact := range page {
			room[next[fact.Owner]] = fact
			next[fact.Owner]++
		}
	}
	if !p.anyUnnamed {
		return version, nil
	}
	return version, p.loadUnnamed(ctx, c, persons)
}

// replies selects the wanted persons' replies that meet a condition. Only this table knows whom they wrote to.
func replies(condition string) string {
	return "SELECT person, time FROM inbound_messages WHERE person IN wanted AND type != 'system' AND " + condition
}

// seek finds a number that is in sorted. Rows come mostly in order, so it looks just after the last place first.
func seek(sorted []uint64, last int, number uint64) int {
	for at := last; at < min(last+16, len(sorted)); at++ {
		if sorted[at] == number {
			return at
		}
	}
	at, _ := slices.BinarySearch(sorted, number)
	return at
}

// loadUnnamed finds the facts that belong to these persons' messages and name no recipient.
func (p *People) loadUnnamed(ctx context.Context, c *person.Chunk, persons []person.Person) error {
	var keys []uint64
	for i := range persons {
		var last uint64
		for _, fact := range persons[i].Facts {
			if fact.Key != last && fact.Key != 0 {
				last, keys = fact.Key, append(keys, fact.Key)
			}
		}
	}
	const query = "SELECT " + thinColumns + " FROM person_facts PREWHERE person = 0 AND key IN wanted"
	var unnamed []person.Fact
	err := p.read(ctx, c, query, keys, func(_ uint64, fact person.Fact) { unnamed = append(unnamed, fact) })
	c.SetUnnamed(unnamed)
	return err
}

func (p *People) read(ctx context.Context, c *person.Chunk, query string, wanted []uint64, row func(number uint64, fact person.Fact)) error {
	var number uint64
	var fact person.Fact
	var labels, lastLabels string
	fresh := true
	into := []any{&number, &fact.Key, &fact.Time, &fact.Stored, &fact.Code, (*uint8)(&fact.Kind), &labels}
	return p.db.store.Lookup(ctx, query, wanted, func(scan store.Scanner) error {
		if err := scan(into...); err != nil {
			return err
		}
		if labels != lastLabels || fresh {
			fact.Labels, lastLabels, fresh = c.Intern(labels), labels, false
		}
		row(number, fact)
		return nil
	})
}
