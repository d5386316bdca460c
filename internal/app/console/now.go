package console

import (
	"cmp"
	"slices"
	"time"

	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/domain/oncall"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

const (
	day = 24 * time.Hour
	// mostListed keeps a provider's page readable.
	mostListed = 100
)

type nowPage struct {
	Empty, Blind, Paused, Earlier bool
	Alerts                        []pipeline.Alert
	MoreAlerts                    int
	Mutes                         []oncall.Mute
	Campaigns                     []reportdb.Campaign
	Span                          aggregate.Span
}

func (c *Console) now(v *visit) error {
	now := time.Now().In(v.Scope.Zone())
	page := nowPage{Paused: v.r.URL.Query().Has("paused")}
	beat, beatErr := v.Reports.LatestHeartbeat(v.ctx)
	alerts, alertsErr := v.Reports.Firing(v.ctx)
	mutes, mutesErr := v.OnCall.Mutes(v.ctx, now)
	if err := cmp.Or(beatErr, alertsErr, mutesErr, page.readCampaigns(v, now)); err != nil {
		return err
	}
	slices.SortStableFunc(alerts, func(a, b pipeline.Alert) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(oncall.PartOf(a), oncall.PartOf(b)), b.FiredAt.Compare(a.FiredAt))
	})
	page.Alerts, page.MoreAlerts = alerts[:min(len(alerts), mostListed)], max(0, len(alerts)-mostListed)
	page.Mutes, page.Blind = mutes, beat == nil || beat.Age > reportdb.LongestSilence
	if !page.Paused {
		v.w.Header().Set("Refresh", "10")
	}
	return v.show("now", "Now", page)
}

// readCampaigns gives today's, or with none, those of the last week that had any.
func (p *nowPage) readCampaigns(v *visit, now time.Time) (err error) {
	p.Span = aggregate.Span{From: time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location()), To: now.Add(time.Hour)}
	if p.Campaigns, err = v.Reports.Campaigns(v.ctx, p.Span, mostListed); err != nil || len(p.Campaigns) > 0 {
		return err
	}
	traffic, err := v.Reports.Traffic(v.ctx)
	if p.Empty = traffic.Days == 0; err != nil || p.Empty {
		return err
	}
	p.Earlier, p.Span = true, aggregate.Span{From: traffic.To.Add(-7 * day), To: traffic.To}
	p.Campaigns, err = v.Reports.Campaigns(v.ctx, p.Span, mostListed)
	return err
}
