package aggregate

import (
	"context"
	"slices"
	"time"

	"capwatch/internal/format/chunks"
	"capwatch/internal/format/folding"
)

// pass folds some messages, and then sums the windows that they are in.
type pass struct {
	store folding.Store
	state folding.State
	folds []folding.Selection
	// accountsMoved has all retries found again, since a cap counts only within its business.
	accountsMoved bool

	from      time.Time // no earlier window is summed
	since     time.Time // a minute is summed if a row of it was written from then on
	estimated time.Time // and so is every minute from this one on, unless it is zero
	live      time.Time // the tick may write the windows from here on

	listed time.Time // when the pass looked for changed minutes
}

func (p *pass) steps() (steps []step) {
	for _, selection := range p.folds {
		steps = append(steps, p.fold(selection))
	}
	if p.accountsMoved {
		steps = append(steps, p.markAgain)
	}
	if steps == nil && p.estimated.IsZero() {
		return nil
	}
	return append(steps, p.sum)
}

func (p *pass) volumes(ctx context.Context, selection folding.Selection) ([]Volume, error) {
	found, err := p.store.SelectedVolumes(ctx, selection)
	volumes := make([]Volume, len(found))
	for i, v := range found {
		volumes[i] = v
	}
	return volumes, err
}

func (p *pass) fold(selection folding.Selection) step {
	return func(ctx context.Context) ([]step, error) {
		volumes, err := p.volumes(ctx, selection)
		if err != nil {
			return nil, err
		}
		var steps []step
		for _, span := range chunks.Cut(Span{selection.From, selection.To}, volumes, mostMarked) {
			steps = append(steps, p.foldAndMark(selection, span, within(volumes, span))...)
		}
		return steps, nil
	}
}

// mostMarked is how many facts are folded before their retries are found. That search may read all
// history, but needs less memory than a fold, so several chunks share one.
const mostMarked = 4 * chunks.MostFacts

func (p *pass) foldAndMark(selection folding.Selection, span Span, volumes []Volume) []step {
	var revisions []Volume
	folds := inChunks(span, volumes, chunks.MostFacts, func(ctx context.Context, part Span) error {
		selection.From, selection.To = part.From, part.To
		revision, err := p.store.Fold(ctx, selection)
		if err == nil {
			revisions = append(revisions, Volume{revision, max(total(within(volumes, part)), 1)})
		}
		return err
	})
	return append(folds, func(context.Context) ([]step, error) {
		slices.SortFunc(revisions, func(a, b Volume) int { return a.Minute.Compare(b.Minute) }) // the server's clock may step back
		return inChunks(spanOf(revisions), revisions, total(revisions), func(ctx context.Context, some Span) error {
			return p.store.MarkAfterCap(ctx, some.From, some.To, selection.Since)
		}), nil
	})
}

func (p *pass) markAgain(ctx context.Context) ([]step, error) {
	volumes, err := p.volumes(ctx, folding.Selection{From: p.from, To: endOfTime()})
	if err != nil || len(volumes) == 0 {
		return nil, err
	}
	return inChunks(spanOf(volumes), volumes, mostMarked, func(ctx context.Context, some Span) error {
		return p.store.MarkAgain(ctx, some.From, some.To)
	}), nil
}

func (p *pass) sum(ctx context.Context) ([]step, error) {
	all, listed, err := p.store.Minutes(ctx, latest(p.from, p.state.Frozen), p.since)
	if err != nil {
		return nil, err
	}
	p.listed = listed
	// An hour is rolled up from its 10 s windows, so if those may have expired, all of it is summed.
	wholeHours := map[int64]bool{}
	for _, minute := range all {
		if hour := minute.Start.Truncate(time.Hour); hour.Before(p.state.Expiring) && p.changed(minute) {
			wholeHours[hour.Unix()] = true
		}
	}
	minutes := volumesOf(all, func(m folding.Minute) bool { return p.changed(m) || wholeHours[m.Start.Truncate(time.Hour).Unix()] })
	if minutes == nil {
		return nil, nil
	}
	limitLabels := func(ctx context.Context) ([]step, error) {
		over, err := p.store.LimitLabels(ctx, starts(grouped(minutes, day)))
		if err != nil {
			return nil, err
		}
		return p.sums(volumesOf(all, func(m folding.Minute) bool { return slices.ContainsFunc(over, m.Start.Truncate(day).Equal) })), nil
	}
	return append(p.sums(minutes), limitLabels), nil
}

func (p *pass) changed(minute folding.Minute) bool {
	estimated := !p.estimated.IsZero() && !minute.Start.Before(p.estimated)
	// Where all messages were folded, a window that is left with none must be emptied.
	refolded := slices.ContainsFunc(p.folds, func(s folding.Selection) bool { return s.Offsets == nil && s.Covers(minute.Start) })
	return minute.Changed || estimated || refolded
}

func (p *pass) sums(minutes []Volume) []step {
	sum := func(ctx context.Context, minutes []time.Time) error {
		return p.store.Sum(ctx, minutes, p.live, p.state.Now)
	}
	return append(inLists(minutes, mostSummed, sum), inLists(grouped(minutes, time.Hour), mostSummed, p.store.SumHours)...)
}

// mostSummed bounds the memory of one sum, in messages. Each can be a cell of its own.
const mostSummed = 500_000

func volumesOf(minutes []folding.Minute, wanted func(folding.Minute) bool) (volumes []Volume) {
	for _, minute := range minutes {
		if wanted(minute) {
			volumes = append(volumes, Volume{minute.Start, minute.Messages})
		}
	}
	return volumes
}
