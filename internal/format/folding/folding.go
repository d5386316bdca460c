// Package folding is what the aggregator and its database say to each other about
// folded messages. It is apart from pipeline/aggregate so that it may change.
package folding

import (
	"context"
	"slices"
	"time"
)

// Mark is a place in the receipts. A receipt can become visible after a later
// one, so the mark also counts those just before it.
type Mark struct {
	Through  time.Time
	Receipts uint64
}

// Rules are hashes of what can change a message with no new fact.
type Rules struct{ Codes, Categories, Businesses uint64 }

// Progress is all that a run needs to go on from where another stopped.
type Progress struct {
	Mark
	Rules
	Summed     time.Time // the rows written before this are in the windows
	FoldedFrom time.Time // earlier messages are yet to be folded; a whole hour
}

// With returns the progress that is safe when both runs may have left work half done.
func (p Progress) With(other Progress) Progress {
	if other.Through.Before(p.Through) || other.Through.Equal(p.Through) && other.Receipts < p.Receipts {
		p.Mark = other.Mark
	}
	if other.Summed.Before(p.Summed) {
		p.Summed = other.Summed
	}
	if other.FoldedFrom.After(p.FoldedFrom) {
		p.FoldedFrom = other.FoldedFrom
	}
	if other.Codes != p.Codes {
		p.Codes = 0
	}
	if other.Categories != p.Categories {
		p.Categories = 0
	}
	if other.Businesses != p.Businesses {
		p.Businesses = 0
	}
	return p
}

// State is the database at the start of a pass.
type State struct {
	Mark // the newest
	Rules
	Now      time.Time
	Facts    uint64
	Frozen   time.Time // earlier windows no longer change
	Expiring time.Time // earlier 10 s windows may have expired
}

// Selection names the messages to fold.
type Selection struct {
	From, To time.Time
	Hours    []time.Time // in order; nil stands for all
	// With Offsets, these are the messages that have a new fact in that time, wherever they
	// began. Without, they are all the messages that began in it.
	Offsets []Offset
	Known   time.Time // as in News
	// Since, unless it is zero, limits the search for a message's other facts. The
	// result is then an estimate, and holds no message from before Began.
	Since, Began time.Time
}

// Covers reports whether a time is in the selection's span and hours.
func (s Selection) Covers(t time.Time) bool {
	_, listed := slices.BinarySearchFunc(s.Hours, t.Truncate(time.Hour), time.Time.Compare)
	return !t.Before(s.From) && t.Before(s.To) && (listed || s.Hours == nil)
}

// Offset is where the new statuses, or the new send records, of a Kafka partition start.
type Offset struct {
	Partition int32
	Sends     bool
	First     int64
}

// News is what the receipts after a mark tell of.
type News struct {
	Hours   []time.Time // that gained facts, in order
	Offsets []Offset
	Known   time.Time   // a row from before then knows none of these facts, and is of a pass that ended
	Erased  []time.Time // hours that lost facts, in order
}

// Volume is the number of facts dated in one minute.
type Volume = struct {
	Minute time.Time
	Facts  uint64
}

// Minute is one that has folded messages or windows.
type Minute struct {
	Start    time.Time
	Messages uint64
	Changed  bool
}

// Store is a database that keeps folded messages. Each write may be repeated.
type Store interface {
	State(ctx context.Context) (State, error)
	// Abandoned returns the progress of the runs that have been silent for this long, by run.
	Abandoned(ctx context.Context, silent time.Duration) (map[uint64]Progress, error)
	// SaveProgress also ends the runs whose work is now part of this one's.
	SaveProgress(ctx context.Context, run uint64, progress Progress, takenOver []uint64) error

	// Missed returns the mark, or an earlier one if a receipt has since appeared behind it.
	Missed(ctx context.Context, mark Mark) (Mark, error)
	News(ctx context.Context, after Mark) (News, error)
	// Miscategorised lists, in order, the hours with a message whose category has since changed.
	Miscategorised(ctx context.Context) ([]time.Time, error)

	// SelectedVolumes lists, in order, the minutes that have facts of the selection.
	SelectedVolumes(ctx context.Context, selection Selection) ([]Volume, error)
	// Fold replaces the rows of the selected messages, and returns their revision.
	Fold(ctx context.Context, selection Selection) (time.Time, error)
	// MarkAfterCap must follow Fold. It finds the retries that the rows of the revisions in [from, to) make or unmake.
	// since is as in Selection.
	MarkAfterCap(ctx context.Context, from, to, since time.Time) error
	// MarkAgain finds the retries of the messages that were capped in [from, to), after an account has changed its business.
	MarkAgain(ctx context.Context, from, to time.Time) error

	// Minutes lists them in order. One has changed if a row of it was written from since on.
	// listed is the database's time before it looked.
	Minutes(ctx context.Context, from, since time.Time) (minutes []Minute, listed time.Time, err error)
	// Sum replaces these minutes' 10 s windows with the sums of their folded messages.
	// From live on, a window that was written after asOf stays, since it knows of later facts.
	Sum(ctx context.Context, minutes []time.Time, live, asOf time.Time) error
	// SumHours replaces these hourly windows with the sums of their 10 s ones.
	SumHours(ctx context.Context, hours []time.Time) error
	// LimitLabels returns those of the days whose windows name too many values
	// of a label. When they are summed again, they do not.
	LimitLabels(ctx context.Context, days []time.Time) ([]time.Time, error)
}
