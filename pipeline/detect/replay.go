package detect

import (
	"iter"
	"slices"

	"capwatch/pipeline"
)

// Replay judges complete windows, given in ascending order, in event time. It
// returns each incident in its final state, in the order fired, none Historical.
// After the last window the clock runs on until every incident has resolved.
func Replay(config Config, windows iter.Seq[pipeline.Window]) ([]pipeline.Alert, []pipeline.Baseline) {
	d := New(config)
	alerts := []pipeline.Alert{}
	finished := map[string]int{}
	collect := func() {
		for _, in := range d.incidents.all {
			if in.resolvedAt == 0 || in.resolutionPublished() {
				continue
			}
			in.published = d.outline(in, in.resolvedAt)
			in.published.FiredAt = instant(in.openedAt)
			d.describe(&in.published, in, in.lastBad+windowLength)
			if i, reopened := finished[in.id]; reopened {
				alerts[i] = in.published
			} else {
				finished[in.id], alerts = len(alerts), append(alerts, in.published)
			}
		}
	}
	var last int64
	for window := range windows {
		before := d.learnedTo
		d.Learn(window)
		if d.learnedTo != before {
			collect()
		}
		last = max(last, window.Start.Unix())
	}
	d.advanceHistory(max(last, d.notices.newest()) + kindHigh.memory() + day)
	collect()
	slices.SortStableFunc(alerts, func(a, b pipeline.Alert) int { return a.FiredAt.Compare(b.FiredAt) })
	return alerts, d.Baselines()
}
