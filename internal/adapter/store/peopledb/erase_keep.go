package peopledb

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"slices"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/person"
)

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

func (d DB) storedEraseKeys(ctx context.Context) ([]string, error) {
	return store.Collect(ctx, d.store, "the erase keys", "SELECT secret FROM erase_keys ORDER BY secret", nil, store.Column[string])
}

// currentEraseKey is the first key given, or else the database's own, made on first use.
func (p *People) currentEraseKey(ctx context.Context) (string, error) {
	if len(p.eraseKeys) > 0 {
		return p.eraseKeys[0], nil
	}
	stored, err := p.db.storedEraseKeys(ctx)
	if err == nil && len(stored) == 0 {
		stored = []string{rand.Text() + rand.Text()}
		err = p.db.store.Write(ctx, "erase_keys (secret)", [][]any{{stored[0]}})
	}
	if err != nil {
		return "", err
	}
	return stored[0], nil
}

// standingStops returns the stops that hold for a person now, of those that an erasure in scope removes.
func standingStops(who *person.Person, scope business.Scope) (stops []erasedStop) {
	var history person.History
	who.History(person.AsOf{}, &history)
	for _, p := range history.StandingStops() {
		if stop := (erasedStop{person.UnixSeconds(p.Time), p.Account, p.ForAll}); stop.belongsTo(scope) {
			stops = append(stops, stop)
		}
	}
	return stops
}

// keepOptOuts makes erased_opt_outs hold the standing stops of these persons, and
// nothing else of them. New rows come first, so that a crash loses no stop.
func (p *People) keepOptOuts(ctx context.Context, persons []person.Person) error {
	var current *hasher
	var fresh [][]any
	var outdated []uint64
	scope := p.db.Scope()
	find := p.erased.finder(scope)
	for i := range persons {
		stops := standingStops(&persons[i], scope)
		// An earlier erasure stays as it is if another business needs any of it.
		earlier := slices.DeleteFunc(find(persons[i].Numbers...), func(erasure uint64) bool {
			return slices.ContainsFunc(p.erased.rows[erasure], func(row erasedRow) bool { return !row.belongsTo(scope) })
		})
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
			fresh = append(fresh, []any{binary.BigEndian.Uint64(random[:]), row.keyID, row.hash, time.Unix(int64(row.time), 0), row.account, row.forAll})
		}
		outdated = append(outdated, earlier...)
	}
	if err := p.db.store.Write(ctx, "erased_opt_outs (erasure, key_id, hash, time, account, for_all)", fresh); err != nil {
		return err
	}
	return p.db.deleteAmong(ctx, "erased_opt_outs", "erasure", outdated)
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
