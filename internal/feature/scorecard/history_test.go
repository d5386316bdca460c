package scorecard

import (
	"math/rand/v2"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/format/marketing"
)

func TestARetryIsEarlyUntilExactly24Hours(t *testing.T) {
	for wait, want := range map[time.Duration]int{0: -1, time.Second: 0, 6 * time.Hour: 1, day - time.Second: 1, day: 2, memory - time.Second: 4, memory: -1} {
		f := cardOf(t, nil, promotion(1, time.Hour-wait, "capped"), promotion(1, time.Hour, "read")).Now
		var waits [len(waitLimits)]Tally
		if want >= 0 {
			waits[want] = Tally{Sent: 1, Delivered: 1}
		}
		if f.ByWait != waits {
			t.Errorf("after %s: %v, want %v", wait, f.ByWait, waits)
		}
	}
}

func TestMessagesWithNoRecipientAreNotOnePerson(t *testing.T) {
	f := cardOf(t, nil, promotion(0, time.Hour, "capped"), promotion(0, 2*time.Hour, "capped")).Now
	if f.Causes != [marketing.Causes]int64{marketing.CauseLimit: 2} || sum(f.ByFrequency[:]).Sent != 0 || f.PeopleCapped != 0 || f.weekdays()[0].Capped != 2 {
		t.Errorf("%+v", f)
	}
}

func TestAnUnlabelledMessageBilledAsUtilityIsNotMarketing(t *testing.T) {
	utility, unbilled := promotion(1, 0, "read"), promotion(2, 0, "capped")
	utility.Category, utility.Billed, unbilled.Category, unbilled.Billed = "(unknown)", "utility", "(unknown)", "(unknown)"
	if got := cardOf(t, nil, utility, unbilled).Now.Marketing; got != (Tally{Sent: 1, Capped: 1}) {
		t.Errorf("%+v", got)
	}
}

func TestAMessageIsAnsweredOnceAndOnlyWithinADay(t *testing.T) {
	reply := func(person uint64, after time.Duration) reportdb.Reaction {
		return reportdb.Reaction{Person: person, Time: monday().Add(after)}
	}
	f := cardOf(t, nil, promotion(1, 0, "read"), reply(1, 0), reply(1, time.Minute), promotion(2, 0, "read"), reply(2, day), reply(3, 0)).Now
	if f.Replies != 1 {
		t.Errorf("%d replies, want 1", f.Replies)
	}
}

func addRandomMessages(t testing.TB, b *builder, count int, people uint64) {
	random := rand.New(rand.NewPCG(1, 2))
	for range count {
		outcome := [...]string{"capped", "read", "delivered"}[random.IntN(3)]
		if err := b.addOutcome(promotion(1+random.Uint64N(people), time.Duration(random.IntN(21*86400)-14*86400)*time.Second, outcome)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestSpillingToDiskChangesNoFigureAndLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	count := func(mostHeld int) *builder {
		b := newBuilder(oneWeek(), nil, mostHeld)
		t.Cleanup(b.people.close)
		addRandomMessages(t, b, 20_000, 2000)
		must(t, b.count())
		return b
	}
	whole, spilled := count(mostHeldBytes), count(50_000)
	if whole.people.written != 0 || spilled.people.written == 0 {
		t.Fatalf("%d and %d bytes were spilled, want none and some", whole.people.written, spilled.people.written)
	}
	if diff := cmp.Diff(whole.card.Now, spilled.card.Now); diff != "" {
		t.Error(diff)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// Ten million messages a week, for the three weeks that a weekly card reads. The database is left out.
func BenchmarkCountThirtyMillion(b *testing.B) {
	for b.Loop() {
		builder := newBuilder(oneWeek(), nil, mostHeldBytes)
		addRandomMessages(b, builder, 30_000_000, 5_000_000)
		must(b, builder.count())
		builder.people.close()
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	b.ReportMetric(float64(stats.HeapSys)/1e6, "peak-heap-MB")
}
