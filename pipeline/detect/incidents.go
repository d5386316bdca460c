package detect

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"capwatch/pipeline"
)

// incidentMemory is how long a resolved incident is kept: long enough that its id is not given again.
const incidentMemory = 2 * day

// incidents holds the open and the recent incidents, oldest first.
type incidents struct {
	all       []*incident
	byID      map[string]*incident
	byAccount map[string][]*incident
	apart     bool // Config.AccountsApart
	index     *seriesIndex
}

func (is *incidents) add(in *incident) {
	is.all, is.byID[in.id], is.byAccount[in.account] = append(is.all, in), in, append(is.byAccount[in.account], in)
}

// around returns the incidents that may be near a signal.
func (is *incidents) around(s *signal) []*incident {
	anyUnknown := s.track.account == pipeline.Unknown || is.byAccount[pipeline.Unknown] != nil
	if s.track.kind == kindDelivery && anyUnknown && !is.apart {
		return is.all
	}
	return is.byAccount[s.track.account]
}

// take adds a signal to the incident that it belongs to, or opens one. It returns those that have it.
func (is *incidents) take(s signal) []*incident {
	if s.over {
		is.takeEnd(&s)
		return nil
	}
	if s.severity == pipeline.SeverityWarning && is.find(&s, pipeline.SeverityCritical) != nil {
		return nil // on-call already knows worse
	}
	in := is.find(&s, s.severity)
	joins := in != nil && s.severity == pipeline.SeverityCritical && s.ownCampaign() && !in.hasRun(&s)
	if in == nil {
		in = is.escalateOrOpen(&s)
	}
	if in == nil {
		return nil
	}
	takeover := in.takenOverBy(&s)
	m := in.add(&s)
	if takeover {
		in.lead, in.wide = m, s.track.kind == kindAccount
	}
	if part := is.partFor(in, &s, joins && !takeover); part != nil {
		part.add(&s)
		return []*incident{in, part}
	}
	return []*incident{in}
}

// takeEnd lets a lasting incident close.
func (is *incidents) takeEnd(s *signal) {
	for _, in := range is.byAccount[s.track.account] {
		if in.lasting() && in.lead.Affected == s.subject() && in.lead.lastBad <= s.lastBad {
			in.overAt = s.lastBad
		}
	}
}

// partFor returns the part of an incident that has a campaign's run, or nil. It opens one for a run that joins.
func (is *incidents) partFor(whole *incident, s *signal, joins bool) *incident {
	if s.track.scope != pipeline.ScopeCampaign {
		return nil
	}
	for _, part := range is.byAccount[whole.account] {
		if part.partOf == whole.id && part.hasRun(s) && s.lastBad >= part.since {
			return part
		}
	}
	if !joins {
		return nil
	}
	part := is.open(s)
	part.partOf = whole.id
	return part
}

// find prefers the incident that already has the signal's subject.
func (is *incidents) find(s *signal, severity string) *incident {
	var related *incident
	for _, in := range is.around(s) {
		if in.severity != severity || in.partOf != "" || !in.near(s) {
			continue
		}
		if in.continuedBy(s) {
			return in
		}
		if related == nil && in.explains(s) && !is.index.muted(in.account, in.lead, s.lastBad) { // or the mute would spread
			related = in
		}
	}
	return related
}

// escalateOrOpen escalates the warning that a critical signal continues, or else calls open.
func (is *incidents) escalateOrOpen(s *signal) *incident {
	for _, in := range is.around(s) {
		warnsOfSubject := in.severity == pipeline.SeverityWarning && in.lead.Affected == s.subject()
		if warnsOfSubject && in.near(s) && in.continuedBy(s) {
			in.escalate(s)
			return in
		}
	}
	return is.open(s)
}

// open starts an incident, under an id that another aggregator will derive too.
// It returns nil for a rediscovered warning that is known to have escalated.
func (is *incidents) open(s *signal) *incident {
	// A long run's start may lie before the history that was loaded, so the day stands in for it.
	anchor := s.runStart
	if s.long || s.track.groups == nil && s.track.kind != kindRepeats {
		anchor = floor(s.openedAt, day)
	}
	id := s.id(anchor, 0)
	for attempt := 1; is.byID[id] != nil; attempt++ {
		holder := is.byID[id]
		escalated := s.severity == pipeline.SeverityWarning && holder.severity == pipeline.SeverityCritical
		if escalated && holder.since >= s.since {
			return nil
		}
		id = s.id(floor(s.openedAt, hour), attempt) // a second incident of the run or the day
	}
	lead := &member{Affected: s.subject()}
	in := &incident{
		id: id, account: s.track.account, severity: s.severity,
		lead: lead, members: []*member{lead}, since: s.since, openedAt: s.openedAt + judgeDelay,
	}
	is.add(in)
	return in
}

func (s *signal) id(anchor int64, attempt int) string {
	t := s.track
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %s %s %q %d %d", t.account, t.kind.rule(), t.scope, t.name, anchor, attempt))
	return hex.EncodeToString(sum[:8])
}

func (is *incidents) countOpen(account string) int {
	open := 0
	for _, in := range is.byAccount[account] {
		if in.resolvedAt == 0 {
			open++
		}
	}
	return open
}

// openTracks returns the tracks by which open incidents tell whether sending goes on, and has recovered.
func (is *incidents) openTracks() map[*track]bool {
	tracks := map[*track]bool{}
	for _, in := range is.all {
		for _, m := range in.members {
			if in.resolvedAt == 0 {
				tracks[m.track] = true
			}
		}
	}
	return tracks
}

// resolve closes the incidents that have been quiet up to now. One that is
// firing also waits for the windows to be complete, since silence is no recovery.
func (is *incidents) resolve(now, settled int64) {
	for _, in := range is.all {
		if in.resolvedAt != 0 || in.closesAt() > now {
			continue
		}
		needsCompleteWindows := in.published.State == pipeline.StateFiring && in.lead.Rule != pipeline.RulePipelineBlind
		if in.closesAt() <= settled || !needsCompleteWindows {
			in.resolve(in.closesAt(), is.index)
		}
	}
}

// forget drops old incidents, once the caller has been told how they ended.
func (is *incidents) forget(frozenBefore int64) {
	kept := slices.DeleteFunc(is.all, func(in *incident) bool {
		return in.resolutionPublished() && in.resolvedAt < frozenBefore-incidentMemory
	})
	is.all = nil
	clear(is.byID)
	clear(is.byAccount)
	for _, in := range kept {
		is.add(in)
	}
}

// IsPart reports whether an alert is one campaign's share in another alert of its account.
// A member of a platform alert is not.
func IsPart(alert pipeline.Alert) bool {
	return alert.PartOf != nil && !strings.HasPrefix(*alert.PartOf, pipeline.ScopePlatform)
}

// restore takes in a stored alert. Of an incident that is known already, it
// takes only what another aggregator has done first.
func (is *incidents) restore(alert pipeline.Alert) {
	known := is.byID[alert.ID]
	if known == nil {
		is.add(restored(alert))
		return
	}
	escalated := alert.Severity == pipeline.SeverityCritical && known.severity == pipeline.SeverityWarning
	raised := alert.Severity == known.severity && !alert.Historical && (known.published.ID == "" || known.published.Historical)
	onlyTheirs := alert.LastBadAt.Unix() > known.lastBad && !slices.ContainsFunc(known.members, func(m *member) bool { return m.track != nil })
	if escalated || raised || onlyTheirs {
		*known = *restored(alert)
	}
}

func restored(alert pipeline.Alert) *incident {
	in := &incident{
		id: alert.ID, account: alert.Account, severity: alert.Severity, resolution: alert.Resolution,
		since: alert.Since.Unix(), lastBad: alert.LastBadAt.Unix(), openedAt: alert.FiredAt.Unix(), published: alert,
		diagnosis:  diagnosis{template: alert.Template, kind: cmp.Or(alert.CauseKind, pipeline.CauseUndecided), cause: alert.Cause, action: alert.Action},
		firstCause: cmp.Or(alert.FirstCauseKind, pipeline.CauseUndecided),
		wide:       alert.Rule == pipeline.RuleCappedRateSpike && alert.Scope == pipeline.ScopeAccount && alert.CauseKind == pipeline.CauseAccount,
	}
	if IsPart(alert) {
		in.partOf = *alert.PartOf
	}
	for _, subject := range append([]pipeline.Affected{{Rule: alert.Rule, Scope: alert.Scope, Name: alert.Name}}, alert.Affects...) {
		m := &member{Affected: subject, lastBad: in.lastBad}
		if subject.Scope == pipeline.ScopeTemplate {
			m.templates = []string{subject.Name}
		}
		in.members = append(in.members, m)
	}
	in.lead = in.members[0]
	if len(in.lead.templates) == 0 && alert.Template != pipeline.Unknown {
		in.lead.templates = []string{alert.Template}
	}
	if alert.State == pipeline.StateResolved {
		if in.lasting() && !alert.Historical && alert.ResolvedAt != nil {
			in.overAt = alert.ResolvedAt.Unix()
		}
		in.resolvedAt = in.closesAt()
	}
	return in
}
