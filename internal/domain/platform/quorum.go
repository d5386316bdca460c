package platform

import (
	"math"
	"slices"
	"time"

	"capwatch/internal/domain/business"
	"capwatch/pipeline"
)

const (
	fewestAccounts   = 5
	fewestBusinesses = 3
)

// quorum is how many accounts make a platform incident: 10 of 200, and 32 of 2,000.
// A larger fleet has more unrelated incidents at any time.
func quorum(senders int) int {
	return max(fewestAccounts, int(math.Ceil(math.Sqrt(float64(senders)/2))))
}

// lastWide returns the latest time by which a number of accounts were all still in trouble, or
// zero. One business counts for under half of them, so that its own mistake never blames Meta.
func lastWide(entries []*entry, accounts int, directory *business.Directory) time.Time {
	slices.SortFunc(entries, func(a, b *entry) int { return b.alert.LastBadAt.Compare(a.alert.LastBadAt) })
	counted, ofBusiness := map[string]bool{}, map[string]int{}
	for _, e := range entries {
		account, owner := e.alert.Account, directory.Of(e.alert.Account)
		if counted[account] || ofBusiness[owner] == (accounts-1)/2 {
			continue
		}
		counted[account] = true
		if ofBusiness[owner]++; len(counted) == accounts {
			return e.alert.LastBadAt
		}
	}
	return time.Time{}
}

// Senders counts the accounts that send on each day. The accounts file cannot say: it need not list them all.
type Senders struct {
	lastDay map[string]int64
	byDay   map[int64]int
}

// Note takes windows in about ascending order.
func (s *Senders) Note(window pipeline.Window) {
	if s.lastDay == nil {
		s.lastDay, s.byDay = map[string]int64{}, map[int64]int{}
	}
	day := dayOf(window.Start)
	for i := range window.Cells {
		if account := window.Cells[i].Account; s.lastDay[account] < day {
			s.lastDay[account] = day
			s.byDay[day]++
		}
	}
}

func (s *Senders) count(at time.Time) int { return max(s.byDay[dayOf(at)], s.byDay[dayOf(at)-1]) }

func dayOf(t time.Time) int64 { return t.Unix() / (24 * 60 * 60) }
