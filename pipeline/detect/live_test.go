package detect_test

import (
	"slices"
	"time"

	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

// aggregator drives a detector on an injected clock, as the service does.
type aggregator struct {
	*detect.Detector
	now     time.Duration
	tick    time.Duration
	feed    detect.Feed
	updates []pipeline.Alert // all that Judge returned
	stored  []pipeline.Alert // the latest state of each
	news    []pipeline.Alert // what notifies, by the rule in Detector's documentation
}

// start learns the traffic before now.
func start(tr *traffic, now time.Duration, stored ...pipeline.Alert) *aggregator {
	return startWith(detect.Config{}, tr, now, stored...)
}

func startWith(config detect.Config, tr *traffic, now time.Duration, stored ...pipeline.Alert) *aggregator {
	a := &aggregator{Detector: detect.New(config), now: now, tick: 5 * time.Second, feed: detect.Feed{Live: true}}
	a.stored = slices.Clone(stored)
	a.Restore(stored)
	for _, window := range tr.windows() {
		if window.Start.Before(at(now)) {
			a.Learn(window)
		}
	}
	return a
}

// run ticks until a time, observing each window of tr once it has ended. A nil tr is silence.
func (a *aggregator) run(tr *traffic, until time.Duration) *aggregator {
	for a.now < until {
		from := a.now
		a.now = min(a.now+a.tick, until)
		if tr != nil {
			a.observe(tr, from-pipeline.WindowLength, a.now-pipeline.WindowLength)
		}
		a.judge()
	}
	return a
}

// observe replaces the windows that start in (from, to].
func (a *aggregator) observe(tr *traffic, from, to time.Duration) {
	for start := at(to).Truncate(pipeline.WindowLength); start.After(at(from)); start = start.Add(-pipeline.WindowLength) {
		a.Observe(tr.window(start.Unix()))
	}
}

func (a *aggregator) judge() {
	for _, alert := range a.Judge(at(a.now), a.feed) {
		a.updates = append(a.updates, alert)
		i := slices.IndexFunc(a.stored, func(old pipeline.Alert) bool { return old.ID == alert.ID })
		if alert.State == pipeline.StateFiring && (i < 0 || a.stored[i].Historical || a.stored[i].Severity != alert.Severity) {
			a.news = append(a.news, alert)
		}
		if i < 0 {
			a.stored = append(a.stored, alert)
		} else {
			a.stored[i] = alert
		}
	}
}
