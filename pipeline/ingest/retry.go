package ingest

import (
	"context"
	"time"

	"capwatch/pipeline"
)

const (
	firstPause = 100 * time.Millisecond
	lastPause  = 5 * time.Second
	// attemptTimeout frees a step from a connection that died without a word.
	attemptTimeout = 2 * time.Minute
)

// retry repeats a step until it works, finds a wrong setting, or ctx ends.
func (l Loop) retry(ctx context.Context, step Step, attempt func(context.Context) error) error {
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		limited, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := attempt(limited)
		cancel()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if pipeline.IsSettingError(err) {
			return err
		}
		l.Observer.Tried(step, err)
		if err == nil {
			return nil
		}
		if sleep(ctx, pause); ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}
