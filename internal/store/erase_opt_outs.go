package store

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"maps"
	"slices"
	"time"

	"capwatch/pipeline"
	"capwatch/pipeline/suppress"
)

// SourceErased is the source of a stop that was kept when its person was erased.
const SourceErased = "erased"

// keyedHash is a phone or a user id, hashed under one key.
type keyedHash struct{ keyID, hash uint64 }

// hasher serves one goroutine.
type hasher struct {
	keyID  uint64
	mac    hash.Hash
	buffer [sha256.Size]byte
}

func newHasher(secret string) *hasher {
	h := &hasher{mac: hmac.New(sha256.New, []byte(secret))}
	h.keyID = h.of(0).hash // no person is 0
	return h
}

// of hashes a number as phone.Person makes it. The result is stored: it must never change.
func (h *hasher) of(number uint64) keyedHash {
	h.mac.Reset()
	h.mac.Write(binary.BigEndian.AppendUint64(h.buffer[:0], number))
	return keyedHash{h.keyID, binary.BigEndian.Uint64(h.mac.Sum(h.buffer[:0]))}
}

type erasedStop struct {
	time    uint32
	account string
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
		erased, err := p.store.readErased(ctx, p.eraseKeys)
		if err != nil {
			return nil, err
		}
		p.erased = erased
	}
	return p.erased, nil
}

// readErased fails if a hash's key is not at hand, since that opt-out would be ignored.
func (s *Store) readErased(ctx context.Context, given []string) (*erasedOptOuts, error) {
	e := &erasedOptOuts{erasures: map[keyedHash][]uint64{}, rows: map[uint64][]erasedRow{}}
	keyless := map[uint64]bool{}
	err := s.each(ctx, "SELECT erasure, key_id, hash, toUInt32(time), account FROM erased_opt_outs", nil, func(scan scanner) error {
		var erasure uint64
		var row erasedRow
		err := scan(&erasure, &row.keyID, &row.hash, &row.time, &row.account)
		e.version += erasure
		e.erasures[row.keyedHash], e.rows[erasure] = append(e.erasures[row.keyedHash], erasure), append(e.rows[erasure], row)
		keyless[row.keyID] = true
		return err
	})
	if err != nil || len(keyless) == 0 {
		return e, err
	}
	stored, err := s.storedEraseKeys(ctx)
	if err != nil {
		return nil, err
	}
	for _, secret := range slices.Concat(given, stored) {
		if id := newHasher(secret).keyID; keyless[id] {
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

func (s *Store) storedEraseKeys(ctx context.Context) (secrets []string, err error) {
	err = s.each(ctx, "SELECT secret FROM erase_keys ORDER BY secret", nil, func(scan scanner) error {
		secrets = append(secrets, "")
		return scan(&secrets[len(secrets)-1])
	})
	return secrets, err
}

// finder returns a function, for one goroutine, that lists the erasures that hold any of some numbers.
func (e *erasedOptOuts) finder() func(numbers ...uint64) []uint64 {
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
		return slices.Compact(erasures)
	}
}

// addErased gives loaded persons the stops that were kept when they were erased.
func (p *People) addErased(ctx context.Context, persons []Person, version uint64) error {
	erased, err := p.erasedAt(ctx, version)
	if err != nil || len(erased.rows) == 0 {
		return err
	}
	find := erased.finder()
	var resumers map[uint64][]uint64
	for i := range persons {
		person := &persons[i]
		erasures := find(person.Numbers...)
		if len(erasures) == 0 {
			continue
		}
		if resumers == nil {
			if resumers, err = p.store.resumersByErasure(ctx, find); err != nil {
				return err
			}
		}
		for _, erasure := range erasures {
			if err := p.join(ctx, person, resumers[erasure]); err != nil {
				return err
			}
		}
		person.facts = slices.Clip(person.facts) // the next person's follow
		for _, erasure := range find(person.Numbers...) {
			for _, row := range erased.rows[erasure] {
				labels := person.chunk.intern(row.account + "\x00" + SourceErased)
				if stop := (thinFact{time: row.time, stored: row.time, kind: kindStop, labels: labels}); !slices.Contains(person.facts, stop) {
					person.facts = append(person.facts, stop)
				}
			}
		}
	}
	return nil
}

// resumersByErasure finds the erased people who have resumed since. Their links
// are gone, so only the hashes can tie a resume by user id to a phone.
func (s *Store) resumersByErasure(ctx context.Context, find func(...uint64) []uint64) (map[uint64][]uint64, error) {
	resumers := map[uint64][]uint64{}
	err := s.each(ctx, "SELECT DISTINCT person FROM person_preferences WHERE NOT stop", nil, func(scan scanner) error {
		var number uint64
		err := scan(&number)
		for _, erasure := range find(number) {
			resumers[erasure] = append(resumers[erasure], number)
		}
		return err
	})
	return resumers, err
}

// join loads a person again with these numbers as theirs, unless they are already.
func (p *People) join(ctx context.Context, person *Person, numbers []uint64) error {
	var contacts []pipeline.Contact
	for _, number := range numbers {
		if !slices.Contains(person.Numbers, number) {
			contacts = append(contacts, pipeline.Contact{Person: number})
		}
	}
	if len(contacts) == 0 {
		return nil
	}
	others, err := p.store.identify(ctx, contacts)
	if err != nil {
		return err
	}
	for _, other := range others {
		person.Numbers = append(person.Numbers, other.Numbers...)
	}
	alone := []Person{*person}
	_, err = p.loadStored(ctx, alone)
	*person = alone[0]
	return err
}

// standingStops returns the stops that hold for a person now.
func standingStops(person *Person) (stops []erasedStop) {
	var history History
	person.History(Knowledge{}, &history)
	for _, stop := range suppress.StandingStops(history.PreferenceEvents(nil)) {
		stops = append(stops, erasedStop{unixSeconds(stop.Time), stop.Account})
	}
	return stops
}

// keepOptOuts makes erased_opt_outs hold the standing stops of these persons, and
// nothing else of them. New rows come first, so that a crash loses no stop.
func (p *People) keepOptOuts(ctx context.Context, persons []Person) error {
	var current *hasher
	var fresh [][]any
	var outdated []uint64
	find := p.erased.finder()
	for i := range persons {
		earlier, stops := find(persons[i].Numbers...), standingStops(&persons[i])
		if len(stops) > 0 && current == nil {
			secret, err := p.currentEraseKey(ctx)
			if err != nil {
				return err
			}
			current = newHasher(secret)
		}
		rows := p.erased.rowsFor(persons[i].Numbers, earlier, stops, current)
		if len(earlier) == 1 && len(rows) == len(p.erased.rows[earlier[0]]) &&
			!slices.ContainsFunc(rows, func(row erasedRow) bool { return !slices.Contains(p.erased.rows[earlier[0]], row) }) {
			continue
		}
		var random [8]byte
		_, _ = rand.Read(random[:]) // it cannot fail
		for _, row := range rows {
			fresh = append(fresh, []any{binary.BigEndian.Uint64(random[:]), row.keyID, row.hash, time.Unix(int64(row.time), 0), row.account})
		}
		outdated = append(outdated, earlier...)
	}
	if err := p.store.write(ctx, "erased_opt_outs (erasure, key_id, hash, time, account)", fresh); err != nil {
		return err
	}
	return p.store.deleteAmong(ctx, "erased_opt_outs", "erasure", outdated)
}

// rowsFor puts each stop under the hash of each number, and under those hashes of
// earlier erasures whose numbers are no longer known.
func (e *erasedOptOuts) rowsFor(numbers, earlier []uint64, stops []erasedStop, current *hasher) (rows []erasedRow) {
	if len(stops) == 0 {
		return nil
	}
	hashes := map[keyedHash]bool{}
	for _, erasure := range earlier {
		for _, row := range e.rows[erasure] {
			hashes[row.keyedHash] = true
		}
	}
	for _, number := range numbers {
		for _, secret := range e.secrets {
			delete(hashes, newHasher(secret).of(number))
		}
		hashes[current.of(number)] = true
	}
	for hash := range hashes {
		for _, stop := range stops {
			rows = append(rows, erasedRow{hash, stop})
		}
	}
	return rows
}

// currentEraseKey is the first key given, or else the database's own, made on first use.
func (p *People) currentEraseKey(ctx context.Context) (string, error) {
	if len(p.eraseKeys) > 0 {
		return p.eraseKeys[0], nil
	}
	stored, err := p.store.storedEraseKeys(ctx)
	if err == nil && len(stored) == 0 {
		stored = []string{rand.Text() + rand.Text()}
		err = p.store.write(ctx, "erase_keys (secret)", [][]any{{stored[0]}})
	}
	if err != nil {
		return "", err
	}
	return stored[0], nil
}
