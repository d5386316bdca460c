package detect_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	_ = flag.Set("rapid.seed", "131049")
	_ = flag.Set("rapid.checks", "25")
	os.Exit(m.Run())
}

// anyTraffic draws campaigns, journeys and unlabelled sends, good and bad, within the first 100 minutes.
func anyTraffic(t *rapid.T) *traffic {
	tr := randomTraffic(rapid.Uint64().Draw(t, "seed"))
	if rapid.Bool().Draw(t, "history") {
		tr.history(offer(""), 10)
	}
	for i := range rapid.IntRange(1, 8).Draw(t, "streams") {
		l := rapid.SampledFrom([]labels{
			offer(fmt.Sprint("c", i)), offer("again"), {Template: "other", Campaign: fmt.Sprint("c", i), Segment: "cold"},
			{Template: "cart"}, {}, orders, with(orders, labels{Code: 131042}),
		}).Draw(t, "labels")
		part := func() phase {
			n := rapid.SampledFrom([]int{10, 100, 400}).Draw(t, "pace")
			return phase{rapid.IntRange(1, 15).Draw(t, "minutes"), n, n * rapid.SampledFrom([]int{1, 1, 2, 5, 9}).Draw(t, "tenths") / 10}
		}
		tr.send(time.Duration(rapid.IntRange(0, 70).Draw(t, "start"))*time.Minute, l, part(), part())
	}
	return tr
}

func byID(a, b pipeline.Alert) bool { return a.ID < b.ID }

// Whether ticks are seconds or hours apart, and in whichever order the windows
// come between them, the incidents are those of a replay.
func TestCadenceAndOrderChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tr := anyTraffic(t)
		tick := rapid.SampledFrom([]time.Duration{3 * time.Second, 47 * time.Second, 11 * time.Minute, 110 * time.Minute}).Draw(t, "tick")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "shuffle"), 0))
		a := start(tr, 0)
		a.feed.Live = false
		pending := slices.DeleteFunc(tr.windows(), func(w pipeline.Window) bool { return w.Start.Before(at(0)) })
		for a.now < 3*time.Hour {
			a.now += tick
			due, _ := slices.BinarySearchFunc(pending, at(a.now), func(w pipeline.Window, now time.Time) int { return w.Start.Compare(now) })
			for _, i := range random.Perm(due) {
				a.Observe(pipeline.Window{Start: pending[i].Start, Cells: pending[random.IntN(due)].Cells})
				a.Observe(pending[i])
			}
			pending = pending[due:]
			a.judge()
		}
		a.now += 2 * day
		a.judge()
		// What the clock decides, and words written at different moments, may differ.
		timing := cmpopts.IgnoreFields(pipeline.Alert{}, "FiredAt", "ResolvedAt", "Historical", "Text", "Cause", "Action", "Template")
		want, got := tr.replay(detect.Config{}), a.stored
		if tick > 30*time.Minute { // a cold start's warnings are left out of history
			want, got = pages(want), pages(got)
		}
		if diff := cmp.Diff(want, got, timing, cmpopts.SortSlices(byID), cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}

// Windows that are wrong when first judged, and corrected in any order, leave
// no trace in what is learned or in the judgement of later traffic.
func TestCorrectionsAreUndoneExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		wrong, right := anyTraffic(t), anyTraffic(t)
		for start := range wrong.cells {
			if start < at(0).Unix() {
				delete(wrong.cells, start)
			}
		}
		a := start(right, 0)
		a.tick = time.Minute
		a.run(wrong, 105*time.Minute)
		for n, i := range rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "shuffle"), 0)).Perm(630) {
			if a.Observe(right.window(at(time.Duration(i) * pipeline.WindowLength).Unix())); n%40 == 0 {
				a.judge()
			}
		}
		a.Observe(right.window(at(0).Unix()))

		right.send(2*day, offer("probe"), phase{1, 600, 60}).send(2*day, labels{Template: "cart"}, phase{1, 600, 60})
		a.judge()
		a.now = 2 * day
		ofProbe := func(all []pipeline.Baseline) []pipeline.Baseline {
			return slices.DeleteFunc(all, func(b pipeline.Baseline) bool { return b.Hour.Before(at(2 * day)) })
		}
		_, want := detect.Replay(detect.Config{}, slices.Values(right.windows()))
		a.Observe(right.window(at(2 * day).Unix()))
		if diff := cmp.Diff(ofProbe(want), ofProbe(a.run(right, 2*day+5*time.Minute).Baselines()), cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}
