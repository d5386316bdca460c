package detect

import (
	"maps"
	"slices"

	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
)

// seriesIndex holds every series and track in use, and connects each series to the tracks that it feeds.
type seriesIndex struct {
	rules    Rules
	series   map[pipeline.Dimensions]*series
	tracks   map[trackKey]*track
	accounts map[string]*account
}

// reduce converts a window's cells to the detector's own.
func (index *seriesIndex) reduce(start int64, cells []pipeline.Cell) []cell {
	reduced := make([]cell, len(cells))
	for i := range cells {
		in := &cells[i]
		s := index.series[in.Dimensions]
		if s == nil {
			s = index.newSeries(in.Dimensions)
			index.series[in.Dimensions] = s
		}
		s.seen = max(s.seen, start)
		if in.WithSend > 0 {
			s.account.lastSendRecord = max(s.account.lastSendRecord, start)
		}
		reduced[i] = cell{
			series: s, attempted: uint32(in.Attempted), capped: uint32(in.Capped), failed: uint32(in.Failed),
			awaiting: uint32(in.Awaiting), withSend: uint32(in.WithSend),
			retried: uint32(in.Retries), billedMarketing: uint32(in.BilledMarketing),
		}
	}
	return reduced
}

func (index *seriesIndex) newSeries(d pipeline.Dimensions) *series {
	for _, name := range []*string{&d.Account, &d.Number, &d.Template, &d.Category, &d.Campaign, &d.Segment, &d.Country} {
		if *name == "" {
			*name = pipeline.Unknown
		}
	}
	s := &series{Dimensions: d, account: ensure(&index.accounts, d.Account), mutes: index.rules.mutes(d), ceiling: index.rules.ceiling(d), outage: isOutage(d.Code)}

	s.delivery = index.track(s.sender(kindDelivery))
	for _, name := range slices.Compact([]string{d.Account, pipeline.Unknown}) {
		if t := index.track(wholeAccount(kindDelivery, name)); t != s.delivery {
			s.refusedSends = append(s.refusedSends, t)
		}
	}
	if d.Category == "service" {
		return s
	}
	s.labels = index.track(wholeAccount(kindLabels, d.Account))
	if d.Country != marketing.PausedCountry { // marketing to US numbers always fails
		index.wireCapped(s)
	}
	return s
}

// wireCapped connects a series to the rules that watch capped messages.
func (index *seriesIndex) wireCapped(s *series) {
	// Exempt countries have tracks of their own, so that they dilute nothing.
	exempt := isExempt(s.Country)
	track := func(key trackKey) *track {
		key.exempt = exempt
		return index.track(key)
	}
	if marketing.IsTransactional(s.Category) {
		s.nonMarketing = track(s.template(kindNonMarketing))
		return
	}
	s.retries = track(s.template(kindRetries))
	switch {
	case s.Campaign != pipeline.Unknown:
		campaign := trackKey{kind: kindCampaign, account: s.Account, scope: pipeline.ScopeCampaign, name: s.Campaign}
		s.group = track(campaign).group(s.Template, s.Segment)
		s.pooled = track(s.template(kindPooled)).group(s.Template, s.Segment)
	case s.Template != pipeline.Unknown:
		s.group = track(s.template(kindStream)).group(s.Template, s.Segment)
	default:
		// With no template to learn by, each number has a rate of its own.
		s.group = track(s.sender(kindUnlabelled)).group(s.Number, s.Segment)
	}
}

func (index *seriesIndex) track(key trackKey) *track {
	t := ensure(&index.tracks, key)
	t.trackKey = key
	return t
}

// forget drops the series that can no longer affect a window from frozenBefore
// on, and then the groups and tracks that no series feeds. It keeps the tracks that it is given.
func (index *seriesIndex) forget(frozenBefore int64, tracks map[*track]bool) {
	groups := map[*forecastGroup]bool{}
	maps.DeleteFunc(index.series, func(_ pipeline.Dimensions, s *series) bool {
		if s.seen < frozenBefore-evidenceLife && !s.awaitsLearning(frozenBefore) {
			return true
		}
		for _, g := range [...]*forecastGroup{s.group, s.pooled} {
			if g != nil {
				groups[g], tracks[g.track] = true, true
			}
		}
		tracks[s.nonMarketing], tracks[s.delivery], tracks[s.retries], tracks[s.labels] = true, true, true, true
		for _, t := range s.refusedSends {
			tracks[t] = true
		}
		return false
	})
	maps.DeleteFunc(index.tracks, func(_ trackKey, t *track) bool {
		maps.DeleteFunc(t.groups, func(_ groupKey, g *forecastGroup) bool { return !groups[g] })
		return !tracks[t]
	})
	maps.DeleteFunc(index.accounts, func(name string, a *account) bool {
		return index.tracks[wholeAccount(kindDelivery, name)] == nil && a.lastSendRecord < frozenBefore-sendRecordMemory
	})
}
