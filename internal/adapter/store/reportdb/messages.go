package reportdb

import (
	"context"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/commondb"
	"capwatch/internal/format/chunks"
	"capwatch/pipeline/aggregate"
)

// fromFacts is the messages of the span in the parameters from and to.
const fromFacts = "fold_messages(from = {from:UInt32}, to = {to:UInt32}, since = 0, until = 4294967295)"

// foldedInScope is the condition on fromFacts. Its filter on key spares folding other clients' messages.
func (d DB) foldedInScope() string {
	if d.Scope().IsAll() {
		return "true"
	}
	inScope := d.InScope("account")
	// A message is dated by one of its statuses, and those name the account.
	return inScope + " AND key GLOBAL IN (SELECT key FROM facts WHERE " + commondb.InSpan("time") + " AND " + inScope + ")"
}

// settledPart returns the part of span whose messages aggregate has folded, and the parts before
// and after it. A late read may be missing there, as in the windows, but for no more than an hour.
func (d DB) settledPart(ctx context.Context, span aggregate.Span) (before, settled, after aggregate.Span, err error) {
	const query = `
SELECT assumeNotNull((SELECT if(count() = 0, toDateTime(4294967295), max(folded_from)) FROM settle_runs)),
	multiIf(count() = 0, toDateTime(4294967295), min(time) < now() - 3600, toDateTime(0), min(arrayMin(touched)))
FROM receipts WHERE time > (SELECT min(through) FROM settle_runs) AND notEmpty(touched)`
	err = d.store.Row(ctx, "how far aggregate has got", query, nil, &settled.From, &settled.To)
	if settled = commondb.Overlap(settled, span); !settled.From.Before(settled.To) {
		settled = aggregate.Span{From: span.From, To: span.From}
	}
	return aggregate.Span{From: span.From, To: settled.From}, settled, aggregate.Span{From: settled.To, To: span.To}, err
}

// eachFolded runs a query of fromFacts over span, one stretch of time after another.
func eachFolded[T any](ctx context.Context, d DB, query string, span aggregate.Span, values store.Params, fields func(*T) []any, use func(T) error) error {
	if !span.From.Before(span.To) {
		return nil
	}
	volumes, err := d.Volumes(ctx, aggregate.Span{From: span.From.Truncate(time.Minute), To: span.To})
	if err != nil {
		return err
	}
	for _, stretch := range chunks.Cut(span, volumes, chunks.MostFacts) {
		values["from"], values["to"] = store.Seconds(stretch.From), store.Seconds(stretch.To)
		if err := store.Stream(ctx, d.store, query, values, fields, use); err != nil {
			return err
		}
	}
	return nil
}
