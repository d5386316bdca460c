package notify

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"capwatch/pipeline"
)

const saveTimeout = 3 * time.Second

// recorder writes the delivery log beside the deliveries, which must not wait for a database.
type recorder struct {
	deliveryLog DeliveryLog
	log         *slog.Logger
	wake        signal

	mu      sync.Mutex
	unsaved map[logKey]*pipeline.Alert
}

// logKey names a row of the delivery log.
type logKey struct{ channel, id string }

func (r *recorder) note(channel string, alert pipeline.Alert) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsaved[logKey{channel, alert.ID}] = &alert
	r.wake.raise()
}

func (r *recorder) run(ctx context.Context) {
	for r.wake.await(ctx); ctx.Err() == nil; r.wake.await(ctx) {
		r.save(ctx)
	}
}

// save outlasts ctx, so that a clean stop does not repeat a page at the next start.
func (r *recorder) save(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	r.mu.Lock()
	unsaved := maps.Clone(r.unsaved)
	r.mu.Unlock()
	for key, alert := range unsaved {
		if err := r.deliveryLog.SaveLastSent(ctx, key.channel, *alert); err != nil {
			r.log.Debug("could not record a delivery; will retry", "error", err)
			return
		}
		r.mu.Lock()
		if r.unsaved[key] == alert {
			delete(r.unsaved, key)
		}
		r.mu.Unlock()
	}
}
