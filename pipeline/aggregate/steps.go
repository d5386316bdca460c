package aggregate

import (
	"context"
	"slices"
	"time"

	"capwatch/internal/format/chunks"
)

// mostListed keeps a statement that lists minutes or hours within the server's limit on its length.
const mostListed = 5000

// step is one bounded piece of a pass. It returns the steps that must follow it at once.
// With an error, it may return smaller ones to try in its place.
type step func(ctx context.Context) ([]step, error)

// runFirst does the first step, and returns what is left.
func runFirst(ctx context.Context, steps []step) ([]step, error) {
	next, err := steps[0](ctx)
	if err != nil && next == nil {
		return steps, err
	}
	return append(next, steps[1:]...), err
}

// inChunks covers span with steps that each do work on about limit facts. volumes are span's.
func inChunks(span Span, volumes []Volume, limit uint64, work func(context.Context, Span) error) (steps []step) {
	for _, part := range chunks.Cut(span, volumes, limit) {
		steps = append(steps, func(ctx context.Context) ([]step, error) {
			err := work(ctx, part)
			if own := within(volumes, part); err != nil && len(own) > 1 {
				// It may have been too much for the server's memory or time limit.
				return inChunks(part, own, total(own)/2, work), err
			}
			return nil, err
		})
	}
	return steps
}

// inLists is inChunks for work that takes a list of minutes or hours.
func inLists(volumes []Volume, limit uint64, work func(context.Context, []time.Time) error) []step {
	if len(volumes) == 0 {
		return nil
	}
	volumes = slices.Clone(volumes)
	for i := range volumes {
		volumes[i].Facts = max(volumes[i].Facts, limit/mostListed)
	}
	return inChunks(spanOf(volumes), volumes, limit, func(ctx context.Context, span Span) error {
		return work(ctx, starts(within(volumes, span)))
	})
}

func within(volumes []Volume, span Span) []Volume {
	first := func(t time.Time) int {
		i, _ := slices.BinarySearchFunc(volumes, t, func(v Volume, t time.Time) int { return v.Minute.Compare(t) })
		return i
	}
	return volumes[first(span.From):first(span.To)]
}

func starts(volumes []Volume) (times []time.Time) {
	for _, v := range volumes {
		times = append(times, v.Minute)
	}
	return times
}

func total(volumes []Volume) (facts uint64) {
	for _, v := range volumes {
		facts += v.Facts
	}
	return facts
}

func spanOf(volumes []Volume) Span {
	return Span{volumes[0].Minute, volumes[len(volumes)-1].Minute.Add(time.Minute)}
}

// grouped adds up volumes, which are in order, by hour or by day.
func grouped(volumes []Volume, length time.Duration) (sums []Volume) {
	for _, v := range volumes {
		if start := v.Minute.Truncate(length); len(sums) == 0 || !sums[len(sums)-1].Minute.Equal(start) {
			sums = append(sums, Volume{Minute: start})
		}
		sums[len(sums)-1].Facts += v.Facts
	}
	return sums
}
