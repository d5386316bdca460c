package reportdb

import (
	"context"
	"fmt"
	"slices"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/commondb"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// Outcome is what became of one attempted message.
type Outcome struct {
	pipeline.Dimensions
	Person                          uint64
	Time                            time.Time
	Language, Billed                string
	Delivered, Read, Failed, Capped bool
}

// Outcomes passes use every attempted message of span, in no order. Number is left empty.
func (d DB) Outcomes(ctx context.Context, span aggregate.Span, use func(Outcome) error) error {
	const columns = `
SELECT person, time, account, template, language, category, billed_category, campaign, segment, journey, country, error_code,
	toBool(delivered), toBool(read), toBool(failed), toBool(failed AND error_code IN (SELECT error_code FROM watched_codes)) FROM `
	fields := func(o *Outcome) []any {
		return []any{&o.Person, &o.Time, &o.Account, &o.Template, &o.Language, &o.Category, &o.Billed, &o.Campaign, &o.Segment, &o.Journey,
			&o.Country, &o.Code, &o.Delivered, &o.Read, &o.Failed, &o.Capped}
	}
	before, settled, after, err := d.settledPart(ctx, span)
	if err == nil {
		query := columns + "folded FINAL WHERE present AND attempted AND " + commondb.InSpan("time") + " AND " + d.InScope("account")
		err = store.Stream(ctx, d.store, query, commondb.SpanParams(settled), fields, use)
	}
	for _, rest := range []aggregate.Span{before, after} {
		if err == nil {
			err = eachFolded(ctx, d, columns+fromFacts+" WHERE attempted AND "+d.foldedInScope(), rest, store.Params{}, fields, use)
		}
	}
	return store.Failed("read the messages", err)
}

// Reaction is a person writing to the business, or opting out of its marketing.
type Reaction struct {
	Account string
	Person  uint64
	Time    time.Time
	OptOut  bool
}

// Reactions passes use those of span, in no order and with repeats. A stop word is an opt-out only.
// A stop recorded by hand is none, since it is dated when someone got round to it.
func (d DB) Reactions(ctx context.Context, span aggregate.Span, use func(Reaction) error) error {
	query := fmt.Sprintf(`
SELECT account, person, time, false FROM inbound_messages
WHERE %[1]s AND person != 0 AND type NOT IN ('system', 'call')
	AND (account, person, time) NOT IN (SELECT account, person, time FROM preferences WHERE source = 'reply' AND value = 'stop' AND %[1]s)
UNION ALL
SELECT account, person, time, true FROM preferences WHERE %[1]s AND person != 0 AND value = 'stop' AND source != 'manual'`, commondb.InSpan("time")+" AND "+d.InScope("account"))
	fields := func(r *Reaction) []any { return []any{&r.Account, &r.Person, &r.Time, &r.OptOut} }
	return store.Failed("read replies and opt-outs", store.Stream(ctx, d.store, query, commondb.SpanParams(span), fields, use))
}

// Clicks counts the link clicks of span.
func (d DB) Clicks(ctx context.Context, span aggregate.Span) (clicks int64, err error) {
	query := "SELECT toInt64(count()) FROM link_clicks FINAL WHERE " + commondb.InSpan("time") + " AND " + d.InScope("account")
	err = d.store.Row(ctx, "the clicks", query, commondb.SpanParams(span), &clicks)
	return clicks, err
}

// SamePerson maps the numbers of one person to the least of them. To stay small it
// leaves out the usual person, who has one phone and is never named without it.
// more are the people who are named outside the database.
func (d DB) SamePerson(ctx context.Context, span aggregate.Span, more []pipeline.Contact) (map[uint64]uint64, error) {
	// Two phones are linked directly, or else through a user id that has several links.
	query := `
WITH bitShiftLeft(toUInt64(1), 63) AS first_user_id
SELECT DISTINCT person FROM (
	SELECT person FROM person_links WHERE person < first_user_id AND other < first_user_id
	UNION ALL SELECT person FROM person_links WHERE person >= first_user_id AND person != other GROUP BY person HAVING min(other) != max(other)
	UNION ALL SELECT person FROM person_facts WHERE person >= first_user_id
	UNION ALL SELECT person FROM person_preferences WHERE person >= first_user_id
	UNION ALL SELECT person FROM facts WHERE person >= first_user_id AND ` + commondb.InSpan("time") + `)
SETTINGS optimize_aggregation_in_order = 1`
	contacts, err := d.Contacts(ctx, query, commondb.SpanParams(span))
	if err != nil {
		return nil, err
	}
	persons, err := d.Identify(ctx, append(contacts, more...))
	same := map[uint64]uint64{}
	for _, who := range persons {
		least := slices.Min(who.Numbers)
		for _, number := range who.Numbers {
			same[number] = least
		}
	}
	return same, store.Failed("follow the links between phones and user ids", err)
}

// TemplateUse is the messages of one template while it had one category.
type TemplateUse struct {
	Account, Template, Category        string
	Attempted, Capped, BilledMarketing int64
}

// TemplateUses sums span's messages by template.
func (d DB) TemplateUses(ctx context.Context, span aggregate.Span) ([]TemplateUse, error) {
	query := `
SELECT account, template, category, toInt64(sum(attempted)), toInt64(sum(capped)), toInt64(sum(billed_marketing))
FROM counts_between(from = {from:UInt32}, to = {to:UInt32}) WHERE ` + d.InScope("account") + ` GROUP BY account, template, category`
	return store.Collect(ctx, d.store, "the templates' counts", query, commondb.SpanParams(span), func(u *TemplateUse) []any {
		return []any{&u.Account, &u.Template, &u.Category, &u.Attempted, &u.Capped, &u.BilledMarketing}
	})
}

// CategoryHistory returns all that Meta said of templates' categories before a time, oldest first.
func (d DB) CategoryHistory(ctx context.Context, before time.Time) ([]pipeline.TemplateEvent, error) {
	query := `
SELECT account, template, language, time, change, value, previous, detail FROM template_events FINAL
WHERE change IN ('category', 'category_notice', 'listed') AND template != '' AND time < toDateTime({to:UInt32}, 'UTC') AND ` + d.InScope("account") + `
ORDER BY time, change = 'category', value`
	return store.Collect(ctx, d.store, "the templates' history", query, store.Params{"to": store.Seconds(before)}, func(e *pipeline.TemplateEvent) []any {
		return []any{&e.Account, &e.Template, &e.Language, &e.Time, (*string)(&e.Change), &e.Value, &e.Previous, &e.Detail}
	})
}
