package peoplebench

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

const shops = 9

// Play adds a world of nine shops over six weeks, with one festival, whose usual rates are near rate.
func (s *Score) Play(seed uint64, rate float64, config detect.Config) {
	var truth []Incident
	cells := map[int64][]pipeline.Cell{}
	for number := range shops {
		shop := newShop(seed, number, rate, int64(9+seed*7%25)*day)
		count(shop.name, shop.play(), cells)
		for _, in := range shop.incidents {
			truth = append(truth, in.truth())
		}
	}
	alerts, _ := detect.Replay(config, func(yield func(pipeline.Window) bool) {
		for _, start := range slices.Sorted(maps.Keys(cells)) {
			if !yield(pipeline.Window{Start: time.Unix(epoch+start, 0), Cells: cells[start]}) {
				return
			}
		}
	})
	s.Add(truth, alerts, shops*days/7)
}

// count adds a shop's messages to the windows, as aggregate would.
func count(account string, sent []message, cells map[int64][]pipeline.Cell) {
	type copyTo struct {
		person   int
		template string
	}
	lastCap, lastCopy := map[int]int64{}, map[copyTo]message{}
	for _, m := range sent {
		d := pipeline.Dimensions{Account: account, Number: account, Template: m.template, Category: "marketing", Campaign: m.campaign, Segment: m.segment, Country: "IN"}
		if m.utility {
			d.Category = "utility"
		}
		if m.capped {
			d.Code = 131049
		}
		window := cells[m.at/10*10]
		i := slices.IndexFunc(window, func(c pipeline.Cell) bool { return c.Dimensions == d })
		if i < 0 {
			i, window = len(window), append(window, pipeline.Cell{Dimensions: d})
			cells[m.at/10*10] = window
		}
		c, sinceCap := &window[i], m.at-cmp.Or(lastCap[m.person], -3*day)
		before, had := lastCopy[copyTo{m.person, m.template}]
		repeat := !m.utility && had && m.at-before.at < 6*hour
		c.Add(pipeline.Counts{Attempted: 1, Failed: one(m.capped), Capped: one(m.capped)})
		c.Retries += one(!m.utility && sinceCap < day)
		c.CappedLately += one(!m.utility && sinceCap < 2*day)
		c.Repeats += one(repeat)
		c.RepeatsInCampaign += one(repeat && before.campaign == m.campaign)
		if lastCopy[copyTo{m.person, m.template}] = m; m.capped {
			lastCap[m.person] = m.at
		}
	}
}

func one(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}
