package aggregate

import (
	"context"
	"time"

	"capwatch/internal/format/chunks"
)

// recompute is the pass of a Store that keeps no folded messages: it folds
// all facts from a time on again.
func recompute(store Store, from time.Time) step {
	return func(ctx context.Context) ([]step, error) {
		frozen, err := store.FrozenBefore(ctx)
		if err != nil {
			return nil, err
		}
		volumes, err := store.Volumes(ctx, onward(latest(from, frozen)).hours())
		if err != nil || len(volumes) == 0 {
			return nil, err
		}
		return inChunks(spanOf(volumes).hours(), volumes, chunks.MostFacts, func(ctx context.Context, span Span) error {
			// An hour is rolled up with its last minute, since its other 10 s windows may have expired.
			hours := Span{span.From.Truncate(time.Hour), span.To.Truncate(time.Hour)}
			if err := store.Recompute(ctx, span); err != nil || !hours.From.Before(hours.To) {
				return err
			}
			return store.RollUp(ctx, hours)
		}), nil
	}
}
