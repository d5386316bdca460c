package console

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"time"

	"capwatch/internal/domain/caveat"
	"capwatch/internal/feature/report"
	"capwatch/internal/feature/scorecard"
	"capwatch/pipeline/aggregate"
)

// period reads the first and the last day. By default they are the last week that has messages.
func (v *visit) period() (span aggregate.Span, err error) {
	query, now := v.r.URL.Query(), time.Now().Truncate(time.Second)
	from, fromErr := time.ParseInLocation(time.DateOnly, query.Get("from"), v.Scope.Zone())
	last, lastErr := time.ParseInLocation(time.DateOnly, query.Get("to"), v.Scope.Zone())
	span = aggregate.Span{From: from, To: last.AddDate(0, 0, 1)}
	if query.Get("to") == "" {
		traffic, err := v.Reports.Traffic(v.ctx)
		if span.To, lastErr = now, nil; err != nil {
			return span, err
		}
		if traffic.Days > 0 && query.Get("from") == "" {
			span.To = traffic.To
		}
	}
	if span.To.After(now) { // a period that is part empty would look like a fall
		span.To = now
	}
	if query.Get("from") == "" {
		span.From, fromErr = span.To.Add(-7*day), nil
	}
	if cmp.Or(fromErr, lastErr) != nil || !span.From.Before(span.To) {
		return span, problem{http.StatusBadRequest, "Give two dates, of which the first is neither after the last nor in the future."}
	}
	return span, nil
}

// card is the week's scorecard, or a campaign's.
func (c *Console) card(v *visit) error {
	span, err := v.period()
	if err != nil {
		return err
	}
	options := scorecard.Options{Period: span, Zone: v.Scope.Zone(), Campaign: v.r.URL.Query().Get("name")}
	title, db := cmp.Or(options.Campaign, "The week"), v.Reports
	key := fmt.Sprintf("card %q %q %q %d", v.Scope.Business, v.Scope.Account, v.r.URL.RawQuery, span.To.Truncate(day).Unix())
	return await(v, title, taskOptions{key: key, keep: 10 * time.Second}, func(ctx context.Context, t *task) (template.HTML, error) {
		counted, err := report.Of(ctx, db, report.Scope{Span: span, Campaign: options.Campaign})
		if err != nil {
			return "", err
		}
		t.progress.Store(&progress{text: "Reading what each person had before, to say why.", known: newFirstCounts(counted)})
		for _, found := range counted.Caveats {
			if found.Kind != caveat.FailuresWithoutCode { // the card has its own, of marketing alone
				options.Caveats = append(options.Caveats, found)
			}
		}
		card, err := scorecard.Read(ctx, db, options)
		if err != nil {
			return "", err
		}
		return card.Body()
	}, func(body template.HTML, err error) error {
		page := map[string]any{"Name": options.Campaign, "From": span.From, "To": span.To.Add(-time.Second), "Body": body}
		if missing, ok := errors.AsType[*report.NoCampaign](err); ok {
			page["Missing"] = missing
			return v.showWith(http.StatusNotFound, "card", title, page)
		}
		if err != nil {
			return err
		}
		return v.show("card", title, page)
	})
}

// firstCounts is what the windows say at once. The scorecard must read every message, which takes far longer.
type firstCounts struct {
	*report.Report
	Unread int64
	Last   time.Time
	Worst  map[string][]report.Row // by dimension
}

func newFirstCounts(counted *report.Report) *firstCounts {
	first := &firstCounts{counted, counted.Caveats.Count(caveat.FailuresWithoutCode), counted.To.Add(-time.Second), map[string][]report.Row{}}
	for _, dimension := range []string{"campaign", "country", "segment", "template"} {
		if rows := counted.Worst(dimension); len(rows) > 1 {
			first.Worst[dimension] = rows
		}
	}
	return first
}

// failures is made whole before any is sent, since half a list would pass for a list.
func (c *Console) failures(v *visit) error {
	span, err := v.period()
	if err != nil {
		return err
	}
	var list bytes.Buffer
	name := v.r.URL.Query().Get("name")
	if name == "" {
		return problem{http.StatusBadRequest, "Name a campaign."}
	}
	err = report.WriteFailures(v.ctx, v.Reports, span, name, "csv", &list)
	if _, missing := errors.AsType[*report.NoCampaign](err); missing || errors.Is(err, report.ErrFailuresExpired) {
		return problem{http.StatusNotFound, err.Error()}
	}
	if err != nil {
		return err
	}
	return v.download("failures.csv", &list)
}

func (v *visit) download(name string, file *bytes.Buffer) error {
	v.w.Header().Set("Content-Type", "application/octet-stream")
	v.w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
	_, _ = file.WriteTo(v.w) // the visitor has gone
	return nil
}
