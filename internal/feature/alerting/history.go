package alerting

import (
	"cmp"
	"context"
	"slices"
	"time"

	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/domain/platform"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
	"capwatch/pipeline/detect"
)

const (
	day = 24 * time.Hour
	// historySpan is two half-lives of the detector's memory.
	historySpan = 14 * day
	// warmUp is the history learned before a time that is judged anew.
	warmUp = 7 * day
	// unsettled is the newest history, which is observed rather than learned
	// because it is still changing.
	unsettled = 10 * time.Minute
)

// loadedDetector is a new detector that has learned the stored history.
type loadedDetector struct {
	detector *detect.Detector
	senders  *platform.Senders
	// judgeFrom is the start of the windows that no detector has judged yet. Findings
	// before it are dropped: the detector that saw those windows live knew more.
	judgeFrom time.Time
	noHistory bool // there was no history
	cost      time.Duration
	err       error
}

func loadDetector(ctx context.Context, db aggregatedb.DB, config detect.Config, judgeFrom, now time.Time) (l loadedDetector) {
	defer func(started time.Time) { l.cost = time.Since(started) }(time.Now())
	l = loadedDetector{detector: detect.New(config), senders: new(platform.Senders), judgeFrom: judgeFrom, noHistory: true}
	start := now.Add(-historySpan)
	if judgeFrom.Add(-warmUp).Before(start) {
		start = judgeFrom.Add(-warmUp)
	}
	history := aggregate.Span{From: start.Truncate(time.Minute), To: now.Add(-unsettled).Truncate(time.Minute)}

	stored, alertsErr := db.Alerts(ctx, from(history.From))
	notices, noticesErr := db.Notices(ctx, history.From)
	mutes, mutesErr := db.Mutes(ctx, history.From)
	if l.err = cmp.Or(alertsErr, noticesErr, mutesErr); l.err != nil {
		return l
	}
	l.detector.SetNotices(notices)
	l.detector.SetMutes(forDetector(mutes))
	l.detector.Restore(slices.DeleteFunc(stored, judgedApart))
	l.err = db.Windows(ctx, history, func(w pipeline.Window) {
		l.noHistory = false
		l.detector.Learn(w)
		l.senders.Note(w)
	})
	return l
}
