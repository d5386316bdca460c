package peoplebench

import (
	"math"
	"slices"

	"capwatch/internal/format/logodds"
	"capwatch/pipeline"
)

// incident is an Incident, and how it works.
type incident struct {
	Incident
	template string  // the only one that it touches; empty for all
	effect   float64 // in log-odds
	ramp     int64   // how long the effect takes to grow
	// What became of the messages that it touched, and what would have without it.
	messages, capped, without float64
}

// planIncidents gives the shop one about every two weeks, never two at once.
func (s *shop) planIncidents() {
	for d := int64(firstIncident + s.IntN(6)); d < days-3; d += int64(5 + s.IntN(8)) {
		i := slices.IndexFunc(s.planned, func(m message) bool {
			return m.at >= d*day && m.retryNextDay == s.retries && m.campaign != "" && m.template != "winback"
		})
		if i < 0 {
			return
		}
		first, run := s.planned[i], s.planned[i:i+s.size]
		in := &incident{Incident: Incident{Account: s.name, Start: d*day + s.Int64N(day)}, effect: 0.9 + 1.2*s.Float64()}
		onRun := func(kind string, causes ...string) {
			in.Kind, in.RightCauses, in.Start, in.End = kind, causes, first.at, run[len(run)-1].at+hour
			in.Campaigns, in.Templates, in.effect = []string{first.campaign, first.campaign + "_copy"}, []string{first.template}, 0
		}
		onTemplate := func(kind, cause, template string, length int64) {
			in.Kind, in.RightCauses, in.template, in.End = kind, []string{cause}, template, in.Start+length
		}
		switch s.IntN(7) {
		case 0:
			onRun("retry_loop", pipeline.CauseRepeats, pipeline.CauseRetries)
			for i := range run {
				run[i].repeatOnCap = 3
			}
		case 1:
			onRun("double_send", pipeline.CauseRepeats, pipeline.CauseRetries, pipeline.CauseAudience)
			delay, suffix := 600+s.Int64N(2*hour), []string{"", "_copy"}[s.IntN(2)]
			for _, m := range slices.Clone(run) {
				m.at, m.campaign, m.extra = m.at+delay, m.campaign+suffix, &in.Incident
				s.planned = append(s.planned, m)
			}
			in.End += delay
		case 2:
			onRun("stale_list", pipeline.CauseAudience)
			for i := range run {
				run[i].person = 4*s.size + 2*i
			}
			in.template = first.template
		case 3:
			onTemplate("tightening", pipeline.CauseAccount, "", day+s.Int64N(day))
		case 4:
			onTemplate("drift", pipeline.CauseAccount, "", 10*day)
			in.effect, in.ramp = in.effect+0.4, 7*day
		case 5:
			template := first.template
			if s.streams && s.IntN(2) == 0 {
				template = "cart"
			} else {
				in.Start = first.at
			}
			onTemplate("template_penalty", pipeline.CauseTemplate, template, day+s.Int64N(2*day))
		default:
			onTemplate("recategorised", pipeline.CauseCategory, "order", 2*day)
		}
		s.incidents, d = append(s.incidents, in), in.End/day
	}
}

func (s *shop) loopAt(at int64) *Incident {
	return &s.incidents[slices.IndexFunc(s.incidents, func(in *incident) bool { return in.End >= at })].Incident
}

// decide draws a message's fate from its odds with no incident, and keeps each incident's account of the harm.
func (s *shop) decide(m *message, odds float64) {
	usual := logodds.Rate(odds)
	if m.utility {
		usual = 0
	}
	chance := usual
	for _, in := range s.incidents {
		during := m.at >= in.Start && m.at < in.End
		switch {
		case m.extra == &in.Incident:
			usual = logodds.Rate(s.base)
		case !during || in.template == "" && (m.utility || in.effect == 0) || in.template != "" && in.template != m.template:
			continue
		case m.utility:
			chance = logodds.Rate(odds)
		case in.Kind == "stale_list":
			usual = logodds.Rate(odds - 0.9)
		default:
			chance = logodds.Rate(odds + in.effect*math.Min(1, float64(m.at-in.Start+1)/float64(in.ramp+1)))
		}
		in.messages, in.capped, in.without = in.messages+1, in.capped+chance, in.without+usual
		if !slices.Contains(in.Templates, m.template) {
			in.Templates = append(in.Templates, m.template)
		}
		if !slices.Contains(in.Campaigns, m.campaign) {
			in.Campaigns = append(in.Campaigns, m.campaign)
		}
	}
	m.capped = s.Float64() < chance
}

// truth is the incident once the shop has been played.
func (in *incident) truth() Incident {
	t, added := in.Incident, in.capped-in.without
	t.DeservesPage = added >= 50 && added >= 0.08*in.messages && added >= 0.3*in.without
	t.Start, t.End = t.Start+epoch, t.End+epoch
	return t
}
