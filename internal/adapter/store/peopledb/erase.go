package peopledb

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"capwatch/internal/domain/business"
	"capwatch/internal/domain/person"
	"capwatch/pipeline"
)

const (
	// peoplePerErasure keeps one person's stops, resumes and links within one statement.
	peoplePerErasure = 1000
	// literalsPerDelete keeps a statement under ClickHouse's default of 256 KiB.
	literalsPerDelete = 9000
	// erasureRounds is how often Erase looks again for rows that came while it worked.
	erasureRounds = 5
)

// Erasure is what Erase removed, or would remove.
type Erasure struct {
	People  int               `json:"people"`
	OptOuts int               `json:"opt_outs_kept"`
	Rows    map[string]uint64 `json:"rows"` // by table
}

// Erase deletes the scope's rows about these people and whoever is linked to them, and
// keeps their standing opt-outs under a keyed hash. eraseKeys may be empty. After
// a failure at any point, the same call finishes the work.
func (d DB) Erase(ctx context.Context, contacts []pipeline.Contact, eraseKeys []string, dryRun bool) (Erasure, error) {
	result := Erasure{Rows: map[string]uint64{}}
	for some := range slices.Chunk(contacts, peoplePerErasure) {
		if err := d.erase(ctx, some, eraseKeys, dryRun, d.deleteAmong, &result); err != nil {
			return result, err
		}
	}
	return result, nil
}

// remover is deleteAmong, which a test may interrupt.
type remover func(ctx context.Context, table, expression string, values []uint64) error

// erase works in rounds. Each finds rows, then saves the opt-outs, and then deletes
// only the rows that it found, so that a stop which arrives meanwhile is not lost.
func (d DB) erase(ctx context.Context, contacts []pipeline.Contact, eraseKeys []string, dryRun bool, remove remover, result *Erasure) error {
	sought := newSearch(d, contacts)
	for range erasureRounds {
		_, persons, err := d.loadAll(ctx, contacts, eraseKeys)
		if err != nil {
			return err
		}
		found, err := sought.run(ctx, persons)
		if err != nil {
			return fmt.Errorf("find their rows: %w", err)
		}
		people, persons, err := d.loadAll(ctx, contacts, eraseKeys)
		if err != nil {
			return err
		}
		// Links go in a round of their own, since a second run needs them to find the rest.
		last := dryRun || len(found) == 0 || found[0].table == linksTable
		if !last && found[len(found)-1].table == linksTable {
			found = found[:len(found)-1]
		}
		if !dryRun {
			if err := people.keepOptOuts(ctx, persons); err != nil {
				return fmt.Errorf("keep their opt-outs: %w", err)
			}
			if err := d.deleteFound(ctx, found, remove); err != nil {
				return err
			}
		}
		for _, f := range found {
			result.Rows[f.table] += f.rows
		}
		if last {
			result.addPeople(persons, d.Scope())
			return nil
		}
	}
	return errors.New("new data about them keeps arriving; stop messaging them, and run this again")
}

func (e *Erasure) addPeople(persons []person.Person, scope business.Scope) {
	e.People += len(persons)
	for i := range persons {
		if len(standingStops(&persons[i], scope)) > 0 {
			e.OptOuts++
		}
	}
}

func (d DB) loadAll(ctx context.Context, contacts []pipeline.Contact, eraseKeys []string) (people *People, persons []person.Person, err error) {
	if people, err = d.People(ctx, eraseKeys); err == nil {
		err = people.Each(ctx, contacts, func(who *person.Person) { persons = append(persons, *who) })
	}
	return people, persons, err
}

// deleteFound writes a receipt with no topic before it deletes, and the same one after.
// The first tells doctor that the rows were not lost. Each has aggregate count
// their hours again, and it repeats that while the second is missing.
func (d DB) deleteFound(ctx context.Context, found []foundRows, remove remover) error {
	if len(found) == 0 {
		return nil
	}
	var hours []time.Time
	for _, f := range found {
		hours = append(hours, f.hours...)
	}
	const into = "receipts (first_offset, touched)"
	receipt := [][]any{{rand.Int64(), hours}} // the offset only pairs the two
	if err := d.store.Write(ctx, into, receipt); err != nil {
		return err
	}
	for _, f := range found {
		if err := remove(ctx, f.table, f.fingerprint, f.fingerprints); err != nil {
			return err
		}
	}
	return d.store.Write(ctx, into, receipt)
}

// deleteAmong rewrites the parts that hold the rows, where DELETE FROM would only mask them.
func (d DB) deleteAmong(ctx context.Context, table, expression string, values []uint64) error {
	for some := range slices.Chunk(values, literalsPerDelete) {
		literals := make([]string, len(some))
		for i, value := range some {
			literals[i] = strconv.FormatUint(value, 10)
		}
		if err := d.store.Alter(ctx, table, "DELETE WHERE "+expression+" IN ("+strings.Join(literals, ",")+")"); err != nil {
			return fmt.Errorf("delete from %s: %w", table, err)
		}
	}
	return nil
}
