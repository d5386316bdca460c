package grafanatest

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"capwatch/internal/adapter/kafka"
	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/app/ingestsvc"
	"capwatch/internal/app/process"
	"capwatch/internal/base/settings"
	"capwatch/internal/feature/alerting"
	"capwatch/internal/feature/sim"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
	"capwatch/pipeline/detect"
)

// Replay takes a player's events up to a time the whole way: onto the topics,
// through the ingest service, into windows and past the detector. It returns
// every alert so far.
func (s *Stack) Replay(ctx context.Context, player *sim.Player, until time.Time) ([]pipeline.Alert, error) {
	if err := s.Ingest(ctx, func(ctx context.Context, sink sim.Sink) error { return player.CatchUp(ctx, until, sink) }); err != nil {
		return nil, err
	}
	if err := aggregate.Settle(ctx, aggregatedb.New(s.Store)); err != nil {
		return nil, err
	}
	outcome, err := alerting.Replay(ctx, aggregatedb.New(s.Store), settings.Defaults[detect.Config](), nil)
	return outcome.Alerts, err
}

// Ingest runs the ingest service until all that play produces is stored.
func (s *Stack) Ingest(ctx context.Context, play func(context.Context, sim.Sink) error) error {
	config, err := settings.From[ingestsvc.Config](s.Env)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	running, stop := context.WithCancel(ctx)
	group.Go(func() error {
		err := ingestsvc.Run(running, config, prometheus.NewRegistry(), new(process.Readiness), slog.New(slog.DiscardHandler))
		if running.Err() != nil {
			err = nil
		}
		return err
	})
	group.Go(func() error {
		defer stop()
		if err := produce(ctx, config.Kafka, play); err != nil {
			return err
		}
		return ingestsvc.Drain(ctx, config.Kafka)
	})
	return group.Wait()
}

func produce(ctx context.Context, config kafka.Config, play func(context.Context, sim.Sink) error) error {
	producer, err := kafka.NewProducer(ctx, config)
	if err != nil {
		return err
	}
	defer producer.Close()
	if err := play(ctx, sim.TopicSink(producer, config)); err != nil {
		return err
	}
	return producer.Flush(ctx)
}
