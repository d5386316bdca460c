// Package aggregatesvc is the aggregate service: it keeps the windows, judges them and delivers alerts.
package aggregatesvc

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"capwatch/internal/adapter/kafka"
	"capwatch/internal/adapter/labelfiles"
	"capwatch/internal/adapter/notify"
	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/app/process"
	"capwatch/internal/domain/business"
	"capwatch/internal/feature/alerting"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
	"capwatch/pipeline/detect"

	"github.com/cenkalti/backoff/v5"

	"capwatch/internal/base/wait"
)

const (
	tickEvery      = 2 * time.Second
	judgeEvery     = time.Second
	heartbeatEvery = 10 * time.Second
	progressEvery  = 30 * time.Second
	// resumeMargin covers the backlog that the last aggregator had heard of but not finished.
	resumeMargin = time.Hour
)

// Config is the aggregate service's settings.
type Config struct {
	Kafka    kafka.Config
	Store    store.Config
	Policy   aggregate.Policy
	Labels   aggregatedb.Labels
	Lists    labelfiles.Config
	Alerting alerting.Config
	Notify   notify.Config
}

// aggregation is a running aggregate service.
type aggregation struct {
	db       *store.Store
	labels   aggregatedb.Labels
	accounts *labelfiles.Accounts
	outbox   *notify.Outbox
	watcher  *alerting.Watcher
	lag      atomic.Pointer[kafka.Lag] // ingest's latest; nil while Kafka cannot be asked
	admin    *kafka.Admin
	health   *aggregateHealth
	ready    *process.Readiness
	log      *slog.Logger

	unfolded uint64              // facts, as reportHistory last saw
	saved    *business.Directory // the accounts file, as the database has it
}

// Run keeps the windows exact, judges them and delivers alerts, until ctx ends.
func Run(ctx context.Context, config Config, registry prometheus.Registerer, ready *process.Readiness, log *slog.Logger) error {
	ready.Expect("aggregate")
	detector, err := config.Alerting.Detector()
	if err != nil {
		return err
	}
	accounts, err := labelfiles.OpenAccounts(config.Lists, log)
	if err != nil {
		return err
	}
	db, err := store.New(config.Store)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := kafka.EnsureTopics(ctx, config.Kafka); err != nil {
		return err
	}
	producer, err := kafka.NewProducer(ctx, config.Kafka)
	if err != nil {
		return err
	}
	defer producer.Close()
	admin, err := kafka.NewAdmin(ctx, config.Kafka)
	if err != nil {
		return err
	}
	defer admin.Close()

	topic := notify.Topic(func(ctx context.Context, key, value []byte) error {
		return producer.ProduceSync(ctx, config.Kafka.AlertsTopic, key, value, time.Time{})
	})
	outbox := notify.NewOutbox(append(config.Notify.Channels(), topic), aggregatedb.New(db), registry, log)
	a := aggregation{
		db: db, labels: config.Labels, accounts: accounts, outbox: outbox,
		watcher: alerting.NewWatcher(aggregatedb.New(db), detector, accounts.Current, outbox.Post, log),
		admin:   admin, health: newAggregateHealth(registry, ready, log), ready: ready, log: log,
	}
	return a.run(ctx, config.Policy)
}

func (a *aggregation) run(ctx context.Context, policy aggregate.Policy) error {
	var loops sync.WaitGroup
	defer loops.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	loops.Go(func() { a.outbox.Run(ctx) })
	loops.Go(func() { a.accounts.Watch(ctx) })
	loops.Go(func() { wait.Every(ctx, tickEvery, func() { a.measureLag(ctx) }) })

	// Alerts must flow before the database does: its absence is one.
	aggregator, err := backoff.Retry(ctx, func() (*aggregate.Aggregator, error) {
		aggregator, err := a.resume(ctx, policy)
		if pipeline.IsSettingError(err) {
			return nil, backoff.Permanent(err)
		}
		return aggregator, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(3*time.Second)), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, _ time.Duration) {
		a.health.report(ctx, "start", err)
		a.ready.Set("aggregate", err)
		a.watcher.JudgeHealthOnly(time.Now(), a.feed())
	}))
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	a.health.report(ctx, "start", nil)
	a.ready.Set("aggregate", nil)
	a.log.Info("aggregating")

	loops.Go(func() { maintainPeople(ctx, a.db, policy.KeepFacts, a.log) })
	loops.Go(func() {
		wait.Every(ctx, tickEvery, func() { a.health.run(ctx, "tick", func() error { return tick(ctx, aggregator) }) })
	})
	loops.Go(func() { wait.Every(ctx, time.Second/4, func() { a.sweep(ctx, aggregator) }) })
	loops.Go(func() { wait.Every(ctx, progressEvery, func() { a.reportHistory(ctx) }) })
	loops.Go(func() {
		wait.Every(ctx, judgeEvery, func() { a.health.report(ctx, "businesses", a.saveBusinesses(ctx)) })
	})
	var beat time.Time
	wait.Every(ctx, judgeEvery, func() {
		a.health.run(ctx, "judge", func() error {
			feed := a.feed()
			feed.StoreDown = feed.StoreDown || aggregator.Stuck()
			if err := a.watcher.Step(ctx, time.Now(), feed); err != nil || time.Since(beat) < heartbeatEvery {
				return err
			}
			beat = time.Now()
			return a.heartbeat(ctx)
		})
		a.health.open.Set(float64(a.watcher.Open()))
		a.health.pending.Set(float64(a.outbox.Pending()))
	})
	return nil
}

// resume prepares the database, and takes up where the last aggregator stopped.
func (a *aggregation) resume(ctx context.Context, policy aggregate.Policy) (*aggregate.Aggregator, error) {
	if err := a.db.Migrate(ctx, a.log); err != nil {
		return nil, err
	}
	if err := aggregatedb.New(a.db).ApplyPolicy(ctx, policy); err != nil {
		return nil, a.db.Explain(err)
	}
	a.saved = a.accounts.Current()
	if err := aggregatedb.New(a.db).SaveBusinesses(ctx, a.saved); err != nil {
		return nil, a.db.Explain(err)
	}
	last, err := aggregatedb.New(a.db).LastHeartbeat(ctx)
	if err != nil {
		return nil, err
	}
	now, since := time.Now(), last.Add(-resumeMargin)
	stored, err := aggregatedb.New(a.db).Alerts(ctx, aggregate.Span{From: now.Add(-notify.RedeliveryWindow), To: now.Add(notify.RedeliveryWindow)})
	if err != nil {
		return nil, err
	}
	if err := a.outbox.Resume(ctx, stored, now); err != nil {
		return nil, err
	}
	aggregator := aggregate.New(aggregatedb.New(a.db).WithLabels(a.labels), policy, since)
	a.watcher.Resume(aggregator, stored, since, now)
	return aggregator, nil
}

// saveBusinesses copies the accounts file to the database if it has been reloaded.
func (a *aggregation) saveBusinesses(ctx context.Context) error {
	current := a.accounts.Current()
	if current == a.saved {
		return nil
	}
	if err := aggregatedb.New(a.db).SaveBusinesses(ctx, current); err != nil {
		return err
	}
	a.saved = current
	return nil
}

// tick gives up on a database that hangs, so that the outage is noticed.
func tick(ctx context.Context, aggregator *aggregate.Aggregator) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	return aggregator.Tick(ctx, time.Now())
}

func (a *aggregation) sweep(ctx context.Context, aggregator *aggregate.Aggregator) {
	for ctx.Err() == nil {
		started := time.Now()
		worked, err := aggregator.Sweep(ctx, time.Now)
		if !worked {
			return
		}
		a.health.finish(ctx, "sweep", started, err)
		if err != nil {
			_ = wait.Sleep(ctx, 5*time.Second)
		}
	}
}

// reportHistory shows the progress of folding old facts, as after an upgrade.
func (a *aggregation) reportHistory(ctx context.Context) {
	left, err := aggregatedb.New(a.db).Unfolded(ctx)
	if err != nil {
		return // the tick reports an outage
	}
	a.health.unfolded.Set(float64(left))
	if left > 0 {
		a.log.Info("folding the stored history, newest first; late facts show in a day once it is folded", "facts_left", left)
	} else if a.unfolded > 0 {
		a.log.Info("the stored history is folded")
	}
	a.unfolded = left
}

// measureLag runs in a loop of its own, so that judging never waits for Kafka.
func (a *aggregation) measureLag(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if lag, err := a.admin.Lag(ctx); err == nil {
		a.lag.Store(&lag)
	} else {
		a.lag.Store(nil)
	}
}

func (a *aggregation) feed() detect.Feed {
	lag := a.lag.Load()
	feed := detect.Feed{Live: true, StoreDown: a.health.Failing("tick"), LagUnknown: lag == nil}
	feed.WindowsLag = time.Since(time.Unix(0, a.health.tickBegan.Load()))
	if lag != nil {
		feed.WebhooksLag, feed.SendsLag = lag.WebhooksWait, lag.SendsWait
	}
	return feed
}

func (a *aggregation) heartbeat(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, heartbeatEvery)
	defer cancel()
	beat := aggregatedb.Heartbeat{Instance: a.health.instance, Tick: a.health.lastTick(), Undelivered: a.outbox.Pending()}
	if lag := a.lag.Load(); lag != nil {
		beat.WebhooksLag, beat.SendsLag = &lag.Webhooks, &lag.Sends
		beat.LagSeconds = new(float32(max(lag.WebhooksWait, lag.SendsWait).Seconds()))
	}
	return aggregatedb.New(a.db).SaveHeartbeat(ctx, beat)
}

// maintainPeople saves opt-outs and expires identity links daily, until ctx ends. keep is the facts' retention.
func maintainPeople(ctx context.Context, db *store.Store, keep time.Duration, log *slog.Logger) {
	for pause := time.Minute; wait.Sleep(ctx, pause) == nil; {
		pause = 24 * time.Hour
		if err := peopledb.New(db).SaveOptOutsAndExpireLinks(ctx, time.Now(), keep); err != nil && ctx.Err() == nil {
			log.Warn("could not save opt-outs or expire identity links; trying again in an hour", "error", err)
			pause = time.Hour
		}
	}
}
