package peopledb

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"capwatch/internal/adapter/store"
	"capwatch/internal/domain/mention"
	"capwatch/internal/domain/person"
	"capwatch/pipeline"
	"capwatch/pipeline/phone"
)

const linksTable = "person_links"

// personalTable says which rows of a table are a person's.
type personalTable struct {
	table string
	// fingerprint stands for a row in the DELETE. ClickHouse keeps that statement
	// in its logs and its list of mutations, so it must hold no phone.
	fingerprint string
	theirs      string // a condition on wanted, which holds their numbers and their messages' keys
	text        string // if set, only the rows whose free text mentions them are theirs
}

// personalTables is in the order of deletion: a row that is needed to find others goes after them.
func (d DB) personalTables() []personalTable {
	const preferencePrint = "sipHash64(person, time, account, stop)"
	inScope := d.InScope("account")
	own := "person IN wanted AND " + inScope
	return []personalTable{
		// What could not be read has no account, so a mention goes whichever business it came for.
		{table: "rejects", fingerprint: "sipHash64(topic, kafka_partition, kafka_offset, item, body_hash)", theirs: "true", text: "body"},
		{table: "account_events", fingerprint: "sipHash64(account, time, detail)", theirs: inScope, text: "detail"},
		// Stops go before the deliveries that lifted them, or after a crash they would stand again.
		{table: "person_preferences", fingerprint: preferencePrint, theirs: own + " AND stop"},
		{table: "person_facts", fingerprint: "sipHash64(person, key, time, kind, code)", theirs: "key IN wanted OR person IN wanted AND " +
			"if(kind = 32, (person, time) NOT IN (" + replies("NOT ("+inScope+")") + "), " + d.InScope(factsAccount) + ")"},
		// Of a group's message, only their own statuses go.
		{table: "folded", fingerprint: "sipHash64(key, member)", theirs: own + " OR member = '' AND key IN wanted"},
		{table: "facts", fingerprint: "sipHash64(key, member)", theirs: own + " OR member = '' AND key IN wanted"},
		{table: "inbound_messages", fingerprint: "sipHash64(person, time, previous_person, account)", theirs: own + " OR previous_person IN wanted AND " + inScope},
		{table: "preferences", fingerprint: "sipHash64(person, time, account, value)", theirs: own},
		{table: "person_preferences", fingerprint: preferencePrint, theirs: own + " AND NOT stop"},
		// A link may also have a row with no account, which left alone would come to hold for all.
		{table: linksTable, fingerprint: "sipHash64(person, other, account)", theirs: "(person IN wanted OR other IN wanted) AND (" + inScope +
			" OR account = '' AND (person, other) IN (SELECT person, other FROM person_links WHERE " + own + "))"},
	}
}

// foundRows are the rows of one table that are to go.
type foundRows struct {
	personalTable
	fingerprints []uint64
	rows         uint64
	hours        []time.Time // whose counts they are in
}

// search finds people's rows. It remembers their messages from one run to the
// next, since a late fact may name nobody.
type search struct {
	db      DB
	wanted  map[uint64]bool
	names   map[string]bool // their phones in each of WhatsApp's forms, and their user ids
	mention mention.Finder
}

func newSearch(db DB, contacts []pipeline.Contact) *search {
	q := &search{db: db, wanted: map[uint64]bool{}, names: map[string]bool{}}
	for _, contact := range contacts {
		q.addUserID(contact.UserID)
	}
	return q
}

func (q *search) addUserID(id string) {
	if id != "" {
		q.names[id] = true
		q.mention.AddID(id)
	}
}

// run returns the tables that hold something of theirs, in the order of deletion.
func (q *search) run(ctx context.Context, persons []person.Person) (found []foundRows, err error) {
	if err := q.learnNames(ctx, persons); err != nil {
		return nil, err
	}
	if err := q.learnMessages(ctx); err != nil {
		return nil, err
	}
	for _, table := range q.db.personalTables() {
		f := foundRows{personalTable: table}
		if table.text != "" {
			err = q.findMentions(ctx, &f)
		} else {
			err = q.findRows(ctx, &f)
		}
		if err != nil {
			return nil, err
		}
		if f.rows > 0 {
			found = append(found, f)
		}
	}
	return found, nil
}

func (q *search) learnNames(ctx context.Context, persons []person.Person) error {
	for _, who := range persons {
		for _, number := range who.Numbers {
			q.wanted[number] = true
			digits := strconv.FormatUint(number, 10)
			if phone.Person(digits, "") == number {
				q.mention.AddPhone(digits)
				for _, form := range mention.Forms(digits) {
					q.names[form] = true
				}
			}
		}
	}
	return q.each(ctx, "SELECT DISTINCT user_id FROM person_links WHERE person IN wanted", store.EachValue(q.addUserID))
}

func (q *search) learnMessages(ctx context.Context) error {
	var keys []uint64
	addKey := store.EachValue(func(key uint64) { keys = append(keys, key) })
	const named = `SELECT DISTINCT key FROM facts WHERE person IN wanted AND member = ''
UNION ALL SELECT DISTINCT key FROM person_facts WHERE person IN wanted AND key != 0`
	if err := q.each(ctx, named, addKey); err != nil {
		return err
	}
	// A wamid is base64 of two bytes, a length, and the recipient. No fact of the message need name them.
	const encoded = `WITH tryBase64Decode(substring(id, 7, intDiv(length(id) - 6, 4) * 4)) AS decoded
SELECT DISTINCT key FROM facts PREWHERE phone = '' AND member = ''
WHERE startsWith(id, 'wamid.') AND xxh3(substring(decoded, 4, reinterpretAsUInt8(substring(decoded, 3, 1)))) IN wanted`
	var names []uint64
	for name := range q.names {
		names = append(names, xxh3.HashString(name))
	}
	if err := q.db.store.EachAmong(ctx, encoded, names, addKey); err != nil {
		return err
	}
	if !q.db.Scope().IsAll() {
		anywhere := keys
		keys = nil
		// Some facts of a message may name no account.
		own := "SELECT key FROM facts PREWHERE key IN wanted GROUP BY key HAVING " + q.db.InScope("max(account)")
		if err := q.db.store.EachAmong(ctx, own, anywhere, addKey); err != nil {
			return err
		}
	}
	for _, key := range keys {
		q.wanted[key] = true
	}
	return q.each(ctx, "SELECT DISTINCT id FROM facts PREWHERE key IN wanted AND member = ''", store.EachValue(q.mention.AddID))
}

func (q *search) findRows(ctx context.Context, f *foundRows) error {
	hours := "emptyArrayDateTime()"
	if f.table == "facts" || f.table == "folded" {
		hours = "groupUniqArray(toStartOfHour(time))"
	}
	return q.each(ctx, "SELECT groupUniqArray("+f.fingerprint+"), count(), "+hours+" FROM "+f.table+" WHERE "+f.theirs, func(scan store.Scanner) error {
		return scan(&f.fingerprints, &f.rows, &f.hours)
	})
}

func (q *search) findMentions(ctx context.Context, f *foundRows) error {
	return q.db.store.Each(ctx, "SELECT "+f.fingerprint+", "+f.text+" FROM "+f.table+" WHERE "+f.theirs+" SETTINGS max_block_size = 256", nil, func(scan store.Scanner) error {
		var fingerprint uint64
		var text string
		err := scan(&fingerprint, &text)
		if q.mention.In(text) {
			f.fingerprints, f.rows = append(f.fingerprints, fingerprint), f.rows+1
		}
		return err
	})
}

func (q *search) each(ctx context.Context, query string, row func(store.Scanner) error) error {
	return q.db.store.EachAmong(ctx, query, slices.Collect(maps.Keys(q.wanted)), row)
}
