package peoplebench

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"capwatch/internal/domain/brake"
	"capwatch/internal/domain/business"
	"capwatch/internal/format/logodds"
	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

// Seconds from a send to its effects. They are a little over what the end-to-end test sees.
const (
	sentLag     = 1 // to Meta's "sent"
	failureLag  = 3 // to its failure
	pipelineLag = 3 // from a status to the windows
	adviceLag   = 2 // from the detector to the sender
)

// Send is a campaign whose sender obeys the brake: a fifth of its pace on slow, and nothing more after stop.
type Send struct {
	Messages, PerSecond int
	Usual               float64 // the account's rate
	Effect              float64 // of what is wrong with it, in log-odds
}

// Play gives the account two weeks of daily campaigns first. It returns how many messages
// went, and after how many seconds from the first bad status the sender had a stop, or -1.
func (s Send) Play(seed uint64) (sent, stoppedAfter int) {
	r := rand.New(rand.NewPCG(seed, 0))
	leanings := [3]float64{0.15 * r.NormFloat64(), 0.15 * r.NormFloat64(), 0.15 * r.NormFloat64()}
	d := detect.New(detect.Config{})
	labels := pipeline.Dimensions{Account: "shop", Category: "marketing", Campaign: "daily", Country: "IN"}
	var rate float64
	for past := range int64(15) {
		template := r.IntN(len(leanings))
		labels.Template, rate = string(rune('a'+template)), logodds.Rate(logodds.Of(s.Usual)+leanings[template]+0.25*r.NormFloat64())
		if past < 14 {
			d.Learn(window(epoch+past*day, labels, pipeline.Counts{Attempted: 5000, Capped: int64(5000 * rate)}))
		}
	}
	rate = logodds.Rate(logodds.Of(rate) + s.Effect)

	start := epoch + 14*day + r.Int64N(10)
	var bySecond []pipeline.Counts
	advice := slices.Repeat([]string{"go"}, adviceLag)
	for second := 0; sent < s.Messages; second++ {
		pace := s.PerSecond
		switch advice[second] {
		case detect.AdviceStop:
			return sent, second - failureLag
		case detect.AdviceSlow:
			pace /= 5
		}
		now := pipeline.Counts{Attempted: int64(min(pace, s.Messages-sent))}
		for range now.Attempted {
			now.Capped += one(r.Float64() < rate)
		}
		sent, bySecond = sent+int(now.Attempted), append(bySecond, now)

		visible := visibleAt(start, bySecond)
		for _, at := range slices.Sorted(maps.Keys(visible)) {
			d.Observe(window(at, labels, visible[at]))
		}
		clock, feed := time.Unix(start+int64(second), 0), detect.Feed{Live: true}
		d.Judge(clock, feed)
		brakes, _ := d.Brakes(clock, feed)
		advice = append(advice, brake.Advise(brakes, business.Scope{}, labels.Campaign, labels.Template).Advice)
	}
	return sent, -1
}

// visibleAt returns the windows that may have changed, as they look in the newest second.
func visibleAt(start int64, bySecond []pipeline.Counts) map[int64]pipeline.Counts {
	windows, newest := map[int64]pipeline.Counts{}, start+int64(len(bySecond))-1
	for at := max(start, newest/10*10-10); at <= newest-sentLag-pipelineLag; at++ {
		counts, sum := bySecond[at-start], windows[at/10*10]
		if at > newest-failureLag-pipelineLag {
			counts.Capped = 0
		}
		sum.Add(counts)
		windows[at/10*10] = sum
	}
	return windows
}

func window(start int64, labels pipeline.Dimensions, counts pipeline.Counts) pipeline.Window {
	counts.Failed = counts.Capped
	return pipeline.Window{Start: time.Unix(start, 0), Cells: []pipeline.Cell{{Dimensions: labels, Counts: counts}}}
}
