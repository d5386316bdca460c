// Package report sums up a span of time, for a person or a program.
package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/domain/risk"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// Report is what replay and report print. Its JSON is a contract: keys are
// only ever added, and lists are never null.
type Report struct {
	Caveats caveat.List `json:"caveats"`
	From    time.Time   `json:"from"`
	To      time.Time   `json:"to"`
	// These three are set if the report is of one alone.
	Business string          `json:"business,omitempty"`
	Account  string          `json:"account,omitempty"`
	Campaign string          `json:"campaign,omitempty"`
	Input    *Input          `json:"input,omitempty"` // replay only
	Totals   pipeline.Counts `json:"totals"`
	// Awaiting counts send records that have no status yet. They are in no other figure.
	Awaiting int64            `json:"awaiting"`
	Held     int64            `json:"held"` // those of Awaiting that Meta holds for pacing
	By       map[string][]Row `json:"by"`
	Alerts   []pipeline.Alert `json:"alerts"`
	Backtest []Backtest       `json:"backtest,omitzero"`      // replay only
	Risk     []RiskBacktest   `json:"risk_backtest,omitzero"` // replay only

	zone *time.Location // of the times in its text
}

// Input accounts for what replay read.
type Input struct {
	Records  int64            `json:"records"`  // webhook documents
	Statuses int64            `json:"statuses"` // accepted, repeats included
	Rejected int64            `json:"rejected"`
	Sends    int64            `json:"sends"`
	Skipped  int64            `json:"skipped"` // lines, rows and events that capwatch does not use
	Rejects  map[string]int64 `json:"rejects"` // by reason
}

// Row is the messages that share one value of a dimension.
type Row struct {
	Name string `json:"name"`
	// Business is set in a report of all clients, where a template, campaign, segment or journey has a row for each.
	Business string `json:"business,omitempty"`
	pipeline.Counts
	// Unread counts the failures whose reason could not be read. With any, Capped is a floor.
	Unread int64 `json:"failures_without_code,omitempty"`
	// An error code's row says what the code means.
	Class   pipeline.Class `json:"class,omitempty"`
	Meaning string         `json:"meaning,omitempty"`
}

// Backtest is what one sensitivity would have raised.
type Backtest struct {
	Sensitivity  string   `json:"sensitivity"`
	Current      bool     `json:"current"`
	Pages        int      `json:"pages"`
	Warnings     int      `json:"warnings"`
	PagesPerWeek float64  `json:"pages_per_week"` // per seven days that have traffic
	Paged        []string `json:"paged"`
}

// RiskBacktest is how one business's risks would have done.
type RiskBacktest struct {
	Business string `json:"business,omitempty"`
	risk.Backtest
}

// Read builds the report of span from the database.
func Read(ctx context.Context, db reportdb.DB, span aggregate.Span) (*Report, error) {
	return Of(ctx, db, Scope{Span: span})
}

// Of is Read for any scope.
func Of(ctx context.Context, db reportdb.DB, scope Scope) (*Report, error) {
	// These come first, so that counts read too early cannot be followed by a check that finds nothing missing.
	caveats, err := Caveats(ctx, db, scope)
	if err != nil {
		return nil, err
	}
	r, err := Count(ctx, db, scope.Span, scope.Campaign)
	if err != nil {
		return nil, err
	}
	r.Caveats = append(r.Caveats, caveats...)
	return r, nil
}

// Count reads one campaign's messages and alerts. An empty name stands for all.
func Count(ctx context.Context, db reportdb.DB, span aggregate.Span, campaign string) (*Report, error) {
	parts, err := db.CountsByDimension(ctx, span, campaign)
	if err != nil {
		return nil, err
	}
	alerts, err := db.Alerts(ctx, span)
	if err != nil {
		return nil, err
	}
	scope := db.Scope()
	r := &Report{Business: scope.Business, Account: scope.Account, Campaign: campaign, From: span.From.UTC(), To: span.To.UTC(),
		By: map[string][]Row{}, Alerts: About(campaign, alerts), zone: scope.Zone()}
	for _, dimension := range []string{"template", "campaign", "segment", "category", "journey", "country", "number", "account", "business", "error_code"} {
		r.By[dimension] = []Row{}
	}
	failures := caveat.Failures{}
	for _, slice := range parts {
		row := Row{Name: slice.Name, Counts: slice.Counts, Unread: slice.Failures.Unread()}
		if slice.Account != "" {
			row.Business = scope.Directory.Of(slice.Account)
		}
		switch slice.Dimension {
		case "account":
			r.Totals.Add(slice.Counts)
			r.Awaiting += slice.Awaiting
			r.Held += slice.Held
			failures.Add(slice.Failures)
			r.add("business", Row{Name: cmp.Or(scope.Directory.Of(slice.Name), pipeline.Unknown), Counts: row.Counts, Unread: row.Unread})
		case "error_code":
			code, _ := strconv.ParseUint(slice.Name, 10, 32) // Unknown is code zero
			described := pipeline.Describe(uint32(code))
			row.Class, row.Meaning = described.Class, described.Meaning
		}
		r.add(slice.Dimension, row)
	}
	for dimension, rows := range r.By {
		r.By[dimension] = merged(rows)
	}
	r.Caveats = caveat.Of(failures.Caveat())
	return r, r.check(scope)
}

func (r *Report) add(dimension string, row Row) {
	if row.Attempted > 0 {
		r.By[dimension] = append(r.By[dimension], row)
	}
}

// merged adds up the rows of a business's accounts.
func merged(rows []Row) []Row {
	order := func(a, b Row) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Business, b.Business)) }
	slices.SortFunc(rows, order)
	sums := []Row{}
	for _, row := range rows {
		if last := len(sums) - 1; last >= 0 && order(sums[last], row) == 0 {
			sums[last].Add(row.Counts)
			sums[last].Unread += row.Unread
		} else {
			sums = append(sums, row)
		}
	}
	return sums
}

// check refuses to add up several clients' campaigns, and to pass a mistyped business for an idle one.
func (r *Report) check(scope business.Scope) error {
	const mostNamed = 5
	owners := r.By["business"]
	switch {
	case r.Campaign != "" && len(owners) > 1:
		var names []string
		for _, owner := range owners[:min(len(owners), mostNamed)] {
			names = append(names, strconv.Quote(owner.Name))
		}
		return &business.WrongScope{Fix: "name the business",
			Problem: fmt.Sprintf("%d businesses have a campaign of that name, such as %s", len(owners), strings.Join(names, ", "))}
	case scope.Business != "" && scope.Account == "" && r.Campaign == "" && !scope.Directory.Lists(scope.Business) && r.Totals.Attempted+r.Awaiting == 0:
		return business.NotFound("messages in this period")
	}
	return nil
}

// find returns the counts of one name, or zeros.
func (r *Report) find(dimension, name string) (counts pipeline.Counts) {
	for _, row := range r.By[dimension] {
		if row.Name == name {
			counts.Add(row.Counts)
		}
	}
	return counts
}

// About keeps the alerts that concern a campaign. An empty name stands for all.
func About(campaign string, alerts []pipeline.Alert) []pipeline.Alert {
	isIt := func(a pipeline.Affected) bool { return a.Scope == pipeline.ScopeCampaign && a.Name == campaign }
	return slices.DeleteFunc(alerts, func(a pipeline.Alert) bool {
		return campaign != "" && !isIt(pipeline.Affected{Scope: a.Scope, Name: a.Name}) && !slices.ContainsFunc(a.Affects, isIt)
	})
}

// usualWait is the longest that a record waits for an ingest that keeps up.
const usualWait = 15 * time.Second

// Scope is what a report is about.
type Scope struct {
	aggregate.Span
	Campaign string // empty for all
	// Queued is how many records wait in Kafka, if the caller has asked it. The last heartbeat may be older.
	Queued int64
}

// Caveats returns those of a database's input. The one about failures comes with the counts.
func Caveats(ctx context.Context, db reportdb.DB, scope Scope) (caveat.List, error) {
	messages, words, err := db.UnknownStatuses(ctx, scope.Span, scope.Campaign)
	if err != nil {
		return nil, err
	}
	beat, err := db.LatestHeartbeat(ctx)
	if err != nil {
		return nil, err
	}
	queued := scope.Queued
	if queued == 0 && beat != nil && beat.IngestDelay > usualWait {
		queued = beat.Queued
	}
	uncounted, err := db.Uncounted(ctx, scope.Span)
	if err != nil {
		return nil, err
	}
	shared, err := db.SharedLabels(ctx, scope.Span)
	return caveat.Of(caveat.OfBacklog(queued, uncounted), caveat.OfUnknownStatuses(messages, words), caveat.OfSharedLabels(shared)), err
}
