package detect

import (
	"cmp"
	"iter"
	"slices"
)

// blockLength is the step of learning and of freezing. Once frames are a block
// old, the fold can be undone only to the start of a block, which saves memory.
const blockLength = 10 * minute

// frame is one mutable window, with what it takes to undo its part of the fold.
type frame struct {
	start    int64
	cells    []cell
	hasSends bool
	// An account's cells as a chain of places, counted from 1. Only a diagnosis needs it, and makes it.
	firstOf map[string]int32
	nextOf  []int32
	// opening saves the states that no earlier frame of this block changed, and
	// repeat saves the rest. repeat is dropped once the frame is a block old.
	opening      journal
	repeat       *journal
	undoLearning []func()
}

func (f *frame) cellsOf(account string) iter.Seq[*cell] {
	if f.firstOf == nil {
		f.firstOf, f.nextOf = map[string]int32{}, make([]int32, len(f.cells))
		for i, c := range slices.Backward(f.cells) {
			f.nextOf[i], f.firstOf[c.Account] = f.firstOf[c.Account], int32(i+1)
		}
	}
	return func(yield func(*cell) bool) {
		for place := f.firstOf[account]; place != 0 && yield(&f.cells[place-1]); {
			place = f.nextOf[place-1]
		}
	}
}

// journal holds states as they were before a frame changed them.
type journal struct {
	tracks []saved[trackState]
	groups []saved[groupState]
}

type saved[T any] struct {
	place *T
	was   T
}

func (j *journal) undo() {
	for i := range j.tracks {
		*j.tracks[i].place = j.tracks[i].was
	}
	for i := range j.groups {
		*j.groups[i].place = j.groups[i].was
	}
	j.tracks, j.groups = j.tracks[:0], j.groups[:0]
}

// journalFor returns where to save a state last changed at last; nil for nowhere.
func (f *frame) journalFor(last int64) *journal {
	if last < floor(f.start, blockLength) {
		return &f.opening
	}
	return f.repeat
}

func (f *frame) saveTrack(t *track) {
	if j := f.journalFor(t.last); j != nil {
		j.tracks = append(j.tracks, saved[trackState]{&t.trackState, t.trackState})
	}
}

func (f *frame) saveGroup(g *forecastGroup) {
	if j := f.journalFor(g.last); j != nil {
		j.groups = append(j.groups, saved[groupState]{&g.groupState, g.groupState})
	}
}

// undoable returns place, having noted how to undo what learning does to it.
func undoable[T any](f *frame, place *T) *T {
	was := *place
	f.undoLearning = append(f.undoLearning, func() { *place = was })
	return place
}

// timeline holds the mutable windows in order. The fold has taken frames[:folded].
type timeline struct {
	frames       []*frame
	folded       int
	frozenBefore int64
	spare        []*journal
}

func (t *timeline) search(start int64) (int, bool) {
	return slices.BinarySearchFunc(t.frames, start, func(f *frame, start int64) int { return cmp.Compare(f.start, start) })
}

// replace sets a window's cells, and reports from when the fold was undone.
func (t *timeline) replace(start int64, cells []cell) (undoneFrom int64, changed bool) {
	i, found := t.search(start)
	unchanged := found && slices.Equal(t.frames[i].cells, cells)
	stillEmpty := !found && len(cells) == 0
	if unchanged || stillEmpty {
		return 0, false
	}
	undoneFrom = t.rewind(start)
	if len(cells) == 0 {
		t.frames = slices.Delete(t.frames, i, i+1)
		return undoneFrom, true
	}
	if !found {
		t.frames = slices.Insert(t.frames, i, &frame{start: start})
	}
	t.frames[i].cells, t.frames[i].firstOf = cells, nil
	t.frames[i].hasSends = slices.ContainsFunc(cells, func(c cell) bool { return c.awaiting > 0 || c.withSend > 0 })
	return undoneFrom, true
}

// rewind undoes the fold from start on, or from a little earlier, which it returns.
func (t *timeline) rewind(start int64) int64 {
	for t.folded > 0 && t.frames[t.folded-1].start >= start {
		t.folded--
		f := t.frames[t.folded]
		if f.repeat != nil {
			f.repeat.undo()
			t.recycle(f)
		} else {
			start = min(start, floor(f.start, blockLength))
		}
		f.opening.undo()
		for _, undo := range slices.Backward(f.undoLearning) {
			undo()
		}
		f.undoLearning = nil
	}
	return start
}

// next returns the oldest frame outside the fold if it ends by judgedTo, and counts it as folded.
func (t *timeline) next(judgedTo int64) *frame {
	if t.folded == len(t.frames) || t.frames[t.folded].start+windowLength > judgedTo {
		return nil
	}
	f := t.frames[t.folded]
	t.folded++
	if f.start >= judgedTo-blockLength {
		f.repeat = &journal{}
		if last := len(t.spare) - 1; last >= 0 {
			f.repeat, t.spare = t.spare[last], t.spare[:last]
		}
	}
	return f
}

// dropOldJournals drops the fine journals of frames over a block old.
func (t *timeline) dropOldJournals(clock int64) {
	i, _ := t.search(clock - judgeDelay - blockLength)
	for i = min(i, t.folded) - 1; i >= 0 && t.frames[i].repeat != nil; i-- {
		t.recycle(t.frames[i])
	}
}

func (t *timeline) recycle(f *frame) {
	f.repeat.tracks, f.repeat.groups = f.repeat.tracks[:0], f.repeat.groups[:0]
	t.spare, f.repeat = append(t.spare, f.repeat), nil
}

// freeze drops the frames before a block's start, and returns them. They must all be in the fold.
func (t *timeline) freeze(before int64) []*frame {
	i, _ := t.search(before)
	frozen := slices.Clone(t.frames[:i])
	t.frames = slices.Delete(t.frames, 0, i)
	t.folded -= i
	t.frozenBefore = before
	return frozen
}
