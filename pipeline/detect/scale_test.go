package detect

import (
	"fmt"
	"testing"
	"time"

	"capwatch/pipeline"
)

var scaleStart = time.Date(2026, 12, 8, 0, 0, 0, 0, time.UTC)

func cellOf(template, campaign string, attempted, capped int64) pipeline.Cell {
	return pipeline.Cell{
		Dimensions: pipeline.Dimensions{Account: "a", Number: "n", Template: template, Campaign: campaign, Country: "IN"},
		Counts:     pipeline.Counts{Attempted: attempted, Failed: capped, Capped: capped},
	}
}

// Every hour brings a new campaign, template and segment, and every tenth an incident.
func TestMemoryStaysBounded(t *testing.T) {
	d := New(Config{})
	var sizes []int
	for h := range 240 * 24 {
		name, capped := fmt.Sprint(h), int64(100)
		if h%10 == 0 {
			capped = 900
		}
		now, cell := scaleStart.Add(time.Duration(h)*time.Hour), cellOf(name, name, 1000, capped)
		cell.Segment = name
		d.Observe(pipeline.Window{Start: now, Cells: []pipeline.Cell{cell}})
		d.Judge(now.Add(time.Minute), Feed{Live: true})
		d.Baselines()
		if (h+1)%(80*24) == 0 {
			size := len(d.timeline.frames) + len(d.timeline.spare) + len(d.index.series) + len(d.index.tracks) + len(d.incidents.all)
			for _, p := range d.history.pools {
				size += len(p.segments) + len(p.subjects)
			}
			sizes = append(sizes, size)
		}
	}
	if sizes[0] == 0 || sizes[2] > sizes[0]+10 {
		t.Errorf("after 80, 160 and 240 days it holds %v things", sizes)
	}
}

// BenchmarkTick has 4,000 campaigns and 1,000 journeys send in every window, one
// in fifty badly. Each tick adds a window and changes an older one.
func BenchmarkTick(b *testing.B) {
	cells := func(late int64) []pipeline.Cell {
		var cells []pipeline.Cell
		for i := range 5000 {
			campaign, capped := fmt.Sprint("campaign", i), int64(2)
			if i >= 4000 {
				campaign = pipeline.Unknown
			}
			if i%50 == 0 {
				capped = 18
			}
			cells = append(cells, cellOf(fmt.Sprint("template", i), campaign, 20, capped+late))
		}
		return cells
	}
	versions := [][]pipeline.Cell{cells(0), cells(1)}
	d, now := New(Config{}), scaleStart
	observe := func() {
		d.Observe(pipeline.Window{Start: now, Cells: versions[0]})
		now = now.Add(pipeline.WindowLength)
	}
	for now.Before(scaleStart.Add(2 * time.Hour)) {
		observe()
	}
	if alerts := d.Judge(now, Feed{Live: true}); len(alerts) < 80 {
		b.Fatalf("only %d alerts", len(alerts))
	}
	for _, age := range []time.Duration{time.Minute, 15 * time.Minute, 110 * time.Minute} {
		b.Run(fmt.Sprint("change ", age, " back"), func(b *testing.B) {
			for b.Loop() {
				d.Observe(pipeline.Window{Start: now.Add(-age), Cells: versions[1]})
				observe()
				d.Judge(now, Feed{Live: true})
				d.Baselines()
			}
		})
	}
}

// BenchmarkAccounts has the same 4,000 campaigns send in every window, from one account
// and from 2,000. Each step adds a window, changes one a minute old, and judges.
func BenchmarkAccounts(b *testing.B) {
	for _, bad := range []int{0, 40, 2000} {
		for _, accounts := range []int{1, 2000} {
			b.Run(fmt.Sprint(bad, " bad campaigns, ", accounts, " accounts"), func(b *testing.B) {
				var versions [2][]pipeline.Cell
				for i := range 4000 {
					for late := range versions {
						cell := cellOf(fmt.Sprint("template", i), fmt.Sprint("campaign", i), 20, int64(2+late))
						if cell.Account = fmt.Sprint("account", i%accounts); i < bad {
							cell.Failed, cell.Capped = cell.Failed+16, cell.Capped+16
						}
						versions[late] = append(versions[late], cell)
					}
				}
				d, now := New(Config{}), scaleStart
				step := func() int {
					d.Observe(pipeline.Window{Start: now.Add(-time.Minute), Cells: versions[1]})
					d.Observe(pipeline.Window{Start: now, Cells: versions[0]})
					now = now.Add(pipeline.WindowLength)
					defer d.Baselines()
					return len(d.Judge(now, Feed{Live: true}))
				}
				for now.Before(scaleStart.Add(20 * time.Minute)) {
					d.Observe(pipeline.Window{Start: now, Cells: versions[1]})
					now = now.Add(pipeline.WindowLength)
				}
				if alerts := step(); alerts != bad {
					b.Fatalf("%d alerts", alerts)
				}
				for b.Loop() {
					step()
				}
			})
		}
	}
}
