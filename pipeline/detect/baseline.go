package detect

import (
	"cmp"
	"maps"
	"slices"

	"capwatch/pipeline"
)

type baselineKey struct {
	hour                                          int64
	account, template, campaign, segment, country string
}

// baselineMark is what was last noted of a series.
type baselineMark struct {
	hour                int64
	expected, tolerated float64
}

// Baselines returns the baselines that are new or changed since the last call.
// They pile up until it is called. Traffic of an account with no history has none.
func (d *Detector) Baselines() []pipeline.Baseline {
	baselines := slices.SortedFunc(maps.Values(d.baselines), func(a, b pipeline.Baseline) int {
		if order := a.Hour.Compare(b.Hour); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Template, b.Template),
			cmp.Compare(a.Campaign, b.Campaign), cmp.Compare(a.Segment, b.Segment), cmp.Compare(a.Country, b.Country))
	})
	if len(baselines) > 0 {
		d.baselines = map[baselineKey]pipeline.Baseline{}
	}
	return baselines
}

// noteBaselines records the forecasts that a frame was judged by.
func (d *Detector) noteBaselines(f *frame) {
	for i := range f.cells {
		s, mark := f.cells[i].series, baselineMark{hour: floor(f.start, hour)}
		switch {
		case s.nonMarketing != nil && f.cells[i].attempted > 0:
			mark.tolerated = nonMarketingShare
		case s.group != nil && s.group.last == f.start && s.group.forecast.known:
			// Rounding hides the last bits, which depend on the order of sums.
			mark.expected, mark.tolerated = round(s.group.mixed(s.group.forecast.expected)), round(s.group.limit(s.group.forecast.tolerated))
			if s.ceiling > 0 {
				mark.tolerated = min(mark.tolerated, s.ceiling)
			}
		default:
			continue
		}
		if mark == s.reported {
			continue
		}
		s.reported = mark
		d.baselines[baselineKey{mark.hour, s.Account, s.Template, s.Campaign, s.Segment, s.Country}] = pipeline.Baseline{
			Hour: instant(mark.hour), Account: s.Account, Template: s.Template, Campaign: s.Campaign,
			Segment: s.Segment, Country: s.Country, Expected: mark.expected, Tolerated: mark.tolerated,
		}
	}
}

// round keeps four decimal places of a rate.
func round(rate float64) float64 { return float64(int64(rate*1e4+0.5)) / 1e4 }
