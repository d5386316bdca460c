package aggregate

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// The server refuses any list of minutes that is too much for it, which only halving gets past.
func TestEveryMinuteIsDoneOnceHoweverLittleTheServerTakes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var volumes []Volume
		minute := time.Unix(1796126400, 0)
		for range rapid.IntRange(1, 40).Draw(t, "minutes") {
			minute = minute.Add(time.Duration(rapid.IntRange(1, 200).Draw(t, "gap")) * time.Minute)
			volumes = append(volumes, Volume{minute, rapid.Uint64Range(0, 12_000).Draw(t, "facts")})
		}
		most := rapid.IntRange(1, 40).Draw(t, "the most minutes that the server takes")
		var done []time.Time
		steps := inLists(volumes, 10_000, func(_ context.Context, minutes []time.Time) error {
			if len(minutes) > most {
				return errors.New("too much")
			}
			done = append(done, minutes...)
			return nil
		})
		for tries := 0; len(steps) > 0 && tries < 1000; tries++ {
			steps, _ = runFirst(t.Context(), steps)
		}
		if !slices.Equal(done, starts(volumes)) {
			t.Fatalf("did %v of %v", done, volumes)
		}
	})
}
