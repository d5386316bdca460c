package detect

import (
	"slices"
	"time"

	"capwatch/pipeline"
)

// Rules are the user's own exceptions to what the detector learns.
type Rules struct {
	Ceilings []Ceiling
	Mutes    []Mute
}

// Match selects traffic by exact names. An empty field matches anything.
type Match struct {
	Account, Template, Campaign string
}

// Ceiling pages when marketing traffic is capped above Rate, however usual that
// is. It adds to the learned limit. Of several that match, the most specific applies.
type Ceiling struct {
	Match
	Rate float64 // between 0 and 1
}

// Mute hides traffic from one rule, or from all. PipelineBlind and TooManyLabels cannot be muted.
type Mute struct {
	Match
	Rule  string    // empty for every rule
	Until time.Time // in event time; zero for ever
	From  time.Time // in event time; zero for always
}

func (m Match) selects(d pipeline.Dimensions) bool {
	return (m.Account == "" || m.Account == d.Account) &&
		(m.Template == "" || m.Template == d.Template) &&
		(m.Campaign == "" || m.Campaign == d.Campaign)
}

// specificity ranks a campaign above a template, and that above an account.
func (m Match) specificity() int {
	rank := 0
	for _, name := range []string{m.Campaign, m.Template, m.Account} {
		rank *= 2
		if name != "" {
			rank++
		}
	}
	return rank
}

// ceiling returns the rate that applies to some traffic, or zero for none.
func (r Rules) ceiling(d pipeline.Dimensions) float64 {
	rate, best := 0.0, -1
	for _, c := range r.Ceilings {
		rank := c.specificity()
		better := rank > best || (rank == best && c.Rate < rate)
		if c.selects(d) && better {
			rate, best = c.Rate, rank
		}
	}
	return rate
}

func (r Rules) mutes(d pipeline.Dimensions) []Mute {
	return slices.DeleteFunc(slices.Clone(r.Mutes), func(m Mute) bool { return !m.selects(d) })
}

func (m Mute) hides(rule string, at int64) bool {
	return (m.Rule == "" || m.Rule == rule) && (m.Until.IsZero() || at < m.Until.Unix()) && (m.From.IsZero() || at+windowLength > m.From.Unix())
}

// SetMutes replaces the mutes that are in force besides those of the Config.
func (d *Detector) SetMutes(mutes []Mute) {
	if all := slices.Concat(d.config.Rules.Mutes, mutes); !slices.Equal(all, d.index.rules.Mutes) {
		d.index.setMutes(all)
	}
}

// muted reports whether a mute hides all that a member has been in trouble for.
func (index *seriesIndex) muted(account string, m *member, at int64) bool {
	about := pipeline.Dimensions{Account: account, Campaign: pipeline.Unknown}
	if m.Scope == pipeline.ScopeCampaign {
		about.Campaign = m.Name
	}
	shown := func(template string) bool {
		about.Template = template
		return !slices.ContainsFunc(index.rules.Mutes, func(mute Mute) bool { return mute.selects(about) && mute.hides(m.Rule, at) })
	}
	if len(m.templates) == 0 {
		return m.Rule != pipeline.RulePipelineBlind && !shown(pipeline.Unknown)
	}
	return !slices.ContainsFunc(m.templates, shown)
}
