package peopledb

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/domain/person"
	"capwatch/pipeline"
)

// Candidates says who might be held back, besides all who ever opted out.
type Candidates struct {
	CappedSince   time.Time
	FailedSince   time.Time // for not being on WhatsApp, or for Meta's holdout
	MessagedSince time.Time // zero for nobody
	NorthAmerica  bool      // everyone with a +1 number or a US user id
}

// Candidates lists people by their Person alone. One human being may be there twice,
// and so may another business's, if some row of theirs names no account.
func (p *People) Candidates(ctx context.Context, who Candidates) ([]pipeline.Contact, error) {
	const matches = `(code = 131050 OR code IN (SELECT error_code FROM watched_codes) AND time >= toDateTime({capped:UInt32}, 'UTC')
	OR code IN (131026, 130472) AND time >= toDateTime({failed:UInt32}, 'UTC') OR time >= toDateTime({messaged:UInt32}, 'UTC'))`
	mayBeOwn := func(account string) string { return "(" + account + " = '' OR " + p.db.InScope(account) + ")" }
	query := `
SELECT DISTINCT person FROM (
	SELECT person FROM person_preferences WHERE stop AND ` + mayBeOwn("account") + `
	UNION ALL SELECT person FROM person_links WHERE {america:Bool} AND startsWith(user_id, 'US.') AND ` + mayBeOwn("account") + `
	UNION ALL SELECT person FROM person_facts WHERE person != 0 AND ` + mayBeOwn(factsAccount) + ` AND (` + matches + `
		OR {america:Bool} AND person BETWEEN 10000000000 AND 19999999999
		OR key IN (SELECT key FROM person_facts WHERE person = 0 AND ` + matches + `)))`
	if who.MessagedSince.IsZero() {
		who.MessagedSince = time.Unix(math.MaxUint32, 0)
	}
	values := store.Params{"failed": store.Seconds(who.FailedSince),
		"capped": store.Seconds(who.CappedSince), "messaged": store.Seconds(who.MessagedSince), "america": strconv.FormatBool(who.NorthAmerica)}
	return p.db.Contacts(ctx, query, values)
}

// Alias describes one of a person's numbers.
type Alias struct {
	UserID string    // empty for a phone
	Seen   time.Time // the newest event that linked it
	Linked time.Time // when its newest link was first stored
}

// Aliases describes those of these numbers that are linked or are user ids.
func (p *People) Aliases(ctx context.Context, numbers []uint64) (map[uint64]Alias, error) {
	query := `
SELECT person, max(text), toUInt32(max(last)), toUInt32(max(first)) FROM (
	WITH account = '' OR ` + p.db.InScope("account") + ` AS own
	SELECT person, max(user_id) AS text, maxIf(seen, own) AS last, minIf(stored, own) AS first FROM person_links WHERE person IN wanted
	GROUP BY person, other HAVING ` + p.db.LinkHolds() + `)
GROUP BY person`
	aliases := map[uint64]Alias{}
	err := p.db.store.Lookup(ctx, query, numbers, func(scan store.Scanner) error {
		var number uint64
		var userID string
		var seen, linked uint32
		err := scan(&number, &userID, &seen, &linked)
		aliases[number] = Alias{userID, time.Unix(int64(seen), 0).UTC(), time.Unix(int64(linked), 0).UTC()}
		return err
	})
	return aliases, store.Failed("read user ids", err)
}

// Message returns the message with this id, or nil.
func (p *People) Message(ctx context.Context, id string) (*person.MessageDetail, error) {
	// In hex, since the server reads escapes in a parameter.
	const where = "key_check = toUInt32(cityHash64(unhex({id:String}))) AND id = unhex({id:String})"
	found, err := p.details(ctx, where, store.Params{"id": fmt.Sprintf("%x", id)})
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// Details returns some of a person's messages in full, oldest first.
func (p *People) Details(ctx context.Context, who *person.Person, keys []uint64) ([]person.MessageDetail, error) {
	var wanted, slots []string
	for _, fact := range who.FactsOf(keys) {
		wanted = append(wanted, strconv.FormatUint(fact.Key, 10))
		slots = append(slots, strconv.FormatUint(uint64(fact.Time/600*600), 10))
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	list := func(numbers []string) string {
		slices.Sort(numbers)
		return "[" + strings.Join(slices.Compact(numbers), ",") + "]"
	}
	const where = "toStartOfTenMinutes(time) IN (SELECT toDateTime(arrayJoin({slots:Array(UInt32)}), 'UTC')) AND key IN {keys:Array(UInt64)}"
	return p.details(ctx, where, store.Params{"slots": list(slots), "keys": list(wanted)})
}

func (p *People) details(ctx context.Context, where string, values store.Params) ([]person.MessageDetail, error) {
	const query = `SELECT key, toUInt32(time), kind, code, status, id, member, number, phone, user_id, campaign, segment, listed_segment,
	account, template, language, category, billed, listed_category, listed_language FROM facts WHERE `
	facts, err := store.Collect(ctx, p.db.store, "a message's facts", query+where, values, func(f *person.FullFact) []any {
		l := &f.Labels
		return []any{&f.Key, &f.Time, (*uint8)(&f.Kind), &f.Code, &f.Status, &f.ID, &f.Member, &f.Number, &f.Phone, &f.UserID, &f.Campaign, &l.Segment, &l.ListedSegment,
			&l.Account, &l.Template, &l.Language, &l.Category, &l.Billed, &l.ListedCategory, &l.ListedLanguage}
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(p.rules.Details(facts), func(d person.MessageDetail) bool { return !p.db.Scope().Has(d.Account) }), nil
}
