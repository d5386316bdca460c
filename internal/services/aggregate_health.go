package services

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// aggregateHealth turns the outcome of each of aggregate's jobs into metrics,
// readiness, and one log line when a job starts or stops failing.
type aggregateHealth struct {
	instance   string
	ready      *Readiness
	log        *slog.Logger
	durations  *prometheus.HistogramVec
	failures   *prometheus.CounterVec
	open, owed prometheus.Gauge

	mu       sync.Mutex
	problems map[string]error
	tick     time.Duration
}

func newAggregateHealth(registry prometheus.Registerer, ready *Readiness, log *slog.Logger) *aggregateHealth {
	instance, _ := os.Hostname() // only a label
	metrics := promauto.With(registry)
	return &aggregateHealth{
		instance: instance, ready: ready, log: log, problems: map[string]error{},
		durations: metrics.NewHistogramVec(prometheus.HistogramOpts{
			Name: "capwatch_aggregate_job_seconds", Help: "How long a tick, a step of a sweep or a judgement took.",
			Buckets: prometheus.ExponentialBuckets(0.01, 3, 9),
		}, []string{"job"}),
		failures: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "capwatch_aggregate_job_failures_total", Help: "Jobs that failed, and will be done again.",
		}, []string{"job"}),
		open: metrics.NewGauge(prometheus.GaugeOpts{Name: "capwatch_alerts_firing", Help: "Alerts that are firing."}),
		owed: metrics.NewGauge(prometheus.GaugeOpts{Name: "capwatch_alerts_undelivered", Help: "Notifications that a channel has yet to accept."}),
	}
}

func (h *aggregateHealth) run(ctx context.Context, job string, work func() error) {
	started := time.Now()
	h.finish(ctx, job, started, work())
}

func (h *aggregateHealth) finish(ctx context.Context, job string, started time.Time, err error) {
	took := time.Since(started)
	h.durations.WithLabelValues(job).Observe(took.Seconds())
	if job == "tick" {
		h.mu.Lock()
		h.tick = took
		h.mu.Unlock()
	}
	h.report(ctx, job, err)
}

func (h *aggregateHealth) report(ctx context.Context, job string, err error) {
	if ctx.Err() != nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch before := h.problems[job]; {
	case err != nil && before == nil:
		h.log.Warn("waiting for ClickHouse", "job", job, "error", err)
	case err == nil && before != nil:
		h.log.Info("ClickHouse is back", "job", job)
	}
	if err != nil {
		h.failures.WithLabelValues(job).Inc()
	}
	h.problems[job] = err
	h.ready.Set("aggregate", errors.Join(slices.Collect(maps.Values(h.problems))...))
}

func (h *aggregateHealth) count(open, owed int) {
	h.open.Set(float64(open))
	h.owed.Set(float64(owed))
}

func (h *aggregateHealth) failing(job string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.problems[job] != nil
}

func (h *aggregateHealth) lastTick() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.tick
}
