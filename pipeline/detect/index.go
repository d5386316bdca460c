package detect

import (
	"maps"
	"slices"

	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
)

// seriesIndex holds every series and track in use, and connects each series to the tracks that it feeds.
type seriesIndex struct {
	rules     Rules
	usResumed bool
	series    map[pipeline.Dimensions]*series
	tracks    map[trackKey]*track
	accounts  map[string]*account
	newest    int64 // the newest window with a message of any account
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
		if s.seen < floor(start, hour) && s.Category != "service" { // the hour is close enough, and spares most writes
			s.account.templates[s.Template] = max(s.account.templates[s.Template], start)
		}
		s.seen = max(s.seen, start)
		if in.Attempted > 0 {
			s.account.volume.note(start)
			index.newest = max(index.newest, start)
		}
		if in.WithSend > 0 {
			s.account.lastSendRecord = max(s.account.lastSendRecord, start)
		}
		reduced[i] = cell{
			series: s, attempted: uint32(in.Attempted), capped: uint32(in.Capped), failed: uint32(in.Failed),
			awaiting: uint32(in.Awaiting - in.Held), withSend: uint32(in.WithSend),
			retried: uint32(in.Retries), billedMarketing: uint32(in.BilledMarketing),
			cappedLately: uint32(in.CappedLately), repeats: uint32(in.Repeats), repeatsInCampaign: uint32(in.RepeatsInCampaign),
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
	s := &series{Dimensions: d, account: ensure(&index.accounts, d.Account), mutes: index.rules.mutes(d), ceiling: index.rules.ceiling(d), outage: blamesSender(d.Code)}
	if s.account.templates == nil {
		s.account.templates, s.account.marketing = map[string]int64{}, map[*track]bool{}
	}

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
	alwaysFails := d.Country == marketing.PausedCountry && !index.usResumed && !marketing.IsTransactional(d.Category)
	if !alwaysFails {
		index.wireCapped(s)
	}
	return s
}

// wireCapped connects a series to the rules that watch capped messages.
func (index *seriesIndex) wireCapped(s *series) {
	// Exempt countries have tracks of their own, so that they dilute nothing.
	exempt := marketing.IsExempt(s.Country)
	track := func(key trackKey) *track {
		key.exempt = exempt
		return index.track(key)
	}
	if marketing.IsTransactional(s.Category) {
		s.nonMarketing = track(s.template(kindNonMarketing))
		return
	}
	s.retries, s.repeated = track(s.template(kindRetries)), index.track(s.campaign(kindRepeats))
	switch {
	case s.Campaign != pipeline.Unknown:
		s.group = track(s.campaign(kindCampaign)).group(s.Template, s.Segment)
		s.pooled = track(s.template(kindPooled)).group(s.Template, s.Segment)
	case s.Template != pipeline.Unknown:
		s.group = track(s.template(kindStream)).group(s.Template, s.Segment)
	default:
		// With no template to learn by, each number has a rate of its own.
		s.group = track(s.sender(kindUnlabelled)).group(s.Number, s.Segment)
	}
	if !exempt {
		s.whole, s.high = track(wholeAccount(kindAccount, s.Account)), track(wholeAccount(kindHigh, s.Account))
		s.account.marketing[s.group.track] = true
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
		for _, t := range append([]*track{s.nonMarketing, s.delivery, s.retries, s.repeated, s.labels, s.whole, s.high}, s.refusedSends...) {
			tracks[t] = true
		}
		return false
	})
	maps.DeleteFunc(index.tracks, func(_ trackKey, t *track) bool {
		maps.DeleteFunc(t.groups, func(_ groupKey, g *forecastGroup) bool { return !groups[g] })
		unused := !tracks[t] && t.last < frozenBefore-t.kind.memory()
		if a := index.accounts[t.account]; unused && a != nil {
			delete(a.marketing, t)
		}
		return unused
	})
	maps.DeleteFunc(index.accounts, func(name string, a *account) bool {
		return a.forget(frozenBefore) && index.tracks[wholeAccount(kindDelivery, name)] == nil
	})
}

// withoutWindows is the series of a signal that no traffic raised, with the mutes that select it.
func (index *seriesIndex) withoutWindows(account, template string) *series {
	d := pipeline.Dimensions{Account: account, Template: template}
	return &series{Dimensions: d, mutes: index.rules.mutes(d)}
}

// setMutes replaces the mutes, for windows that are judged from now on.
func (index *seriesIndex) setMutes(mutes []Mute) {
	index.rules.Mutes = mutes
	for _, s := range index.series {
		s.mutes = index.rules.mutes(s.Dimensions)
	}
}
