package peopledb

import (
	"context"
	"errors"
	"fmt"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/ingestdb"
	"capwatch/internal/domain/person"
	"capwatch/pipeline"
	"capwatch/pipeline/phone"
)

// SaveOptOutsAndExpireLinks saves the stops and resumes that rest on facts alone,
// and deletes the links older than keep that lead to no stop or resume. A TTL can
// do neither. Call it daily. A keep of zero deletes nothing.
func (d DB) SaveOptOutsAndExpireLinks(ctx context.Context, now time.Time, keep time.Duration) error {
	const saveOptOuts = `
INSERT INTO person_preferences (person, time, stop, account, source, stored)
SELECT named.person, refusal.time, true, refusal.account, '131050', refusal.stored
FROM (
	SELECT DISTINCT person, key FROM person_facts
	WHERE person != 0 AND key IN (SELECT key FROM person_facts WHERE person = 0 AND code = 131050)) AS named
JOIN (
	SELECT key, time, ` + factsAccount + ` AS account, time + delay AS stored FROM person_facts
	WHERE person = 0 AND code = 131050 AND kind IN (1, 16)) AS refusal ON named.key = refusal.key`
	if err := d.store.Conn.Exec(ctx, saveOptOuts); err != nil {
		return fmt.Errorf("save opt-outs: %w", err)
	}
	if keep == 0 {
		return nil
	}
	if err := d.saveDeliveries(ctx, now); err != nil {
		return fmt.Errorf("save the deliveries that lifted a stop: %w", err)
	}
	return store.Failed("expire the links between phones and user ids", d.expireLinks(ctx, now, now.Add(-keep)))
}

// labelWait is how long a late send record has to say that a delivery was not marketing.
const labelWait = 24 * time.Hour

// saveDeliveries keeps a lifted 131050 lifted once the message that did it has expired.
func (d DB) saveDeliveries(ctx context.Context, now time.Time) error {
	refused, err := d.Contacts(ctx, "SELECT DISTINCT person FROM person_preferences WHERE source = '"+person.SourceRefusal+"'", nil)
	if err != nil {
		return err
	}
	people := &People{db: d, withoutErased: true}
	if err := errors.Join(people.readOverview(ctx), people.readCategories(ctx)); err != nil {
		return err
	}
	var rows [][]any
	var history person.History
	err = people.Each(ctx, refused, func(who *person.Person) {
		who.History(person.AsOf{}, &history)
		for _, p := range history.Preferences {
			if p.Unsaved && now.Sub(p.Time) > labelWait {
				rows = append(rows, []any{who.Numbers[0], p.Time, p.Stop, p.Account, p.Source, now})
			}
		}
	})
	if err != nil {
		return err
	}
	return d.store.Write(ctx, "person_preferences (person, time, stop, account, source, stored)", rows)
}

func (d DB) expireLinks(ctx context.Context, now, before time.Time) error {
	const old = "seen < toDateTime({before:UInt32}, 'UTC')"
	values := store.Params{"before": store.Seconds(before)}
	var expired uint64
	if err := d.store.Conn.QueryRow(store.Bind(ctx, values), "SELECT count() FROM person_links WHERE "+old).Scan(&expired); err != nil || expired == 0 {
		return err
	}
	optedOut, err := d.Contacts(ctx, "SELECT DISTINCT person FROM person_preferences", nil)
	if err != nil {
		return err
	}
	persons, err := d.Identify(ctx, optedOut)
	if err != nil {
		return err
	}
	var numbers []uint64
	for _, who := range persons {
		numbers = append(numbers, who.Numbers...)
	}
	// Their links are written again before any is deleted, so a failure loses none.
	var renewed [][]any
	const theirs = "SELECT person, other, max(user_id), max(seen), min(stored), account FROM person_links WHERE person IN wanted GROUP BY person, other, account"
	err = d.store.EachAmong(ctx, theirs, numbers, func(scan store.Scanner) error {
		var person, other uint64
		var userID, account string
		var seen, stored time.Time
		err := scan(&person, &other, &userID, &seen, &stored, &account)
		renewed = append(renewed, []any{person, other, userID, seen, stored, account, now})
		return err
	})
	if err != nil {
		return err
	}
	if err := d.store.Write(ctx, "person_links (person, other, user_id, seen, stored, account, needed)", renewed); err != nil {
		return err
	}
	return d.store.Alter(ctx, "person_links", fmt.Sprintf("DELETE WHERE greatest(seen, needed) < toDateTime(%s, 'UTC')", store.Seconds(before)))
}

// RecordByHand stores a stop or a resume for all the scope's accounts, and returns how many people the contacts are.
func (d DB) RecordByHand(ctx context.Context, contacts []pipeline.Contact, stop bool, eraseKeys []string) (int, error) {
	people, persons, err := d.loadAll(ctx, contacts, eraseKeys)
	if err == nil {
		err = people.CheckBusiness(ctx)
	}
	if err != nil {
		return 0, err
	}
	accounts := []string{""}
	if !d.Scope().IsAll() {
		accounts = d.Scope().Accounts() // so that it goes with an account that moves
	}
	value := "resume"
	if stop {
		value = "stop"
	}
	var batch pipeline.Batch
	var history person.History
	for _, who := range persons {
		who.History(person.AsOf{}, &history)
		at := history.TimeToOverrule(stop, time.Now())
		for _, i := range who.Contacts {
			contact := contacts[i]
			contact.Person = phone.Person(contact.Phone, contact.UserID)
			for _, account := range accounts {
				batch.Preferences = append(batch.Preferences,
					pipeline.Preference{Sender: pipeline.Sender{Account: account}, Contact: contact, Time: at, Value: value, Source: person.SourceManual})
			}
		}
	}
	if err := ingestdb.New(d.store).Insert(ctx, &batch); err != nil {
		return 0, fmt.Errorf("record the %s: %w", value, err)
	}
	return len(persons), nil
}
