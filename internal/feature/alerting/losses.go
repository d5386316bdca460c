package alerting

import (
	"context"
	"maps"
	"slices"
	"time"

	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

const lossesEvery = 5 * time.Second

// lossWatch remembers the last check, so that alerts are read only while a loss is new or open.
type lossWatch struct {
	checked time.Time
	judged  int // how many losses there were then
}

// judgeLosses pages for the offsets that ingest has recorded as lost.
func (w *Watcher) judgeLosses(ctx context.Context, now time.Time) error {
	if now.Sub(w.losses.checked) < lossesEvery {
		return nil
	}
	losses, err := w.db.Losses(ctx)
	if err != nil {
		return err
	}
	if len(losses) != w.losses.judged || slices.ContainsFunc(slices.Collect(maps.Values(w.states)), detect.AboutLoss) {
		stored, err := w.db.Alerts(ctx, from(now.Add(-detect.LossMemory)))
		if err != nil {
			return err
		}
		known := map[string]pipeline.Alert{}
		for _, alert := range stored {
			known[alert.ID] = alert
		}
		// This process must resolve the alerts that it announced, so its state overrides the stored one.
		maps.Copy(known, w.unsaved)
		maps.Copy(known, w.states)
		found := w.keep(w.config.JudgeLosses(losses, known, now), now)
		defer w.announceAll(found)
		if err := w.save(ctx); err != nil {
			return err
		}
	}
	w.losses = lossWatch{checked: now, judged: len(losses)}
	return nil
}
