package detect

import (
	"slices"

	"capwatch/pipeline"
)

// This file decides which signals are one incident.

// near reports whether a signal is of the incident's account and not long before it.
func (in *incident) near(s *signal) bool {
	if s.lastBad <= in.since-quietTime {
		return false
	}
	// Sends that Meta refused at once may name no account.
	bothOutages := s.track.kind == kindDelivery && in.lead.Rule == pipeline.RuleDeliveryOutage
	accountUnknown := in.account == pipeline.Unknown || s.track.account == pipeline.Unknown
	return in.account == s.track.account || (bothOutages && accountUnknown)
}

// current reports whether a member was still in trouble at a time. If only lag
// keeps the incident open, the windows for that time are missing, so it assumes yes.
func (in *incident) current(m *member, at int64) bool {
	heldOpenByLag := in.resolvedAt == 0 && at >= in.closesAt()
	return at < m.lastBad+in.quietFor(m) || heldOpenByLag
}

// continuedBy reports whether the signal is more of a member's trouble.
func (in *incident) continuedBy(s *signal) bool {
	if in.resolvedAt != 0 && s.since >= in.closesAt() {
		return false
	}
	m := in.member(s.subject())
	return m != nil && in.current(m, s.since)
}

// explains reports whether a signal about something new has this incident's cause.
func (in *incident) explains(s *signal) bool {
	at := s.lastBad - windowLength
	if in.resolvedAt != 0 && at >= in.closesAt() {
		return false
	}
	rule := in.lead.Rule
	sameTemplate := slices.ContainsFunc(in.members, func(m *member) bool {
		return m.Rule != pipeline.RuleEarlyRetries && in.current(m, at) && slices.Contains(m.templates, s.worst.Template)
	})
	accountNotice := rule == pipeline.RuleMetaNotice && in.lead.Scope == pipeline.ScopeAccount && at < in.lead.lastBad+quietTime
	switch s.track.kind {
	case kindRetries:
		return rule == pipeline.RuleEarlyRetries || rule == pipeline.RuleRepeatedSends && sameTemplate
	case kindLabels, kindInput, kindFeed:
		return rule == s.track.kind.rule()
	case kindHigh:
		return in.wide
	case kindAccount:
		return rule == pipeline.RuleCappedRateSpike
	case kindNotice:
		return sameTemplate && in.severity == pipeline.SeverityCritical
	case kindRepeats:
		return rule == pipeline.RuleRepeatedSends && sameTemplate || rule == pipeline.RuleCappedRateSpike && in.lead.Name == s.track.name && !in.wide
	case kindDelivery:
		// Meta pauses a template, or restricts a number, for what the capped rate already showed.
		class := pipeline.Describe(s.worst.Code).Class
		penalty := class == pipeline.ClassTemplate || class == pipeline.ClassSenderQuality
		return rule == pipeline.RuleDeliveryOutage || accountNotice || (sameTemplate && penalty)
	case kindNonMarketing:
		labelsArrived := in.unlabelled() && in.relabelled(s)
		return labelsArrived || (sameTemplate && rule != pipeline.RuleDeliveryOutage)
	}
	switch rule {
	case pipeline.RuleCappedRateSpike:
		return !s.ownCampaign() || sameTemplate || in.takenOverBy(s) || in.diagnosis.kind == pipeline.CauseAccount
	case pipeline.RuleCappedNonMarketing, pipeline.RuleRepeatedSends, pipeline.RuleMetaNotice:
		return sameTemplate
	case pipeline.RuleDeliveryOutage:
		number := in.member(pipeline.Affected{Rule: rule, Scope: pipeline.ScopeNumber, Name: s.worst.Number})
		return number != nil && at <= number.lastBad+minute
	}
	return false
}

// hasRun reports whether a campaign's run is in the incident already, under any rule.
func (in *incident) hasRun(s *signal) bool {
	return slices.ContainsFunc(in.members, func(m *member) bool {
		return m.Scope == s.track.scope && m.Name == s.track.name && m.ownLastBad() > s.runStart-runGap
	})
}

// takenOverBy reports whether a campaign, or the whole account, takes over the incident's name, as the better label for it.
func (in *incident) takenOverBy(s *signal) bool {
	if s.track.kind != kindCampaign || in.wide || in.lead.Rule != pipeline.RuleCappedRateSpike {
		return s.track.kind == kindAccount
	}
	if in.unlabelled() {
		return s.since <= in.lead.lastBad+labelWait
	}
	return in.lead.Scope == pipeline.ScopeTemplate && in.lead.Name == s.worst.Template && in.relabelled(s)
}

func (in *incident) unlabelled() bool {
	return !in.wide && in.lead.Rule == pipeline.RuleCappedRateSpike && (in.lead.Scope == pipeline.ScopeNumber || in.lead.Scope == pipeline.ScopeAccount)
}

// relabelled reports whether late labels moved the lead's bad messages to the signal's
// track: the two overlap in time, and the lead's own track is no longer in trouble.
func (in *incident) relabelled(s *signal) bool {
	lead := in.lead
	if lead.track == nil || lead.track.kind == kindPooled || s.since > lead.lastBad {
		return false
	}
	opened := lead.episodes[len(lead.episodes)-1].openedAt
	return s.lastBad >= opened && !lead.track.alarm.open && !lead.track.warning.open
}
