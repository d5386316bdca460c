package detect

import (
	"slices"

	"capwatch/pipeline"
)

// blamesSender reports whether a code is the sender's trouble, or Meta's, and not a recipient's.
// 131056 and 130497 are in such classes, but concern one recipient and one country.
func blamesSender(code uint32) bool {
	switch pipeline.Describe(code).Class {
	case pipeline.ClassAccount, pipeline.ClassAuth, pipeline.ClassTemplate, pipeline.ClassSenderQuality, pipeline.ClassRateLimit:
		return code != 131056 && code != 130497
	case pipeline.Describe(0).Class, pipeline.Describe(131000).Class: // unknown and passing faults
		return code/10_000 == 13 // a provider's own code may be anything, even a cap
	}
	return false
}

// series is one combination of dimensions, and the tracks that its messages feed.
type series struct {
	pipeline.Dimensions
	account *account
	mutes   []Mute
	ceiling float64
	outage  bool // its failures blame the sender

	group, pooled                                     *forecastGroup
	nonMarketing, delivery, retries, repeated, labels *track
	whole, high                                       *track // the account's marketing, for a rise of all of it and for CappedRateHigh
	// refusedSends are the delivery tracks of sends that Meta refused at once. Those
	// may name no number or account, so every message with a send record is
	// their denominator; else one refusal in a hundred would read as all.
	refusedSends []*track

	seen     int64
	reported baselineMark
}

// cell is the part of a pipeline.Cell that the detector uses. Deliveries and
// reads are left out, so that their arrival does not rerun the fold.
type cell struct {
	*series
	attempted, capped, failed, awaiting, withSend, retried, billedMarketing uint32
	cappedLately, repeats, repeatsInCampaign                                uint32
}

func (s *series) watchedBy(rule string, at int64) bool {
	return !slices.ContainsFunc(s.mutes, func(m Mute) bool { return m.hides(rule, at) })
}

// awaitsLearning reports whether the series' newest messages are yet to be
// learned from, or were learned from so lately that it may be undone.
func (s *series) awaitsLearning(frozenBefore int64) bool {
	g := s.group
	if g == nil {
		return false
	}
	unlearned := g.sample.n > 0 && s.seen >= g.track.sampleStart
	mayBeUndone := g.learnedAt >= frozenBefore && s.seen >= g.last
	return unlearned || mayBeUndone
}

func (s *series) unlabelled() bool {
	return s.Campaign == pipeline.Unknown && s.Template == pipeline.Unknown
}

// sender names the sending number, or the account when that is unknown.
func (s *series) sender(k kind) trackKey {
	if s.Number != pipeline.Unknown {
		return trackKey{kind: k, account: s.Account, scope: pipeline.ScopeNumber, name: s.Number}
	}
	return wholeAccount(k, s.Account)
}

// template names the template, or the sender when that is unknown.
func (s *series) template(k kind) trackKey {
	if s.Template != pipeline.Unknown {
		return trackKey{kind: k, account: s.Account, scope: pipeline.ScopeTemplate, name: s.Template}
	}
	return s.sender(k)
}

// campaign names the campaign, or the template when that is unknown.
func (s *series) campaign(k kind) trackKey {
	if s.Campaign != pipeline.Unknown {
		return trackKey{kind: k, account: s.Account, scope: pipeline.ScopeCampaign, name: s.Campaign}
	}
	return s.template(k)
}

func wholeAccount(k kind, account string) trackKey {
	return trackKey{kind: k, account: account, scope: pipeline.ScopeAccount, name: account}
}
