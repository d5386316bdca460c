package aggregatesvc

import (
	"context"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"capwatch/internal/app/process"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// aggregateHealth turns the outcome of each of aggregate's steps into metrics,
// readiness and the log.
type aggregateHealth struct {
	*process.Outages
	instance      string
	durations     *prometheus.HistogramVec
	failures      *prometheus.CounterVec
	open, pending prometheus.Gauge
	unfolded      prometheus.Gauge
	tick          atomic.Int64 // how long the last one took
	tickBegan     atomic.Int64 // when the last that succeeded did, in Unix nanoseconds
}

func newAggregateHealth(registry prometheus.Registerer, ready *process.Readiness, log *slog.Logger) *aggregateHealth {
	instance, _ := os.Hostname() // only a label
	metrics := promauto.With(registry)
	return &aggregateHealth{
		Outages: process.NewOutages("aggregate", ready, log), instance: instance,
		durations: metrics.NewHistogramVec(prometheus.HistogramOpts{
			Name: "capwatch_aggregate_step_seconds", Help: "How long a tick, a step of a sweep or a judgement took.",
			Buckets: prometheus.ExponentialBuckets(0.01, 3, 9),
		}, []string{"step"}),
		failures: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "capwatch_aggregate_failures_total", Help: "Steps that failed, and will be done again.",
		}, []string{"step"}),
		unfolded: metrics.NewGauge(prometheus.GaugeOpts{
			Name: "capwatch_aggregate_unfolded_facts", Help: "Old facts that are yet to be folded, after an upgrade or a change of the watched codes.",
		}),
		open:    metrics.NewGauge(prometheus.GaugeOpts{Name: "capwatch_alerts_firing", Help: "Alerts that are firing."}),
		pending: metrics.NewGauge(prometheus.GaugeOpts{Name: "capwatch_alerts_undelivered", Help: "Notifications that a channel has yet to accept."}),
	}
}

func (h *aggregateHealth) run(ctx context.Context, step string, work func() error) {
	started := time.Now()
	h.finish(ctx, step, started, work())
}

func (h *aggregateHealth) finish(ctx context.Context, step string, started time.Time, err error) {
	took := time.Since(started)
	h.durations.WithLabelValues(step).Observe(took.Seconds())
	if step == "tick" {
		h.tick.Store(int64(took))
	}
	if step == "tick" && err == nil {
		h.tickBegan.Store(started.UnixNano())
	}
	h.report(ctx, step, err)
}

func (h *aggregateHealth) report(ctx context.Context, step string, err error) {
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		h.failures.WithLabelValues(step).Inc()
	}
	h.Report(step, err)
}

func (h *aggregateHealth) lastTick() time.Duration { return time.Duration(h.tick.Load()) }
