package aggregate_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/base/settings"
	"capwatch/internal/feature/report"
	"capwatch/internal/feature/sim"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
	"capwatch/pipeline/enrich"
	"capwatch/pipeline/webhook"
)

// messyWorld has every way of labelling and every fault of a feed, over three days up to end.
func messyWorld(seed uint64, end time.Time) sim.Scenario {
	sender := sim.Sender{Account: "7700", Number: "8800", Display: "915550009000"}
	world := sim.Scenario{Seed: seed, Mess: sim.Messy(), People: 300, End: end}
	for i, labelling := range []sim.Labelling{sim.CallbackJSON, sim.CallbackPairs, sim.SendRecord, sim.Conflicting, sim.Unlabelled} {
		for j, ago := range []time.Duration{70 * time.Hour, 20 * time.Hour, 4 * time.Minute} {
			world.Streams = append(world.Streams, sim.Stream{
				Sender: sender, Template: fmt.Sprint("template_", i), Language: "en", Category: "marketing",
				Campaign: fmt.Sprintf("campaign_%d_%d", i, j), Labelling: labelling, Start: end.Add(-ago), Retries: 0.1,
				Phases:    []sim.Phase{{Minutes: 3, PerMinute: 60, Capped: 0.3, Failures: []sim.Failure{{Code: 131026, Rate: 0.05}}}},
				Segments:  []sim.Share{{Name: "engaged", Weight: 2}, {Name: "lapsed", Weight: 1}},
				Countries: []sim.Share{{Name: "IN", Weight: 5}, {Name: "BR", Weight: 1}, {Name: "US", Weight: 1}, {Name: "CA", Weight: 1}},
			})
		}
	}
	world.Notices = []sim.Notice{{
		Sender: sender, Time: end.Add(-20*time.Hour + time.Minute), Kind: sim.CategoryChange,
		Template: "template_0", Language: "en", Previous: "marketing", Value: "utility",
	}}
	return world
}

func decode(events []sim.Event) *pipeline.Batch {
	decoder, batch := webhook.NewDecoder(settings.Defaults[webhook.Config]()), new(pipeline.Batch)
	for _, event := range events {
		read := decoder.Webhook
		if event.Send {
			read = decoder.Send
		}
		read(pipeline.Record{Time: event.Arrives, Value: event.Body}, webhook.Span{Now: time.Now()}, batch)
	}
	enrich.New(settings.Defaults[enrich.Config](), func() enrich.Lists { return enrich.Lists{} }).Enrich(batch)
	return batch
}

type cellKey struct {
	Window int64
	pipeline.Dimensions
}

type cellCounts struct {
	pipeline.Counts
	Awaiting, WithSend, Retries int64
}

func addCells(to map[cellKey]cellCounts, window pipeline.Window) {
	for _, cell := range window.Cells {
		to[cellKey{window.Start.Unix(), cell.Dimensions}] = cellCounts{cell.Counts, cell.Awaiting, cell.WithSend, cell.Retries}
	}
}

func (r *rig) expectWindowsOf(world sim.Scenario) {
	r.t.Helper()
	want, got := map[cellKey]cellCounts{}, map[cellKey]cellCounts{}
	for window := range sim.Windows(world.Messages()) {
		addCells(want, window)
	}
	r.must(aggregatedb.New(r.db).Windows(r.t.Context(), everything(), func(w pipeline.Window) { addCells(got, w) }))
	if diff := cmp.Diff(want, got); diff != "" || len(want) < 1000 {
		r.t.Fatalf("%d cells of 10 s (-true +stored):\n%.3000s", len(want), diff)
	}
}

// The facts arrive shuffled and repeated, in batches with ticks and sweeps between them.
func TestShufflingRepeatingAndDelayingChangesNoCount(t *testing.T) {
	for seed, wrap := range []func(aggregatedb.DB) aggregate.Store{asItIs, asLarge, asPlain, asLarge} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, random := newRig(t, wrap), rand.New(rand.NewPCG(uint64(seed), 0))
			world := messyWorld(uint64(seed), r.now.Truncate(time.Second))
			events := slices.Collect(world.Events())
			for range len(events) / 3 {
				events = append(events, events[random.IntN(len(events))])
			}
			random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			for batch := range slices.Chunk(events, len(events)/3+1) {
				r.store(decode(batch))
				r.tick()
				if random.IntN(2) == 0 {
					r.sweepAfter(10 * time.Second)
				}
			}
			r.sweepAfter(time.Hour)

			r.expectWindowsOf(world)

			truth := sim.Truth(world.Messages())
			hourly, err := report.Read(t.Context(), reportdb.New(r.db), everything())
			r.must(err)
			if hourly.Totals != truth.Totals {
				t.Errorf("totals %+v, want %+v", hourly.Totals, truth.Totals)
			}
			for dimension, rows := range truth.By {
				var stored []sim.Row
				for _, row := range hourly.By[dimension] {
					stored = append(stored, sim.Row{Name: row.Name, Counts: row.Counts})
				}
				if diff := cmp.Diff(rows, stored); diff != "" {
					t.Errorf("by %s (-true +stored):\n%s", dimension, diff)
				}
			}
		})
	}
}
