package allinone

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"capwatch/internal/adapter/kafka"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/app/api"
	"capwatch/internal/base/wait"
	"capwatch/internal/feature/demoview"
	"capwatch/internal/feature/sim"
	"capwatch/pipeline"
)

// Demo feeds the pipeline a simulated shop, one of whose campaigns goes bad.
type Demo struct {
	View                    demoview.View
	UntilAlert              bool
	HintsDuring, HintsAfter []demoview.Hint
}

// Run shows the demo until ctx ends, or it has been seen.
func (d Demo) Run(ctx context.Context, config ServeConfig, options Options) (err error) {
	listener, err := api.Listen(ctx, config.API.API, true, options.Log)
	if listener == nil && err == nil {
		listener, err = api.Listen(ctx, api.Config{Addr: "127.0.0.1:0"}, false, options.Log)
	}
	if err != nil {
		return err
	}
	defer listener.Close()
	config.linkTo(listener)
	if !d.UntilAlert { // the engines would stop before anyone could look
		d.HintsDuring = append([]demoview.Hint{{Purpose: "The console", Command: api.Address(listener)}}, d.HintsDuring...)
	}
	running, err := Start(ctx, config.Stack, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, running.Close()) }()
	defer d.View.Close(d.HintsAfter)
	d.View.Step("Started a Kafka broker and ClickHouse on loopback")
	running.startMonitor(config.Monitor)
	running.startAPI(config.API, listener)
	return running.Do(ctx, func(ctx context.Context) error { return d.play(ctx, running) })
}

// healthyAtLeast is how long the live campaign runs well once the week is in.
const healthyAtLeast = 7 * time.Second

// play loads the shop's week, and then watches its live traffic.
func (d Demo) play(ctx context.Context, running *Stack) error {
	producer, err := kafka.NewProducer(ctx, running.Kafka)
	if err != nil {
		return err
	}
	defer producer.Close()
	shop := sim.ShopOptions{Seed: 1, End: time.Now(), Days: 7, Scale: 1}
	sink, player := sim.TopicSink(producer, running.Kafka), sim.NewPlayer(shop.Live())
	defer player.Close()

	d.View.Step("Ingesting a simulated week of webhooks and send records")
	running.StartIngest()
	if err := player.CatchUp(ctx, shop.End, sink); err != nil {
		return err
	}
	if err := producer.Flush(ctx); err != nil {
		return err
	}
	if err := running.Drain(ctx); err != nil {
		return err
	}

	d.View.Step("Counting the week, and learning each audience's usual rate")
	running.StartAggregate()
	if err := running.Engines.WriteEnv(); err != nil {
		return err
	}
	// The campaign is already under way, so that it has a healthy start to show.
	// It turns as a window opens, so that the first bad window is decisive.
	goesBad := time.Now().Add(healthyAtLeast + pipeline.WindowLength).Truncate(pipeline.WindowLength)
	incident := shop.Incident(goesBad.Add(-time.Minute), goesBad)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return sim.PlayLive(ctx, player, incident, sink) })
	group.Go(func() error { return d.watch(ctx, running) })
	if err := group.Wait(); !errors.Is(err, errSeenEnough) {
		return err
	}
	return nil
}

// errSeenEnough ends the demo: the alert has fired, or nobody reads the output any more.
var errSeenEnough = errors.New("seen enough")

func (d Demo) watch(ctx context.Context, running *Stack) error {
	judged := false
	return wait.Until(ctx, time.Second, func() (bool, error) {
		snapshot, err := demoview.Read(ctx, reportdb.New(running.DB), time.Now())
		judged = judged || snapshot.Judged()
		switch {
		case ctx.Err() != nil:
			return false, ctx.Err()
		case err != nil:
			d.View.Stale(err)
		case judged:
			return false, d.show(snapshot)
		}
		return false, nil
	})
}

func (d Demo) show(snapshot demoview.Snapshot) error {
	err := d.View.Show(snapshot, d.HintsDuring)
	switch {
	case errors.Is(err, syscall.EPIPE):
		return errSeenEnough
	case err != nil:
		return fmt.Errorf("write the view: %w", err)
	case d.UntilAlert && snapshot.Paged():
		return errSeenEnough
	}
	return nil
}
