package detect

import (
	"cmp"
	"math"
	"slices"

	"capwatch/pipeline"
)

// incident is one alert in the making: the tracks in trouble from one cause.
type incident struct {
	id, account, severity string
	lead                  *member   // names the alert
	members               []*member // in order of joining, the lead among them

	since, lastBad int64
	openedAt       int64 // when the event-time clock would have raised it
	resolvedAt     int64 // zero while it is open
	resolution     string
	wentOn         bool  // when it resolved, its traffic was not known to have stopped
	wide           bool  // its lead is the account as a whole
	overAt         int64 // when a lasting lead's episode closed; else zero
	// partOf is the incident that this campaign's run has joined. Such a part is there
	// only so that its sender hears of it, and nothing joins it.
	partOf string

	diagnosis  diagnosis
	firstCause string
	stale      bool // a signal has come since the diagnosis

	// published is the alert as the caller last had it; its ID is empty before that.
	published      pipeline.Alert
	publishedAt    int64
	publishedMuted bool
}

// member is one campaign, template or number in an incident.
type member struct {
	pipeline.Affected
	lastBad   int64
	templates []string
	// track and episodes are empty for a restored member, until its next signal.
	track    *track
	episodes []episode
	notice   *notice
}

// quietFor is how long a member stays in trouble after its last bad window.
func (in *incident) quietFor(m *member) int64 {
	switch {
	case m.Rule == pipeline.RulePipelineBlind, m.Rule == pipeline.RuleInputStopped:
		return 5 * minute
	case m.Rule == pipeline.RuleLabelsMissing:
		return day + hour // else each day's unlabelled campaign would warn anew
	case m.Rule == pipeline.RuleMetaNotice:
		return 6 * hour // in which its consequences show
	case m != in.lead || !in.lasting():
		return quietTime
	case in.wide:
		return kindAccount.memory()
	}
	return kindHigh.memory()
}

// lasting reports whether the incident stays open through pauses, until traffic shows it to be over.
func (in *incident) lasting() bool {
	return in.overAt == 0 && (in.wide || in.lead.Rule == pipeline.RuleCappedRateHigh)
}

func (in *incident) closesAt() int64 {
	return max(in.overAt, in.lastBad+min(quietTime, in.quietFor(in.lead)), in.leadLastBad()+in.quietFor(in.lead))
}

// leadLastBad counts every member's trouble, unless the lead's own keeps the incident open for longer.
func (in *incident) leadLastBad() int64 {
	if in.lasting() || in.lead.Rule == pipeline.RuleMetaNotice {
		return in.lead.lastBad
	}
	return in.lastBad
}

// resolutionPublished reports whether the incident is over, and the caller has had its last state.
func (in *incident) resolutionPublished() bool {
	return in.resolvedAt != 0 && in.published.State == pipeline.StateResolved && in.lastBad <= in.published.LastBadAt.Unix()
}

func (in *incident) member(subject pipeline.Affected) *member {
	for _, m := range in.members {
		if m.Affected == subject {
			return m
		}
	}
	return nil
}

// add takes a signal of the incident's own severity.
func (in *incident) add(s *signal) *member {
	m := in.member(s.subject())
	if m == nil {
		m = &member{Affected: s.subject()}
		in.members = append(in.members, m)
	}
	m.note(s)
	if s.track.kind.lasting() && s.lastBad > in.overAt {
		in.overAt = 0
	}
	in.since, in.stale = min(in.since, s.since), true
	if s.lastBad > in.lastBad {
		in.lastBad, in.resolvedAt, in.resolution = s.lastBad, 0, ""
	}
	return m
}

// escalate makes a warning critical. The milder trouble before it no longer counts.
func (in *incident) escalate(s *signal) {
	in.severity, in.since, in.openedAt = s.severity, s.since, s.openedAt+judgeDelay
	in.lastBad, in.resolvedAt, in.resolution = s.lastBad, 0, ""
	in.lead = &member{Affected: in.lead.Affected}
	in.members, in.firstCause = []*member{in.lead}, ""
}

func (m *member) note(s *signal) {
	if s.lastBad >= m.lastBad {
		m.lastBad, m.notice = s.lastBad, s.notice
	}
	if t := s.worst.Template; t != pipeline.Unknown && !s.track.kind.lasting() && !slices.Contains(m.templates, t) {
		m.templates = append(m.templates, t)
	}
	// Two tracks may share a name, as a template's stream and its small campaigns do. Keep the one with more hits.
	if m.track != nil && m.track.trackKey != s.track.trackKey {
		if m.track.kind == kindAccount || s.track.kind != kindAccount && s.hits <= m.totals().hits {
			return
		}
		m.episodes = nil
	}
	m.track = s.track
	m.episodes = append(slices.DeleteFunc(m.episodes, func(e episode) bool { return e.lastBad > s.since }), s.episode)
}

// ownLastBad differs from lastBad for a restored member, which starts with that of its whole incident.
func (m *member) ownLastBad() int64 {
	if len(m.episodes) == 0 {
		return m.lastBad
	}
	return m.episodes[len(m.episodes)-1].lastBad
}

func (m *member) totals() totals {
	var sum totals
	for i := range m.episodes {
		sum.add(&m.episodes[i].totals)
	}
	return sum
}

// recovered reports whether the lead's traffic went on, and at about the rate that it should have.
func (in *incident) recovered(index *seriesIndex) bool {
	const fewestMessages = 10
	t := in.lead.track
	switch {
	case in.lead.Rule == pipeline.RuleInputStopped:
		return index.resumed(in.account, max(in.since, in.lastBad-2*minute))
	case in.lead.Rule == pipeline.RulePipelineBlind:
		return t == nil || !t.alarm.raised
	case t == nil || t.last < in.lead.lastBad || t.alarm.raised || t.warning.raised || t.sincePeak.attempted < fewestMessages:
		return false
	}
	healthy := t.kind.shareRule().healthy
	if trouble := in.lead.totals(); in.lead.Rule == pipeline.RuleCappedRateSpike {
		// With no usual rate, it must at least be one that would raise nothing.
		healthy = shift(cmp.Or(trouble.expected/float64(trouble.attempted), coldMild/2), leastMild)
	}
	n := float64(t.sincePeak.attempted)
	return float64(t.sincePeak.hits) <= n*healthy+math.Sqrt(n*messageVariance(healthy))
}

func (in *incident) resolve(at int64, index *seriesIndex) {
	in.resolvedAt, in.resolution = at, pipeline.ResolutionEnded
	if in.recovered(index) {
		in.resolution = pipeline.ResolutionRecovered
	}
	t := in.lead.track
	in.wentOn = t == nil || max(t.last, t.mutedAt) >= in.lead.lastBad+minute
}
