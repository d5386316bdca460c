package peopledb

import (
	"context"
	"slices"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/commondb"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// neighbours is how many people in a row a sample takes. They are stored together, and so cost about as much to read as one.
const neighbours = 16

// Sample returns those whom the business messaged in a span: all, or between half of most and most, evenly spread.
// It depends on nothing outside the span or the business.
func (p *People) Sample(ctx context.Context, span aggregate.Span, most int) ([]pipeline.Contact, error) {
	query := "SELECT DISTINCT person FROM person_facts WHERE person != 0 AND kind != 32 AND " + commondb.InSpan("time") +
		" AND " + p.db.InScope(factsAccount) + " ORDER BY person"
	var runs [][]pipeline.Contact
	var person uint64
	into, seen, stride := []any{&person}, 0, 1
	err := p.db.store.Each(ctx, query, commondb.SpanParams(span), func(scan store.Scanner) error {
		run, starts := seen/neighbours, seen%neighbours == 0
		seen++
		if starts && run%stride == 0 && len(runs) >= most/neighbours {
			for i := 0; 2*i < len(runs); i++ {
				runs[i] = runs[2*i]
			}
			runs, stride = runs[:(len(runs)+1)/2], 2*stride
		}
		if run%stride != 0 {
			return nil
		}
		if starts {
			runs = append(runs, nil)
		}
		err := scan(into...)
		runs[len(runs)-1] = append(runs[len(runs)-1], pipeline.Contact{Person: person})
		return err
	})
	return slices.Concat(runs...), store.Failed("choose people to learn from", err)
}

// LastSent returns when the business last sent anything before a time, or 1970.
func (p *People) LastSent(ctx context.Context, before time.Time) (last time.Time, err error) {
	query := "SELECT max(time) FROM person_facts WHERE kind IN (2, 4, 16) AND time < toDateTime({to:UInt32}, 'UTC') AND " + p.db.InScope(factsAccount)
	err = p.db.store.Row(ctx, "when it last sent", query, store.Params{"to": store.Seconds(before)}, &last)
	return last, err
}
