package notify

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"capwatch/pipeline"
)

// RedeliveryWindow is how long after an alert resolves a restart still delivers it.
const RedeliveryWindow = 24 * time.Hour

// DeliveryLog remembers, across restarts, what each channel has accepted and which
// pages it has refused.
type DeliveryLog interface {
	LastSent(ctx context.Context, channel string, since time.Time) ([]pipeline.Alert, error)
	SaveLastSent(ctx context.Context, channel string, alert pipeline.Alert) error
}

// Outbox keeps sending each alert to each channel until the channel accepts it. It
// works from memory, so that it can report an outage of the delivery log's database.
// Where memory and log disagree after a crash, a page is repeated rather than lost.
type Outbox struct {
	workers  []*channelWorker
	recorder *recorder
}

// NewOutbox returns an outbox that delivers once Run is called.
func NewOutbox(channels []Channel, deliveryLog DeliveryLog, registry prometheus.Registerer, log *slog.Logger) *Outbox {
	deliveries := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "capwatch_alert_deliveries_total", Help: "Attempts to deliver an alert, by channel and result.",
	}, []string{"channel", "result"})
	outbox := &Outbox{recorder: &recorder{deliveryLog: deliveryLog, log: log, wake: make(signal, 1), unsaved: map[logKey]*pipeline.Alert{}}}
	for _, channel := range channels {
		outbox.workers = append(outbox.workers, &channelWorker{
			channel: channel, recorder: outbox.recorder, wake: make(signal, 1), log: log.With("channel", channel.name),
			accepted: deliveries.WithLabelValues(channel.name, "accepted"), failed: deliveries.WithLabelValues(channel.name, "failed"),
			queue: queue{repeat: channel.repeat, alerts: map[string]*alertState{}, setAside: map[string]bool{}},
		})
	}
	return outbox
}

// Resume takes up the stored alerts that are open or resolved within RedeliveryWindow,
// and queues for each channel what it had not yet accepted.
func (o *Outbox) Resume(ctx context.Context, stored []pipeline.Alert, now time.Time) error {
	for _, w := range o.workers {
		lastSent, err := o.recorder.deliveryLog.LastSent(ctx, w.channel.name, now.Add(-RedeliveryWindow))
		if err != nil {
			return err
		}
		refused, err := o.recorder.deliveryLog.LastSent(ctx, w.channel.refusedKey(), now.Add(-RedeliveryWindow))
		if err != nil {
			return err
		}
		w.queue.resume(stored, lastSent, refused)
	}
	return nil
}

// Post hands over an alert's new state. It never blocks.
func (o *Outbox) Post(alert pipeline.Alert) {
	if alert.Historical {
		return
	}
	for _, w := range o.workers {
		w.queue.post(alert)
		w.wake.raise()
	}
}

// Pending counts the notifications that have not been accepted yet.
func (o *Outbox) Pending() (pending int) {
	for _, w := range o.workers {
		pending += w.queue.pending()
	}
	return pending
}

// Run delivers until ctx ends. No channel waits for another.
func (o *Outbox) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, w := range o.workers {
		running.Go(func() { w.run(ctx) })
	}
	o.recorder.run(ctx)
	running.Wait()
	for _, w := range o.workers {
		w.noteMissed()
	}
	o.recorder.save(ctx)
}
