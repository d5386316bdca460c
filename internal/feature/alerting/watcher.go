package alerting

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/oncall"
	"capwatch/internal/domain/platform"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
	"capwatch/pipeline/detect"
)

// storeTimeout turns a database that hangs into one that is down.
const storeTimeout = 15 * time.Second

var errNotLoaded = errors.New("nothing is being judged, because reading the stored history keeps failing or has not finished")

// Watcher feeds changed windows to the detector, and stores and announces what
// it finds. Its methods are for one goroutine.
type Watcher struct {
	db       aggregatedb.DB
	config   detect.Config
	accounts func() *business.Directory
	announce func(pipeline.Alert)
	log      *slog.Logger

	reloader  reloader
	detector  *detect.Detector
	senders   *platform.Senders
	grouper   *platform.Grouper
	judgeFrom time.Time
	observed  map[int64]uint64 // each minute's digest, as the detector has it

	states    map[string]pipeline.Alert // the open alerts, as last announced
	unsaved   map[string]pipeline.Alert
	baselines []pipeline.Baseline // unsaved
	events    []oncall.Event      // unsaved

	losses        lossWatch
	labelsChecked time.Time
	inputs        inputs
	brakes        brakeWatch
}

// NewWatcher returns a watcher that calls announce with each new or changed alert.
// accounts gives the accounts file as it is now, or always nil.
func NewWatcher(db aggregatedb.DB, config detect.Config, accounts func() *business.Directory, announce func(pipeline.Alert), log *slog.Logger) *Watcher {
	config = forAccounts(config, accounts)
	return &Watcher{
		db: db, config: config, accounts: accounts, announce: announce, log: log,
		detector: detect.New(config), senders: new(platform.Senders), grouper: platform.NewGrouper(config),
		states: map[string]pipeline.Alert{}, unsaved: map[string]pipeline.Alert{},
	}
}

// Resume prepares for Step. Windows from judgeFrom on may hold incidents that no
// aggregator has seen; stored are the recent alerts.
func (w *Watcher) Resume(progress Progress, stored []pipeline.Alert, judgeFrom, now time.Time) {
	w.reloader = reloader{progress: progress, wanted: true, wantedAt: now, judgeFrom: judgeFrom}
	w.grouper.Restore(stored)
	for _, alert := range stored {
		if _, newer := w.states[alert.ID]; !newer && alert.State == pipeline.StateFiring {
			w.states[alert.ID] = alert
		}
	}
}

// JudgeHealthOnly judges only the pipeline's own health, for while the database cannot be read.
func (w *Watcher) JudgeHealthOnly(now time.Time, feed detect.Feed) {
	feed.StoreDown = true
	w.announceAll(w.keep(w.detector.Judge(now, feed), now))
}

// Step judges the windows as they are now. After an error, which means an
// outage, the next Step takes up what this one left.
func (w *Watcher) Step(ctx context.Context, now time.Time, feed detect.Feed) error {
	l, err := w.reloader.poll(now, feed, w.detector.Mutable(), func(judgeFrom time.Time) loadedDetector {
		return loadDetector(ctx, w.db, w.config, judgeFrom, now)
	})
	limited, cancel := context.WithTimeout(ctx, storeTimeout) // not for the reload, which outlives this call
	defer cancel()
	if l != nil {
		w.adopt(l)
	}
	if err == nil {
		err = w.judgeLosses(limited, now)
	}
	if err == nil {
		err = w.judgeLabels(limited, now)
	}
	if err == nil && w.reloader.overdue(now) {
		// The database answers, so the alert can also be stored for Grafana to show.
		w.JudgeHealthOnly(now, feed)
		return errors.Join(errNotLoaded, w.save(limited))
	}
	if err == nil && !feed.StoreDown && w.reloader.holding(now) {
		return nil
	}
	if err == nil && w.reloader.loaded {
		err = w.observe(limited)
	}
	if err == nil && w.reloader.loaded {
		err = w.readInputs(limited, now)
	}
	feed = w.inputs.addTo(feed)
	if err != nil {
		w.JudgeHealthOnly(now, feed)
		return err
	}
	found := w.detector.Judge(now, feed)
	w.keepBaselines()
	// An alert is stored before it is announced, so that a crash between the two repeats nothing.
	found = w.keep(found, now)
	err = w.save(limited)
	w.announceAll(found)
	if err != nil {
		return err
	}
	return w.saveBrakes(limited, now, feed)
}

// Open counts the alerts that are firing.
func (w *Watcher) Open() int { return len(w.states) }

func (w *Watcher) adopt(l *loadedDetector) {
	w.detector, w.senders, w.judgeFrom, w.observed = l.detector, l.senders, l.judgeFrom, nil
	w.inputs.read = time.Time{}
	// The old detector went on while the new one learned.
	current := maps.Clone(w.states)
	maps.Copy(current, w.reloader.takeMissed())
	for _, alert := range w.grouper.Firing() { // one that is held has been neither stored nor announced
		current[alert.ID] = alert
	}
	w.detector.Restore(slices.DeleteFunc(slices.Collect(maps.Values(current)), judgedApart))
	w.log.Debug("learned the stored history", "took", l.cost)
}

// observe gives the detector every minute that has changed.
func (w *Watcher) observe(ctx context.Context) error {
	digests, err := w.db.Digests(ctx, w.detector.Mutable())
	if err != nil {
		return err
	}
	var changed []int64
	for minute, digest := range digests {
		if w.observed[minute] != digest {
			changed = append(changed, minute)
		}
	}
	if len(changed) > 0 {
		slices.Sort(changed)
		span := aggregate.Span{From: time.Unix(changed[0], 0), To: time.Unix(changed[len(changed)-1]+60, 0)}
		cells := map[int64][]pipeline.Cell{}
		if err := w.db.Windows(ctx, span, func(window pipeline.Window) { cells[window.Start.Unix()] = window.Cells }); err != nil {
			return err
		}
		for _, minute := range changed {
			for start := minute; start < minute+60; start += int64(pipeline.WindowLength / time.Second) {
				window := pipeline.Window{Start: time.Unix(start, 0).UTC(), Cells: cells[start]}
				w.detector.Observe(window)
				w.senders.Note(window)
			}
		}
	}
	w.observed = digests
	return nil
}

func (w *Watcher) keepBaselines() {
	for _, baseline := range w.detector.Baselines() {
		if baseline.Hour.Add(time.Hour).After(w.judgeFrom) {
			w.baselines = append(w.baselines, baseline)
		}
	}
}

// keep groups alerts and queues them to be saved, except those about history that was judged before.
func (w *Watcher) keep(found []pipeline.Alert, now time.Time) []pipeline.Alert {
	found = slices.DeleteFunc(found, func(a pipeline.Alert) bool { return a.Historical && a.LastBadAt.Before(w.judgeFrom) })
	found = w.grouper.Take(found, platform.Fleet{Directory: w.accounts(), Senders: w.senders}, now)
	for _, alert := range found {
		if !alert.Historical {
			w.events = append(w.events, oncall.Changes(w.states[alert.ID], alert, now)...)
		}
		w.unsaved[alert.ID] = alert
		w.reloader.noteRaised(alert)
	}
	return found
}

func (w *Watcher) save(ctx context.Context) error {
	if err := w.db.SaveAlerts(ctx, slices.Collect(maps.Values(w.unsaved))); err != nil {
		return err
	}
	clear(w.unsaved)
	if err := w.db.SaveEvents(ctx, w.events); err != nil {
		return err
	}
	w.events = nil
	if err := w.db.SaveBaselines(ctx, w.baselines); err != nil {
		return err
	}
	w.baselines = nil
	return nil
}

func (w *Watcher) announceAll(found []pipeline.Alert) {
	for _, alert := range found {
		before, open := w.states[alert.ID]
		if !open || before.State != alert.State || before.Severity != alert.Severity || (before.PartOf == nil) != (alert.PartOf == nil) {
			level := slog.LevelInfo
			if alert.State == pipeline.StateFiring {
				level = slog.LevelWarn
			}
			w.log.Log(context.Background(), level, "alert "+alert.State, "id", alert.ID, "rule", alert.Rule, "severity", alert.Severity,
				"scope", alert.Scope, "name", alert.Name, "historical", alert.Historical, "text", alert.Text)
		}
		w.states[alert.ID] = alert
		if alert.State == pipeline.StateResolved {
			delete(w.states, alert.ID)
		}
		w.announce(alert)
	}
}
