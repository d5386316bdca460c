package notify

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"capwatch/internal/base/wait"
)

const sendTimeout = 10 * time.Second

// channelWorker delivers to one channel.
type channelWorker struct {
	channel          Channel
	queue            queue
	pace             pace
	recorder         *recorder
	log              *slog.Logger
	accepted, failed prometheus.Counter
	wake             signal
}

// signal wakes one goroutine, and never blocks.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// await returns at the signal, or after a moment in which something may have come due.
func (s signal) await(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-s:
	case <-time.After(shortestWait):
	}
}

// run chooses anew before each post, so that a page overtakes whatever was waiting.
func (w *channelWorker) run(ctx context.Context) {
	for ctx.Err() == nil && wait.Sleep(ctx, time.Until(w.pace.notBefore)) == nil {
		if d, found := w.queue.next(time.Now()); found {
			w.deliver(ctx, d)
		} else {
			w.wake.await(ctx)
		}
	}
}

func (w *channelWorker) deliver(ctx context.Context, d delivery) {
	limited, cancel := context.WithTimeout(ctx, sendTimeout)
	_, err := w.channel.send(limited, *d.alert, d.lastSent)
	cancel()
	now := time.Now()
	if err == nil {
		w.accepted.Inc()
		w.pace.accepted(now)
		w.queue.markSent(d, now)
		if d.news {
			w.recorder.note(w.channel.name, *d.alert)
		}
		return
	}
	if ctx.Err() != nil {
		return
	}
	w.failed.Inc()
	w.log.Warn("could not deliver an alert; will retry", "id", d.alert.ID, "error", err)
	if busy, ok := errors.AsType[*busyError](err); ok {
		w.pace.busy(now, busy.wait)
	} else {
		w.queue.putAside(d, now)
	}
	w.noteMissed()
}

// noteMissed keeps the pages that have not got through, tried or not. The store
// holds only an alert's last state, which by the next start may be resolved.
func (w *channelWorker) noteMissed() {
	for _, alert := range w.queue.newlyMissed() {
		w.recorder.note(w.channel.refusedKey(), alert)
	}
}
