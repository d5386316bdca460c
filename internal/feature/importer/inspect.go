package importer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"capwatch/internal/base/settings"
	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/format/outcome"
	"capwatch/pipeline"
	"capwatch/pipeline/enrich"
	"capwatch/pipeline/webhook"
)

// Preview is what ingest would make of a job. It counts statuses, and not messages.
type Preview struct {
	Statuses, Failed, Capped, Sends, Events int64
	First, Last                             time.Time // of its statuses and sends
	Accounts                                []string  // of all that would be stored; one is empty if some name none
	Campaigns, Countries                    []string  // the commonest
	Notes                                   []string
}

// inspector is a producer that decodes records instead of sending them.
type inspector struct {
	Preview
	decoder                                          *webhook.Decoder
	enricher                                         *enrich.Enricher
	valid                                            webhook.Span
	accounts, campaigns, countries, rejects, unknown map[string]int64
	failures                                         caveat.Failures
}

// Inspect reads a job as Run does, and stores nothing. Ingest takes no fact from before oldest.
func Inspect(ctx context.Context, job Job, oldest time.Time) (*Preview, error) {
	in := &inspector{
		decoder: webhook.NewDecoder(job.Formats), valid: webhook.Span{Oldest: oldest, Now: time.Now()}, failures: caveat.Failures{},
		enricher: enrich.New(settings.Defaults[enrich.Config](), func() enrich.Lists { return enrich.Lists{} }),
		accounts: map[string]int64{}, campaigns: map[string]int64{}, countries: map[string]int64{}, rejects: map[string]int64{}, unknown: map[string]int64{},
	}
	var warnings strings.Builder
	tally, err := run(ctx, job, in, "", &warnings)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(warnings.String()) {
		if warning, ok := strings.CutPrefix(strings.TrimSpace(line), "capwatch: "); ok {
			in.Notes = append(in.Notes, warning)
		}
	}
	var unknown int64
	for _, count := range in.unknown {
		unknown += count
	}
	for _, found := range caveat.Of(in.failures.Caveat(), caveat.OfUnknownStatuses(unknown, commonest(in.unknown)), caveat.OfOtherChannels(tally.OtherChannel)) {
		in.Notes = append(in.Notes, found.Text)
	}
	for _, reason := range commonest(in.rejects) {
		in.Notes = append(in.Notes, fmt.Sprintf("%s will be refused: %s", textfmt.Plural(in.rejects[reason], "record"), reason))
	}
	in.Accounts, in.Campaigns, in.Countries = slices.Sorted(maps.Keys(in.accounts)), commonest(in.campaigns), commonest(in.countries)
	return &in.Preview, nil
}

func commonest(counts map[string]int64) []string {
	const most = 8
	delete(counts, "")
	names := slices.Sorted(maps.Keys(counts))
	slices.SortStableFunc(names, func(a, b string) int { return int(counts[b] - counts[a]) })
	return names[:min(len(names), most)]
}

func (in *inspector) Produce(_ context.Context, _ string, _, value []byte, at time.Time) error {
	in.add(in.decoder.Send, value, at)
	return nil
}

func (in *inspector) Webhook(_ context.Context, body []byte, at time.Time) error {
	in.add(in.decoder.Webhook, body, at)
	return nil
}

func (*inspector) Flush(context.Context) error { return nil }

func (in *inspector) add(decode func(pipeline.Record, webhook.Span, *pipeline.Batch), body []byte, at time.Time) {
	var batch pipeline.Batch
	decode(pipeline.Record{Value: body, Time: at}, in.valid, &batch)
	in.enricher.Enrich(&batch)
	for i := range batch.Facts {
		in.addFact(&batch.Facts[i])
	}
	for _, reject := range batch.Rejects {
		in.rejects[reject.Reason]++
	}
	events(in, batch.Inbound, func(e pipeline.InboundMessage) string { return e.Account })
	events(in, batch.Preferences, func(e pipeline.Preference) string { return e.Account })
	events(in, batch.Templates, func(e pipeline.TemplateEvent) string { return e.Account })
	events(in, batch.Accounts, func(e pipeline.AccountEvent) string { return e.Account })
	events(in, batch.Clicks, func(e pipeline.LinkClick) string { return e.Account })
}

func events[E any](in *inspector, list []E, account func(E) string) {
	for _, event := range list {
		in.Events++
		in.accounts[account(event)]++
	}
}

func (in *inspector) addFact(fact *pipeline.Fact) {
	in.accounts[fact.Account]++
	in.campaigns[fact.Labels.Campaign]++
	in.countries[fact.Country]++
	if in.First.IsZero() || fact.Time.Before(in.First) {
		in.First = fact.Time
	}
	if fact.Time.After(in.Last) {
		in.Last = fact.Time
	}
	if fact.Kind == pipeline.KindSend {
		in.Sends++
		return
	}
	in.Statuses++
	switch {
	case fact.Kind == pipeline.KindOther && !outcome.IsUncounted(fact.Status):
		in.unknown[fact.Status]++
	case fact.Kind != pipeline.KindFailed:
	case pipeline.Describe(fact.Code).Class == pipeline.ClassMarketingLimit:
		in.Failed, in.Capped = in.Failed+1, in.Capped+1
	default:
		in.Failed++
		in.failures[fact.Code]++
	}
}
