package reportdb

import (
	"context"
	"encoding/hex"
	"fmt"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/commondb"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// Failure is one failed message. It holds personal data.
type Failure struct {
	pipeline.Dimensions
	ID, Phone, UserID, Language string
	Time                        time.Time
	Capped                      bool
}

// Failures passes use a campaign's failed messages in span, oldest first.
func (d DB) Failures(ctx context.Context, span aggregate.Span, campaign string, use func(Failure) error) error {
	failed := "failed AND campaign = unhex({campaign:String}) AND " + d.InScope("account")
	query := `
SELECT id, phone, user_id, time, account, number, template, language, category, campaign, segment, journey, country, error_code, toBool(capped)
FROM ` + fromFacts + " WHERE " + failed + "%s ORDER BY time, id, member"
	values := campaignParams(span, campaign)
	active, err := d.CampaignHours(ctx, span, campaign, 0)
	if err != nil {
		return err
	}
	fields := func(f *Failure) []any {
		return []any{&f.ID, &f.Phone, &f.UserID, &f.Time, &f.Account, &f.Number, &f.Template, &f.Language, &f.Category,
			&f.Campaign, &f.Segment, &f.Journey, &f.Country, &f.Code, &f.Capped}
	}
	before, settled, after, err := d.settledPart(ctx, active)
	for _, part := range []struct {
		aggregate.Span
		filter string
	}{
		{before, ""},
		// Only the facts hold ids and phones, but the folded messages say which few to read.
		{settled, " AND key GLOBAL IN (SELECT key FROM folded WHERE " + failed + " AND " + commondb.InSpan("time") + ")"},
		{after, ""},
	} {
		if err == nil {
			err = eachFolded(ctx, d, fmt.Sprintf(query, part.filter), part.Span, values, fields, use)
		}
	}
	return err
}

// CampaignHours narrows span to the hours that may hold a campaign's messages, and some time after them.
// Most campaigns are short, and the windows say which hours are worth folding.
func (d DB) CampaignHours(ctx context.Context, span aggregate.Span, campaign string, after time.Duration) (aggregate.Span, error) {
	query := `
SELECT toStartOfHour(min(time)), toStartOfHour(max(time)) + 3600 FROM counts_between(from = {from:UInt32}, to = {to:UInt32})
WHERE campaign IN (unhex({campaign:String}), '` + commondb.OtherLabel + `') AND ` + d.InScope("account")
	var active aggregate.Span
	err := d.store.Row(ctx, "the campaign's hours", query, campaignParams(span, campaign), &active.From, &active.To)
	active.To = active.To.Add(after)
	return commondb.Overlap(span, active), err
}

// campaignParams gives the name in hex, since the server reads escapes in a text parameter.
func campaignParams(span aggregate.Span, campaign string) store.Params {
	values := commondb.SpanParams(span)
	values["campaign"] = hex.EncodeToString([]byte(campaign))
	return values
}
