// Package demoview shows live campaigns and alerts in a terminal. All that it
// shows is read from ClickHouse; it knows nothing of the simulator.
package demoview

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"capwatch/internal/adapter/store/reportdb"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

const (
	// A campaign is live while it has sent within liveFor.
	liveFor = 90 * time.Second
	// lookBack covers the whole of any short campaign, so its count is complete.
	lookBack = 30 * time.Minute
	// enoughForNow is how many of a campaign's latest messages give its present rate.
	enoughForNow = 120
)

// Snapshot is the state of the pipeline at one moment.
type Snapshot struct {
	Week      pipeline.Counts
	Campaigns []Campaign       // the busiest first
	Alerts    []pipeline.Alert // the most pressing first
}

// Campaign is a campaign that is sending now.
type Campaign struct {
	Name     string
	Messages int64
	Rate     float64   // of its latest messages
	Usual    float64   // what the detector expects of them; zero until it has judged them
	High     bool      // Rate is over what the detector tolerates
	Trend    []float64 // the rate of each window, oldest first

	pace float64 // messages in a window
}

// Read takes a snapshot.
func Read(ctx context.Context, db reportdb.DB, now time.Time) (snapshot Snapshot, err error) {
	weekAgo := now.AddDate(0, 0, -7)
	snapshot.Week, err = db.CappedSince(ctx, weekAgo)
	if err != nil {
		return snapshot, err
	}
	windows, err := db.CampaignWindows(ctx, now.Add(-lookBack))
	if err != nil {
		return snapshot, err
	}
	snapshot.Campaigns = liveCampaigns(windows, now)
	if snapshot.Alerts, err = db.Alerts(ctx, aggregate.Span{From: weekAgo, To: now.Add(time.Hour)}); err != nil {
		return snapshot, err
	}
	snapshot.Alerts = slices.DeleteFunc(snapshot.Alerts, func(a pipeline.Alert) bool { return a.Historical })
	slices.SortStableFunc(snapshot.Alerts, func(a, b pipeline.Alert) int {
		return cmp.Or(urgency(b)-urgency(a), b.FiredAt.Compare(a.FiredAt))
	})
	return snapshot, nil
}

// Judged reports whether the detector has had its say on anything.
func (s Snapshot) Judged() bool {
	return len(s.Alerts) > 0 || slices.ContainsFunc(s.Campaigns, func(c Campaign) bool { return c.Usual > 0 })
}

// Paged reports whether a critical alert is firing.
func (s Snapshot) Paged() bool { return slices.ContainsFunc(s.Alerts, pages) }

func pages(alert pipeline.Alert) bool {
	return alert.State == pipeline.StateFiring && alert.Severity == pipeline.SeverityCritical
}

func urgency(alert pipeline.Alert) int {
	switch {
	case pages(alert):
		return 2
	case alert.State == pipeline.StateFiring:
		return 1
	}
	return 0
}

func liveCampaigns(windows []reportdb.CampaignWindow, now time.Time) []Campaign {
	var campaigns []Campaign
	for len(windows) > 0 {
		n := 1
		for n < len(windows) && windows[n].Campaign == windows[0].Campaign {
			n++
		}
		if now.Sub(windows[n-1].Start) < liveFor {
			campaigns = append(campaigns, summarise(windows[:n]))
		}
		windows = windows[n:]
	}
	slices.SortStableFunc(campaigns, func(a, b Campaign) int { return cmp.Compare(b.pace, a.pace) })
	return campaigns
}

// summarise takes one campaign's windows, oldest first.
func summarise(windows []reportdb.CampaignWindow) Campaign {
	c := Campaign{Name: windows[0].Campaign}
	var whole, latest reportdb.CampaignWindow
	for i, w := range slices.Backward(windows) {
		addWindow(&whole, w)
		// A window that has only just opened reads low, since a failure follows its "sent".
		if i > 0 && i == len(windows)-1 && 2*w.Attempted < windows[i-1].Attempted {
			continue
		}
		if latest.Attempted < enoughForNow {
			addWindow(&latest, w)
		}
		c.Trend = append(c.Trend, float64(w.Capped)/float64(w.Attempted))
	}
	slices.Reverse(c.Trend)
	c.Messages, c.pace = whole.Attempted, float64(whole.Attempted)/float64(len(windows))
	c.Rate = float64(latest.Capped) / float64(latest.Attempted)
	if whole.Judged > 0 {
		c.Usual = whole.Expected / float64(whole.Judged)
		c.High = latest.Attempted >= enoughForNow && c.Rate > whole.Tolerated/float64(whole.Judged)
	}
	return c
}

func addWindow(sum *reportdb.CampaignWindow, w reportdb.CampaignWindow) {
	sum.Attempted += w.Attempted
	sum.Capped += w.Capped
	sum.Judged += w.Judged
	sum.Expected += w.Expected
	sum.Tolerated += w.Tolerated
}

// mood is how things stand. The plain view prints the story again when it changes.
type mood int

const (
	quiet mood = iota
	unjudged
	calm
	rising
	paged
)

// story says in a sentence or two what is going on.
func (s Snapshot) story() (mood, string) {
	if i := slices.IndexFunc(s.Alerts, pages); i >= 0 {
		return paged, pagedStory(s.Alerts[i])
	}
	if i := slices.IndexFunc(s.Campaigns, func(c Campaign) bool { return c.High }); i >= 0 {
		c := s.Campaigns[i]
		return rising, fmt.Sprintf("%s is going wrong: Meta is withholding %s of its messages, against a usual %s. The detector is weighing the evidence.",
			c.Name, percent(c.Rate), percent(c.Usual))
	}
	if len(s.Campaigns) == 0 {
		return quiet, "No campaign is sending now."
	}
	sending := fmt.Sprintf("%d campaigns are sending", len(s.Campaigns))
	if len(s.Campaigns) == 1 {
		sending = "One campaign is sending"
	}
	if slices.ContainsFunc(s.Campaigns, func(c Campaign) bool { return c.Usual == 0 }) {
		return unjudged, sending + ". The detector is working out what is usual for each audience."
	}
	return calm, sending + ", none above its normal range. Meta always caps some marketing (error 131049), and more for some audiences."
}

func pagedStory(alert pipeline.Alert) string {
	if alert.Rule != pipeline.RuleCappedRateSpike {
		return fmt.Sprintf("capwatch has paged: %s on %s.", alert.Rule, alert.Name)
	}
	delay := alert.FiredAt.Sub(alert.Since).Seconds()
	if !alert.Sending {
		return fmt.Sprintf("%s went bad, and has stopped sending. capwatch paged after %.0f s.", alert.Name, delay)
	}
	return fmt.Sprintf("%s has gone bad, and capwatch paged %.0f s after the trouble began.", alert.Name, delay)
}
