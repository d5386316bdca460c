package templatesync

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"capwatch/pipeline"
)

// Store is where Meta's word is kept.
type Store interface {
	LatestTemplateEvents(ctx context.Context, account string) ([]pipeline.TemplateEvent, error)
	LatestListedNumbers(ctx context.Context, account string) ([]pipeline.AccountEvent, error)
	HoursCountedOtherwise(ctx context.Context, listed []pipeline.TemplateEvent) ([]time.Time, error)
	Insert(ctx context.Context, batch *pipeline.Batch) error
}

// Result says what a sync found and stored. Its lists are never nil.
type Result struct {
	Templates int      `json:"templates"`
	New       int      `json:"new"`    // templates whose category was not known before
	Stored    int      `json:"stored"` // events written; zero if nothing changed
	Changes   []Change `json:"changes"`
	Numbers   []Number `json:"numbers"`
}

// Change is a property of a known template that differs from what was stored.
type Change struct {
	Account  string `json:"account"`
	Template string `json:"template"`
	Language string `json:"language"`
	What     string `json:"what"` // category, category_notice, status or quality
	From     string `json:"from"`
	To       string `json:"to"`
}

// Number is one of the business's own numbers.
type Number struct {
	Account string `json:"account"`
	ID      string `json:"id"`
	Display string `json:"display_number"`
	Quality string `json:"quality"`
}

// Sync stores what has changed in the configured accounts. It stores nothing unless it could read them all.
func (c *Client) Sync(ctx context.Context, store Store, now time.Time) (Result, error) {
	if c.config.token() == "" {
		return Result{}, &pipeline.SettingError{Name: businessTokensSetting, Problem: "it has no token for this business", Fix: "add one, or set " + tokenSetting}
	}
	now = now.UTC().Truncate(time.Second)
	result := Result{Changes: []Change{}, Numbers: []Number{}}
	var batch pipeline.Batch
	for _, account := range slices.Compact(slices.Sorted(slices.Values(c.config.Accounts))) {
		if err := c.compare(ctx, store, account, now, &batch, &result); err != nil {
			return Result{}, fmt.Errorf("account %s: %w", account, err)
		}
	}
	result.Stored = len(batch.Templates) + len(batch.Accounts)
	if result.Stored == 0 {
		return result, nil
	}

	var firsts []pipeline.TemplateEvent
	for _, event := range batch.Templates {
		what := event.Change
		if what == pipeline.TemplateListed {
			what = pipeline.TemplateCategory
		}
		if event.Change == pipeline.TemplateListed && event.Previous == "" {
			firsts = append(firsts, event)
		} else if event.Previous != "" && event.Previous != event.Value {
			result.Changes = append(result.Changes, Change{event.Account, event.Template, event.Language, string(what), event.Previous, event.Value})
		}
	}
	result.New = len(firsts)
	// A first category also describes the template's earlier messages.
	touched, err := store.HoursCountedOtherwise(ctx, firsts)
	if err != nil {
		return Result{}, err
	}
	touched = append(touched, now.Truncate(time.Hour))
	slices.SortFunc(touched, time.Time.Compare)
	batch.Receipts = []pipeline.Receipt{{Topic: "templates sync", Events: result.Stored, Touched: slices.CompactFunc(touched, time.Time.Equal)}}
	return result, store.Insert(ctx, &batch)
}

func (c *Client) compare(ctx context.Context, store Store, account string, now time.Time, batch *pipeline.Batch, result *Result) error {
	templates, err := store.LatestTemplateEvents(ctx, account)
	if err != nil {
		return err
	}
	ratings, err := store.LatestListedNumbers(ctx, account)
	if err != nil {
		return err
	}
	l, err := c.read(ctx, account)
	if err != nil {
		return err
	}
	batch.Templates = append(batch.Templates, templateChanges(l, templates, now)...)
	events, numbers := numberChanges(l, ratings, now)
	batch.Accounts, batch.Numbers = append(batch.Accounts, events...), append(batch.Numbers, numbers...)
	result.Templates += len(l.templates)
	for _, n := range l.numbers {
		result.Numbers = append(result.Numbers, Number{account, n.ID.String(), n.digits(), strings.ToLower(n.Quality)})
	}
	return nil
}
