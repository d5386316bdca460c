package risk

import (
	"cmp"
	"math"
	"slices"
	"time"

	"capwatch/internal/format/logodds"
)

// Backtest says how risks did on days that the model had not seen. Its lists are never nil.
type Backtest struct {
	Days     int `json:"days"`
	Messages int `json:"messages"` // of the sample
	// AUC is how often a capped message had a higher risk than another of its day and template that was not.
	AUC float64 `json:"auc"`
	// ForecastError is by how much the rate of a day's template missed its forecast, on average by volume.
	ForecastError float64 `json:"forecast_error"`
	Fifths        []Fifth `json:"calibration"` // by risk, lowest first
	Cuts          []Cut   `json:"cuts"`
}

// Fifth compares the mean risk of a fifth of the messages with the share that was capped.
type Fifth struct {
	Risk   float64 `json:"risk"`
	Capped float64 `json:"capped"`
}

// WorstFifth is the largest gap between the two.
func (b *Backtest) WorstFifth() (gap float64) {
	for _, f := range b.Fifths {
		gap = max(gap, math.Abs(f.Risk-f.Capped))
	}
	return gap
}

// prediction is a risk that was given before its outcome was known.
type prediction struct {
	*example
	risk float64
}

// refitDays is how often a backtest fits the weights again. How accounts run is looked at every day.
const refitDays = 7

// predict judges each UTC day of a span with a model that knows only the days before, once those hold enough.
func (s *Sample) predict(from, to uint32) (predictions []prediction) {
	var model Model
	var fitted uint32
	for start := from / day * day; start < to; start += day {
		var today []*example
		for i := range s.examples {
			if e := &s.examples[i]; e.time >= max(start, from) && e.time < min(start+day, to) {
				today = append(today, e)
			}
		}
		if today == nil {
			continue
		}
		known := s.knownAt(start)
		switch {
		case len(known) < FewMessages:
			continue
		case start-fitted >= refitDays*day || len(known) > 2*model.Messages:
			model, fitted = *s.Fit(time.Unix(int64(start), 0)), start
		default:
			model.observe(known)
		}
		for _, e := range today {
			predictions = append(predictions, prediction{e, logodds.Rate(model.beforeLately(e) + model.lately[e.account].at(e.time))})
		}
	}
	return predictions
}

// Backtest returns nil if too few messages of the span had enough history before them, or too few were capped.
func (s *Sample) Backtest(from, to time.Time) *Backtest {
	predictions := s.predict(seconds(from), seconds(to))
	slices.SortStableFunc(predictions, func(a, b prediction) int { return cmp.Compare(a.risk, b.risk) })
	var people, capped [Steps + 1]float64
	var batches [][]prediction
	var caps float64
	places, days := map[batch]int{}, map[uint32]bool{}
	for _, p := range predictions {
		step := int(math.Round(p.risk * Steps))
		people[step], capped[step], caps, days[p.time/day] = people[step]+1, capped[step]+oneIf(p.capped), caps+oneIf(p.capped), true
		if _, seen := places[p.batch()]; !seen {
			places[p.batch()], batches = len(batches), append(batches, nil)
		}
		batches[places[p.batch()]] = append(batches[places[p.batch()]], p)
	}
	const fewCaps = 30
	if len(predictions) < FewMessages || caps < fewCaps {
		return nil
	}
	b := &Backtest{Days: len(days), Messages: len(predictions), Fifths: fifthsOf(predictions), Cuts: cutsOf(&people, &capped)}
	var ordered, ranked, missed float64
	for _, batch := range batches {
		means, size := meansOf(batch), float64(len(batch))
		missed += size * math.Abs(means.Risk-means.Capped)
		if auc, mixed := aucOf(batch); mixed {
			ordered, ranked = ordered+size*auc, ranked+size
		}
	}
	if ranked == 0 {
		return nil
	}
	b.AUC, b.ForecastError = Round(ordered/ranked), RoundRate(missed/float64(len(predictions)))
	return b
}

// fifthsOf takes predictions in order of risk.
func fifthsOf(predictions []prediction) (fifths []Fifth) {
	for i := range 5 {
		fifths = append(fifths, meansOf(predictions[i*len(predictions)/5:(i+1)*len(predictions)/5]))
	}
	return fifths
}

func meansOf(predictions []prediction) (f Fifth) {
	for _, p := range predictions {
		f.Risk, f.Capped = f.Risk+p.risk, f.Capped+oneIf(p.capped)
	}
	return Fifth{RoundRate(f.Risk / float64(len(predictions))), RoundRate(f.Capped / float64(len(predictions)))}
}

// aucOf takes predictions in order of risk. mixed is false if all or none were capped.
func aucOf(predictions []prediction) (auc float64, mixed bool) {
	var passedBelow, caps, pairs float64
	for len(predictions) > 0 {
		var capped, passed float64
		for risk := Round(predictions[0].risk); len(predictions) > 0 && Round(predictions[0].risk) == risk; predictions = predictions[1:] {
			capped, passed = capped+oneIf(predictions[0].capped), passed+oneIf(!predictions[0].capped)
		}
		pairs += capped * (passedBelow + passed/2) // a tie counts as half
		passedBelow, caps = passedBelow+passed, caps+capped
	}
	return pairs / (caps * passedBelow), caps > 0 && passedBelow > 0
}
