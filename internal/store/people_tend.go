package store

import (
	"context"
	"fmt"
	"time"

	"capwatch/pipeline"
)

// TendPeople does what a TTL cannot. It saves the opt-outs that only facts tie
// to a person, and deletes the links older than keep that lead to no stop or
// resume. Call it daily. A keep of zero deletes nothing.
func (s *Store) TendPeople(ctx context.Context, now time.Time, keep time.Duration) error {
	const saveOptOuts = `
INSERT INTO person_preferences (person, time, stop, account, source, stored)
SELECT named.person, refusal.time, true, refusal.account, '131050', refusal.stored
FROM (
	SELECT DISTINCT person, key FROM person_facts
	WHERE person != 0 AND key IN (SELECT key FROM person_facts WHERE person = 0 AND code = 131050)) AS named
JOIN (
	SELECT key, time, splitByChar('\0', toString(labels))[1] AS account, time + delay AS stored FROM person_facts
	WHERE person = 0 AND code = 131050 AND kind IN (1, 16)) AS refusal ON named.key = refusal.key`
	if err := s.conn.Exec(ctx, saveOptOuts); err != nil {
		return fmt.Errorf("save opt-outs: %w", err)
	}
	if keep == 0 {
		return nil
	}
	if err := s.expireLinks(ctx, now, now.Add(-keep)); err != nil {
		return fmt.Errorf("expire the links between phones and user ids: %w", err)
	}
	return nil
}

func (s *Store) expireLinks(ctx context.Context, now, before time.Time) error {
	const old = "seen < toDateTime({before:UInt32}, 'UTC')"
	values := params{"before": seconds(before)}
	var expired uint64
	if err := s.conn.QueryRow(bind(ctx, values), "SELECT count() FROM person_links WHERE "+old).Scan(&expired); err != nil || expired == 0 {
		return err
	}
	var optedOut []pipeline.Contact
	err := s.each(ctx, "SELECT DISTINCT person FROM person_preferences", nil, func(scan scanner) error {
		optedOut = append(optedOut, pipeline.Contact{})
		return scan(&optedOut[len(optedOut)-1].Person)
	})
	if err != nil {
		return err
	}
	persons, err := s.identify(ctx, optedOut)
	if err != nil {
		return err
	}
	var numbers []uint64
	for _, person := range persons {
		numbers = append(numbers, person.Numbers...)
	}
	// Their links are written again before any is deleted, so a failure loses none.
	var renewed [][]any
	const theirs = "SELECT person, other, max(user_id), max(seen), min(stored) FROM person_links WHERE person IN wanted GROUP BY person, other"
	err = s.eachAmong(ctx, theirs, numbers, func(scan scanner) error {
		var person, other uint64
		var userID string
		var seen, stored time.Time
		err := scan(&person, &other, &userID, &seen, &stored)
		renewed = append(renewed, []any{person, other, userID, seen, stored, now})
		return err
	})
	if err != nil {
		return err
	}
	if err := s.write(ctx, "person_links (person, other, user_id, seen, stored, needed)", renewed); err != nil {
		return err
	}
	return s.alter(ctx, "person_links", fmt.Sprintf("DELETE WHERE greatest(seen, needed) < toDateTime(%s, 'UTC')", seconds(before)))
}
