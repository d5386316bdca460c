package peopledb

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"capwatch/internal/adapter/store"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/person"
	"capwatch/pipeline"
)

type erasedStop struct {
	time    uint32
	account string
	forAll  bool // otherwise it holds in the account's business
}

func (s erasedStop) holdsIn(scope business.Scope) bool { return s.forAll || scope.Has(s.account) }

// belongsTo reports whether the stop matters to nobody outside the scope.
func (s erasedStop) belongsTo(scope business.Scope) bool {
	return scope.IsAll() || !s.forAll && scope.Has(s.account)
}

type erasedRow struct {
	keyedHash
	erasedStop
}

// erasedOptOuts is the table erased_opt_outs, with the keys to its hashes.
type erasedOptOuts struct {
	version  uint64 // what erasedVersion gave
	secrets  []string
	erasures map[keyedHash][]uint64
	rows     map[uint64][]erasedRow // by erasure
}

// erasedVersion changes whenever the table does.
const erasedVersion = "sum(erasure)"

// erasedAt returns the opt-outs of erased people, reading them again unless they are of this version.
func (p *People) erasedAt(ctx context.Context, version uint64) (*erasedOptOuts, error) {
	p.erasedMu.Lock()
	defer p.erasedMu.Unlock()
	if p.erased.version != version {
		erased, err := p.db.readErased(ctx, p.eraseKeys)
		if err != nil {
			return nil, err
		}
		p.erased = erased
	}
	return p.erased, nil
}

// readErased fails if a hash's key is not at hand, since that opt-out would be ignored.
func (d DB) readErased(ctx context.Context, given []string) (*erasedOptOuts, error) {
	e := &erasedOptOuts{erasures: map[keyedHash][]uint64{}, rows: map[uint64][]erasedRow{}}
	keyless := map[uint64]bool{}
	err := d.store.Each(ctx, "SELECT erasure, key_id, hash, toUInt32(time), account, for_all FROM erased_opt_outs", nil, func(scan store.Scanner) error {
		var erasure uint64
		var row erasedRow
		err := scan(&erasure, &row.keyID, &row.hash, &row.time, &row.account, &row.forAll)
		e.version += erasure
		e.erasures[row.keyedHash], e.rows[erasure] = append(e.erasures[row.keyedHash], erasure), append(e.rows[erasure], row)
		keyless[row.keyID] = true
		return err
	})
	if err != nil || len(keyless) == 0 {
		return e, err
	}
	stored, err := d.storedEraseKeys(ctx)
	if err != nil {
		return nil, err
	}
	for _, secret := range slices.Concat(given, stored) {
		id := newHasher(secret).keyID
		if keyless[id] {
			e.secrets = append(e.secrets, secret)
			delete(keyless, id)
		}
	}
	if len(keyless) > 0 {
		return nil, &pipeline.SettingError{Name: "CAPWATCH_ERASE_KEY",
			Problem: fmt.Sprintf("it lacks the key (key_id %d) of some erased people's opt-outs, so nobody can be cleared for marketing", slices.Min(slices.Collect(maps.Keys(keyless)))),
			Fix:     "add the key that `capwatch erase` ran with, after a comma; if it is lost, see docs/privacy.md"}
	}
	return e, nil
}

// finder returns a function, for one goroutine, that lists the erasures that hold any of some numbers and a stop for the scope.
func (e *erasedOptOuts) finder(scope business.Scope) func(numbers ...uint64) []uint64 {
	var hashers []*hasher
	for _, secret := range e.secrets {
		hashers = append(hashers, newHasher(secret))
	}
	return func(numbers ...uint64) (erasures []uint64) {
		for _, h := range hashers {
			for _, number := range numbers {
				erasures = append(erasures, e.erasures[h.of(number)]...)
			}
		}
		slices.Sort(erasures)
		return slices.DeleteFunc(slices.Compact(erasures), func(erasure uint64) bool {
			return !slices.ContainsFunc(e.rows[erasure], func(row erasedRow) bool { return row.holdsIn(scope) })
		})
	}
}

// addErased gives loaded persons the stops that were kept when they were erased.
func (p *People) addErased(ctx context.Context, persons []person.Person, version uint64) error {
	erased, err := p.erasedAt(ctx, version)
	if err != nil || len(erased.rows) == 0 {
		return err
	}
	find := erased.finder(p.db.Scope())
	var resumers map[uint64][]uint64
	for i := range persons {
		who := &persons[i]
		erasures := find(who.Numbers...)
		if len(erasures) == 0 {
			continue
		}
		if resumers == nil {
			if resumers, err = p.db.resumersByErasure(ctx, find); err != nil {
				return err
			}
		}
		for _, erasure := range erasures {
			if err := p.join(ctx, who, resumers[erasure]); err != nil {
				return err
			}
		}
		who.Facts = slices.Clip(who.Facts) // or appending would overwrite the next person's facts
		for _, erasure := range find(who.Numbers...) {
			for _, row := range erased.rows[erasure] {
				labels := who.Chunk.InternPreference(row.account, person.SourceErased, row.forAll)
				if stop := (person.Fact{Time: row.time, Stored: row.time, Kind: person.KindStop, Labels: labels}); !slices.Contains(who.Facts, stop) {
					who.Facts = append(who.Facts, stop)
				}
			}
		}
	}
	return nil
}

// resumersByErasure finds the erased people who have resumed since. Their links
// are gone, so only the hashes can tie a resume by user id to a phone.
func (d DB) resumersByErasure(ctx context.Context, find func(...uint64) []uint64) (map[uint64][]uint64, error) {
	resumers := map[uint64][]uint64{}
	query := "SELECT DISTINCT person FROM person_preferences WHERE NOT stop AND (account = '' OR " + d.InScope("account") + ")"
	err := d.store.Each(ctx, query, nil, store.EachValue(func(number uint64) {
		for _, erasure := range find(number) {
			resumers[erasure] = append(resumers[erasure], number)
		}
	}))
	return resumers, err
}

// join loads a person again with these numbers as theirs, unless they are already.
func (p *People) join(ctx context.Context, who *person.Person, numbers []uint64) error {
	var contacts []pipeline.Contact
	for _, number := range numbers {
		if !slices.Contains(who.Numbers, number) {
			contacts = append(contacts, pipeline.Contact{Person: number})
		}
	}
	if len(contacts) == 0 {
		return nil
	}
	others, err := p.db.Identify(ctx, contacts)
	if err != nil {
		return err
	}
	for _, other := range others {
		who.Numbers = append(who.Numbers, other.Numbers...)
	}
	alone := []person.Person{*who}
	_, err = p.loadStored(ctx, alone)
	*who = alone[0]
	return err
}
