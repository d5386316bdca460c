package aggregate

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"capwatch/internal/format/chunks"
	"capwatch/internal/format/folding"
)

const (
	// abandonedAfter is how long another run may save no progress before this one does its work again.
	abandonedAfter = time.Hour
	// tickReach is how far back a tick may write, with room to spare.
	tickReach = 10 * time.Minute
	// historyPerPass is how many facts of unfolded history a pass takes, so that new ones do not wait long.
	historyPerPass = 4 * chunks.MostFacts
	// A quick pass folds the messages of the last hour or two, from the facts of the last few.
	quickReach, quickLookback = time.Hour, 3 * time.Hour
)

// settler plans passes, and keeps the record of how far they have got.
type settler struct {
	store folding.Store
	run   uint64

	resumed  bool
	progress folding.Progress
	facts    uint64    // how many were stored at the last full pass
	quick    time.Time // how far the quick passes have got
}

func newSettler(store folding.Store) *settler { return &settler{store: store, run: rand.Uint64()} }

// Settle makes every window that is not frozen exact, and returns when done.
func Settle(ctx context.Context, store Store) (err error) {
	steps := []step{recompute(store, time.Time{})}
	if folder, ok := store.(folding.Store); ok {
		steps = []step{newSettler(folder).everything}
	}
	for len(steps) > 0 && err == nil {
		steps, err = runFirst(ctx, steps)
	}
	return err
}

// everything folds all history, whatever other runs have done.
func (s *settler) everything(ctx context.Context) ([]step, error) {
	state, err := s.store.State(ctx)
	if err != nil {
		return nil, err
	}
	if !s.resumed {
		s.resumed, s.progress = true, nothingFolded(state)
	}
	steps, err := s.plan(ctx, state, time.Time{}, endOfTime())
	if err != nil {
		return nil, err
	}
	return append(steps, func(context.Context) ([]step, error) {
		if s.hasHistoryLeft() {
			return []step{s.everything}, nil
		}
		return nil, nil
	}), nil
}

func nothingFolded(state folding.State) folding.Progress {
	return folding.Progress{Mark: state.Mark, Rules: state.Rules, Summed: state.Now, FoldedFrom: endOfTime()}
}

func (s *settler) hasHistoryLeft() bool { return s.progress.FoldedFrom.Unix() > 0 }

// fullPass makes the windows exact, but for history that is yet to be folded.
// The tick has estimated those from estimated on, unless that is zero.
func (s *settler) fullPass(ctx context.Context, estimated, now time.Time) ([]step, error) {
	state, err := s.store.State(ctx)
	if err != nil {
		return nil, err
	}
	tookOver, err := s.takeOver(ctx, state)
	if err != nil {
		return nil, err
	}
	if tookOver { // that run's last estimates may never have been replaced
		estimated = earliest(estimated, s.progress.Through.Add(-tickReach))
	}
	return s.plan(ctx, state, estimated, now.Add(-tickReach))
}

// takeOver goes back to where other runs stopped, since they may have left work half done.
// At the start it cannot tell those from the live ones, and takes all.
func (s *settler) takeOver(ctx context.Context, state folding.State) (bool, error) {
	silent, progress := abandonedAfter, s.progress
	if !s.resumed {
		silent, progress = 0, nothingFolded(state)
	}
	runs, err := s.store.Abandoned(ctx, silent)
	delete(runs, s.run)
	if err != nil || len(runs) == 0 && s.resumed {
		return false, err
	}
	for i, other := range slices.Collect(maps.Values(runs)) {
		if i == 0 && !s.resumed {
			progress = other
		}
		progress = progress.With(other)
	}
	if err := s.store.SaveProgress(ctx, s.run, progress, slices.Collect(maps.Keys(runs))); err != nil {
		return false, err
	}
	s.resumed, s.progress = true, progress
	return len(runs) > 0, nil
}

// plan returns the steps of a full pass. The last saves its progress.
func (s *settler) plan(ctx context.Context, state folding.State, estimated, live time.Time) ([]step, error) {
	s.facts = state.Facts
	next := s.progress
	next.Mark, next.Rules = state.Mark, state.Rules
	if state.Codes != s.progress.Codes {
		next.FoldedFrom = endOfTime() // they decide which of a message's codes wins, and what a cap is
	}
	folds, err := s.changedMessages(ctx, state)
	if err != nil {
		return nil, err
	}
	if next.FoldedFrom.Unix() > 0 {
		history, err := s.newestHistory(ctx, next.FoldedFrom)
		if err != nil {
			return nil, err
		}
		folds, next.FoldedFrom = append(folds, history), history.From
	}
	p := &pass{store: s.store, state: state, folds: folds, from: next.FoldedFrom, since: next.Summed, estimated: estimated, live: live}
	p.accountsMoved = state.Businesses != s.progress.Businesses
	return append(p.steps(), func(ctx context.Context) ([]step, error) {
		next.Summed = latest(next.Summed, p.listed)
		if err := s.store.SaveProgress(ctx, s.run, next, nil); err != nil {
			return nil, err
		}
		s.progress = next
		return nil, nil
	}), nil
}

// changedMessages selects those that have gained facts, lost them to an erasure, or changed category.
func (s *settler) changedMessages(ctx context.Context, state folding.State) (folds []folding.Selection, err error) {
	mark, err := s.store.Missed(ctx, s.progress.Mark)
	if err != nil {
		return nil, err
	}
	news, err := s.store.News(ctx, mark)
	if err != nil {
		return nil, err
	}
	var miscategorised []time.Time
	if state.Categories != s.progress.Categories {
		if miscategorised, err = s.store.Miscategorised(ctx); err != nil {
			return nil, err
		}
	}
	gained := folding.Selection{Offsets: news.Offsets, Known: news.Known}
	return slices.Concat(inHours(news.Hours, gained), inHours(news.Erased, folding.Selection{}), inHours(miscategorised, folding.Selection{})), nil
}

// inHours repeats a selection for some hours, which are in order.
func inHours(hours []time.Time, selection folding.Selection) (folds []folding.Selection) {
	for some := range slices.Chunk(hours, mostListed) {
		selection.From, selection.To, selection.Hours = some[0], some[len(some)-1].Add(time.Hour), some
		folds = append(folds, selection)
	}
	return folds
}

// newestHistory selects whole hours up to a time, with about historyPerPass facts.
func (s *settler) newestHistory(ctx context.Context, to time.Time) (folding.Selection, error) {
	history := folding.Selection{From: time.Unix(0, 0), To: to}
	volumes, err := s.store.SelectedVolumes(ctx, history)
	var facts uint64
	for _, v := range slices.Backward(volumes) {
		if hourEnd := v.Minute.Truncate(time.Hour).Add(time.Hour); facts < historyPerPass {
			facts, to = facts+v.Facts, v.Minute.Truncate(time.Hour)
		} else if !hourEnd.After(to) {
			history.From = to
			break
		}
	}
	return history, err
}

// quickPass folds the new facts of recent messages without searching all history, so that
// retries show soon. It can be wrong about a message that began long before, so a
// full pass must follow it. It returns no steps if there is nothing to do.
func (s *settler) quickPass(ctx context.Context, now time.Time) ([]step, error) {
	state, err := s.store.State(ctx)
	if err != nil {
		return nil, err
	}
	news, err := s.store.News(ctx, folding.Mark{Through: latest(s.quick, s.progress.Through)})
	if err != nil {
		return nil, err
	}
	began := now.Add(-quickReach).Truncate(time.Hour)
	folds := inHours(slices.DeleteFunc(news.Hours, began.After),
		folding.Selection{Offsets: news.Offsets, Known: news.Known, Began: began, Since: now.Add(-quickLookback)})
	if folds == nil {
		return nil, nil
	}
	p := &pass{store: s.store, state: state, folds: folds, from: latest(began, s.progress.FoldedFrom), since: state.Now, live: now.Add(-tickReach)}
	return append(p.steps(), func(context.Context) ([]step, error) {
		s.quick = state.Through
		return nil, nil
	}), nil
}
