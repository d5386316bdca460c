package alerting

import (
	"context"
	"time"

	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/platform"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
	"capwatch/pipeline/detect"
)

// Replay judges every stored window in event time, and stores the alerts and
// baselines. It notifies nobody. accounts is nil with no accounts file.
func Replay(ctx context.Context, db aggregatedb.DB, config detect.Config, accounts *business.Directory) (platform.Outcome, error) {
	outcome, baselines, err := judgeAll(ctx, db, config, accounts)
	if err == nil {
		err = db.SaveBaselines(ctx, baselines)
	}
	if err == nil {
		err = db.SaveAlerts(ctx, outcome.Alerts)
	}
	return outcome, err
}

// Backtest is Replay that stores nothing.
func Backtest(ctx context.Context, db aggregatedb.DB, config detect.Config, accounts *business.Directory) (platform.Outcome, error) {
	outcome, _, err := judgeAll(ctx, db, config, accounts)
	return outcome, err
}

func judgeAll(ctx context.Context, db aggregatedb.DB, config detect.Config, accounts *business.Directory) (_ platform.Outcome, _ []pipeline.Baseline, err error) {
	config = forAccounts(config, func() *business.Directory { return accounts })
	if config.Notices, err = db.Notices(ctx, time.Time{}); err != nil {
		return platform.Outcome{}, nil, err
	}
	fleet := platform.Fleet{Directory: accounts, Senders: new(platform.Senders)}
	alerts, baselines := detect.Replay(config, func(yield func(pipeline.Window) bool) {
		wanted := true
		err = db.Windows(ctx, from(time.Time{}), func(w pipeline.Window) {
			fleet.Senders.Note(w)
			wanted = wanted && yield(w)
		})
	})
	return platform.Replay(config, alerts, fleet), baselines, err
}

// from is all time from start on.
func from(start time.Time) aggregate.Span {
	return aggregate.Span{From: start, To: time.Unix(1<<32, 0)}
}
