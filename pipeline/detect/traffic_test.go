package detect_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

// at is a time relative to the start of a scenario, which its history precedes.
func at(offset time.Duration) time.Time {
	return time.Date(2026, 12, 8, 12, 0, 0, 0, time.UTC).Add(offset)
}

// labels are dimensions in which an empty one stands for the tests' usual value.
type labels = pipeline.Dimensions

// phase is some minutes of n messages a minute, of which x fail with the
// labels' code, or with 131049 if they have none.
type phase struct{ minutes, n, x int }

// traffic builds windows.
type traffic struct {
	cells  map[int64][]pipeline.Cell
	random *rand.Rand           // if set, failures are drawn, not evenly spread
	edit   func(*pipeline.Cell) // if set, applied to each cell that is added
}

func newTraffic() *traffic { return &traffic{cells: map[int64][]pipeline.Cell{}} }

func randomTraffic(seed uint64) *traffic {
	tr := newTraffic()
	tr.random = rand.New(rand.NewPCG(seed, 1))
	return tr
}

func (tr *traffic) send(start time.Duration, l labels, phases ...phase) *traffic {
	for _, p := range phases {
		for i := range 6 * p.minutes {
			from, to := i*p.n/6, (i+1)*p.n/6
			failed := to*p.x/max(p.n, 1) - from*p.x/max(p.n, 1)
			if tr.random != nil {
				failed = tr.draw(to-from, float64(p.x)/float64(p.n))
			}
			tr.add(start, l, to-from, failed)
			start += pipeline.WindowLength
		}
	}
	return tr
}

func (tr *traffic) draw(n int, rate float64) (failed int) {
	for range n {
		if tr.random.Float64() < rate {
			failed++
		}
	}
	return failed
}

// add puts n messages in one window, the failed ones in a cell of their own.
func (tr *traffic) add(start time.Duration, l labels, n, failed int) {
	l.Account, l.Number, l.Country = cmp.Or(l.Account, "acct"), cmp.Or(l.Number, "num"), cmp.Or(l.Country, "IN")
	for _, name := range []*string{&l.Template, &l.Category, &l.Campaign, &l.Segment, &l.Journey} {
		*name = cmp.Or(*name, pipeline.Unknown)
	}
	good := pipeline.Cell{Dimensions: l, Counts: pipeline.Counts{Attempted: int64(n - failed)}}
	bad := pipeline.Cell{Dimensions: l, Counts: pipeline.Counts{Attempted: int64(failed), Failed: int64(failed)}}
	good.Code, bad.Code = 0, cmp.Or(l.Code, 131049)
	if bad.Code == 131049 || bad.Code == 131066 {
		bad.Capped = bad.Failed
	}
	key := at(start).Truncate(pipeline.WindowLength).Unix()
	for _, cell := range []pipeline.Cell{good, bad} {
		if cell.Attempted > 0 {
			if tr.edit != nil {
				tr.edit(&cell)
			}
			tr.cells[key] = append(tr.cells[key], cell)
		}
	}
}

// history is one two-minute campaign of 1,000 a minute on each of seven days, at about percent.
func (tr *traffic) history(l labels, percent int) *traffic {
	for d, off := range []int{0, -2, 2, -1, 1, 0, 0} {
		l.Campaign = fmt.Sprint(l.Template, "_day", d)
		tr.send(time.Duration(d-7)*day, l, phase{2, 1000, 10 * (percent + off)})
	}
	return tr
}

// journey is a week at n and x a minute, followed by phases. To keep the tests
// quick, the week's messages come in one window every ten minutes.
func (tr *traffic) journey(l labels, n, x int, phases ...phase) *traffic {
	for start := -week; start < 0; start += 10 * time.Minute {
		tr.add(start, l, 10*n, 10*x)
	}
	return tr.send(0, l, phases...)
}

func (tr *traffic) window(start int64) pipeline.Window {
	return pipeline.Window{Start: time.Unix(start, 0).UTC(), Cells: tr.cells[start]}
}

func (tr *traffic) windows() []pipeline.Window {
	var windows []pipeline.Window
	for _, start := range slices.Sorted(maps.Keys(tr.cells)) {
		windows = append(windows, tr.window(start))
	}
	return windows
}

func (tr *traffic) replay(config detect.Config) []pipeline.Alert {
	alerts, _ := detect.Replay(config, slices.Values(tr.windows()))
	return alerts
}

func offer(campaign string) labels { return labels{Template: "offer", Campaign: campaign} }

func with(l labels, edit labels) labels {
	l.Segment, l.Country, l.Number = cmp.Or(edit.Segment, l.Segment), cmp.Or(edit.Country, l.Country), cmp.Or(edit.Number, l.Number)
	l.Account, l.Code = cmp.Or(edit.Account, l.Account), cmp.Or(edit.Code, l.Code)
	return l
}

func ofSeverity(alerts []pipeline.Alert, severity string) []pipeline.Alert {
	return slices.DeleteFunc(slices.Clone(alerts), func(a pipeline.Alert) bool { return a.Severity != severity })
}

func pages(alerts []pipeline.Alert) []pipeline.Alert {
	return slices.DeleteFunc(ofSeverity(alerts, pipeline.SeverityCritical), detect.IsPart)
}

// expect requires exactly these alerts, each written "severity rule scope name".
func expect(t *testing.T, alerts []pipeline.Alert, want ...string) {
	t.Helper()
	var got []string
	texts := ""
	for _, a := range alerts {
		if a.PartOf != nil {
			a.Severity = "part"
		}
		got = append(got, fmt.Sprint(a.Severity, " ", a.Rule, " ", a.Scope, " ", a.Name))
		texts += "\n\n" + a.Text
	}
	if !slices.Equal(got, want) {
		t.Fatalf("alerts are %q, want %q%s", got, want, texts)
	}
}

func expectBetween(t *testing.T, what string, got time.Time, from, to time.Duration) {
	t.Helper()
	if got.Before(at(from)) || got.After(at(to)) {
		t.Errorf("%s at %v, want between %v and %v", what, got.Sub(at(0)), from, to)
	}
}

const spike, part = "critical CappedRateSpike ", "part CappedRateSpike "

// noInputRule is for traffic that stops on purpose.
func noInputRule() detect.Config {
	return detect.Config{Rules: detect.Rules{Mutes: []detect.Mute{{Rule: pipeline.RuleInputStopped}}}}
}
