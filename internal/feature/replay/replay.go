// Package replay reports on a throwaway database that files have filled: what was read, and what would have paged.
package replay

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/domain/platform"
	"capwatch/internal/feature/alerting"
	"capwatch/internal/feature/audience"
	"capwatch/internal/feature/importer"
	"capwatch/internal/feature/report"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
	"capwatch/pipeline/detect"
	"capwatch/pipeline/suppress"
)

// refusedReason names what was left out before it reached a topic.
const refusedReason = "could not be read from the file"

// Report judges a whole database, and builds the report of a scope.
func Report(ctx context.Context, conn *store.Store, scope business.Scope, read importer.Tally, detector detect.Config) (*report.Report, error) {
	db := reportdb.New(conn).In(scope)
	current, err := alerting.Replay(ctx, aggregatedb.New(conn), detector, scope.Directory)
	if err != nil {
		return nil, err
	}
	traffic, err := db.Traffic(ctx)
	if err != nil {
		return nil, err
	}
	// An alert about the last windows fires a little after them.
	r, err := report.Count(ctx, db, aggregate.Span{From: traffic.From, To: traffic.To.Add(24 * time.Hour)}, "")
	if err != nil {
		return nil, err
	}
	r.To = traffic.To.UTC()
	r.Input, err = inputOf(ctx, db, read)
	if err != nil {
		return nil, err
	}
	caveats, err := Caveats(ctx, db, read)
	if err != nil {
		return nil, err
	}
	r.Caveats = append(r.Caveats, caveats...)
	r.Backtest = []report.Backtest{}
	for _, sensitivity := range detect.Sensitivities() {
		outcome := current
		if sensitivity != detector.Sensitivity {
			other := detector
			other.Sensitivity = sensitivity
			if outcome, err = alerting.Backtest(ctx, aggregatedb.New(conn), other, scope.Directory); err != nil {
				return nil, err
			}
		}
		test := backtest(outcome, scope, traffic.Days)
		test.Sensitivity, test.Current = sensitivity, sensitivity == detector.Sensitivity
		r.Backtest = append(r.Backtest, test)
	}
	r.Risk, err = backtestRisk(ctx, conn, scope, r)
	return r, err
}

// mostBacktests is how many of the largest businesses have their risks tried, since each takes seconds.
const mostBacktests = 10

func backtestRisk(ctx context.Context, conn *store.Store, scope business.Scope, r *report.Report) ([]report.RiskBacktest, error) {
	largest := slices.SortedStableFunc(slices.Values(r.By["business"]), func(a, b report.Row) int { return cmp.Compare(b.Attempted, a.Attempted) })
	advisor, tests := audience.New(peopledb.New(conn), suppress.Policy{}), []report.RiskBacktest{}
	for _, row := range largest[:min(len(largest), mostBacktests)] {
		if scope.Directory != nil {
			scope.Business = row.Name
		}
		test, err := advisor.In(scope).Backtest(ctx, r.To)
		if err != nil {
			return nil, err
		}
		if test != nil {
			tests = append(tests, report.RiskBacktest{Business: scope.Business, Backtest: *test})
		}
	}
	return tests, nil
}

// inputOf accounts for what replay read into db.
func inputOf(ctx context.Context, db reportdb.DB, read importer.Tally) (*report.Input, error) {
	ingested, err := db.IngestTotals(ctx)
	if err != nil {
		return nil, err
	}
	in := &report.Input{Records: read.Webhooks, Statuses: ingested.Statuses, Sends: read.Sends, Skipped: ingested.Skipped + read.Skipped, Rejects: ingested.Rejects}
	if read.Refused > 0 {
		in.Rejects[refusedReason] = read.Refused
	}
	for _, count := range in.Rejects {
		in.Rejected += count
	}
	return in, nil
}

func backtest(outcome platform.Outcome, scope business.Scope, days int64) report.Backtest {
	test := report.Backtest{Paged: []string{}}
	// A platform alert has no account, and so is in no scope but the whole.
	within := func(alert pipeline.Alert) bool {
		return scope.IsAll() || (alert.Account != "" && scope.Has(alert.Account))
	}
	for _, alert := range outcome.Pages {
		if within(alert) {
			test.Pages++
			if scope.IsFleet() {
				alert.Name = business.Qualify(alert.Business, alert.Name)
			}
			test.Paged = append(test.Paged, alert.Name)
		}
	}
	for _, alert := range outcome.Alerts {
		if alert.Severity == pipeline.SeverityWarning && within(alert) {
			test.Warnings++
		}
	}
	if days > 0 {
		test.PagesPerWeek = math.Round(100*7*float64(test.Pages)/float64(days)) / 100
	}
	return test
}

// Caveats returns those of all that replay has read and counted.
func Caveats(ctx context.Context, db reportdb.DB, read importer.Tally) (caveat.List, error) {
	always := aggregate.Span{From: time.Unix(0, 0), To: time.Unix(math.MaxUint32, 0)}
	messages, words, err := db.UnknownStatuses(ctx, always, "")
	if err != nil {
		return nil, err
	}
	input, err := inputOf(ctx, db, read)
	if err != nil {
		return nil, err
	}
	shared, err := db.SharedLabels(ctx, always)
	return caveat.Of(caveat.OfUnknownStatuses(messages, words), caveat.OfRejects(input.Rejected),
		caveat.OfOtherChannels(read.OtherChannel), caveat.OfSharedLabels(shared)), err
}
