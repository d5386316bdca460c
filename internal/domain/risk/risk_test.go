package risk

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"capwatch/internal/feature/sim"
	"capwatch/internal/format/logodds"
)

const start = 20000 * day

func at(days float64) time.Time { return time.Unix(start+int64(days*day), 0) }

// daily is 600 people who get a message each day. odds multiplies everybody's on one day.
func daily(days int, odds func(day int) float64) (sample *Sample, people []*Past) {
	random := rand.New(rand.NewPCG(1, 2))
	sample = NewSample(at(0))
	for range 600 {
		p, own := &Past{Country: "IN"}, random.NormFloat64()-1.6
		for d := range days {
			send := Send{Labels: Labels{Account: "a", Segment: map[bool]string{true: "Cold", false: "warm"}[own > -1]}, Time: uint32(start + d*(day+60))}
			if random.Float64() < logodds.Rate(own+math.Log(odds(d))) {
				send.Outcome, send.Known = Capped, send.Time
			}
			p.Sends = append(p.Sends, send)
		}
		sample.Add(p)
		people = append(people, p)
	}
	return sample, people
}

func TestTheForecastFollowsAShiftAndForgetsAnIncident(t *testing.T) {
	between := func(from, to int) func(int) float64 {
		return func(d int) float64 { return 1 + 3*oneIf(d >= from && d < to) }
	}
	for name, odds := range map[string]func(int) float64{
		"steady": between(0, 0), "one bad day": between(28, 29), "a shift that lasts": between(25, 99), "four days after a drift": between(18, 26),
	} {
		sample, people := daily(31, odds)
		when := time.Unix(int64(people[0].Sends[30].Time)-1, 0)
		model := sample.Fit(when)
		var miss float64
		for _, p := range people {
			estimate, _ := model.Of(p, p.Complete(Labels{}, when), when)
			miss += (estimate.Risk - oneIf(p.Sends[30].Outcome == Capped)) / float64(len(people))
		}
		if math.Abs(miss) > 0.05 {
			t.Errorf("%s: the forecast is %+.1f points off", name, 100*miss)
		}
	}
}

func TestABacktestSeesNothingOfTheDayThatItJudges(t *testing.T) {
	sample, _ := daily(15, func(d int) float64 { return 1 + 20*oneIf(d == 14) })
	if b := sample.Backtest(at(14), at(15)); b.Days != 1 || b.Messages != 600 || b.ForecastError < 0.4 {
		t.Errorf("a day that nothing foretold: %+v", b)
	}
	if b := sample.Backtest(at(0), at(1)); b != nil {
		t.Errorf("with no day before: %+v", b)
	}
}

func TestCutsAndAUCOfKnownOutcomes(t *testing.T) {
	var o Outlook
	for _, risk := range []float64{0.1, 0.1, 0.5, 0.9} {
		for range 10 {
			o.Add(risk)
		}
	}
	if got := fmt.Sprint(o.Cuts()); got != "[{0.8 10 9 1 0.2333} {0.4 20 14 6 0.1}]" {
		t.Errorf("the cuts are %s", got)
	}
	capped, passed := &example{capped: true}, &example{}
	if auc, _ := aucOf([]prediction{{passed, 0.1}, {capped, 0.2}, {passed, 0.2}, {capped, 0.3}}); auc != 0.875 {
		t.Errorf("the AUC is %v", auc)
	}
}

// simulated is six weeks of the shop, to few enough people that each has a history.
func simulated(seed uint64, usual float64) *Sample {
	scenario := sim.ShopOptions{Seed: seed, End: at(42), Days: 42, Scale: 0.5, Usual: usual}.History()
	scenario.People = 1500
	people := map[string]*Past{}
	var inOrder []*Past
	for m := range scenario.Messages() {
		if m.Billed != "marketing" || m.Attempted == 0 {
			continue
		}
		if people[m.UserID] == nil {
			people[m.UserID] = &Past{Country: m.Country}
			inOrder = append(inOrder, people[m.UserID])
		}
		send := Send{Labels{m.Account, m.Template, m.Segment}, seconds(m.Time), 0, OutcomeOf(m.Failed > 0, m.Capped > 0, m.Code)}
		if m.Read+m.Failed > 0 {
			send.Known = send.Time + 1
		}
		people[m.UserID].Sends = append(people[m.UserID].Sends, send)
	}
	sample := NewSample(at(0))
	for _, p := range inOrder {
		sample.Add(p)
	}
	return sample
}

func TestRisksHoldFromLowUsualRatesToHigh(t *testing.T) {
	for seed, usual := range []float64{0.05, 0.3, 0.7} {
		b := simulated(uint64(seed), usual).Backtest(at(28), at(41))
		t.Logf("usual rate %.0f%%: AUC %.2f, worst fifth %.1f points, forecast %.1f points off", 100*usual, b.AUC, 100*b.WorstFifth(), 100*b.ForecastError)
		if b.AUC < 0.72 || b.WorstFifth() > 0.07 || b.ForecastError > 0.05 {
			t.Errorf("at a usual rate of %v: %+v", usual, b)
		}
	}
}

func TestASegmentsCaseDoesNotMatter(t *testing.T) {
	sample, _ := daily(10, func(int) float64 { return 1 })
	model := sample.Fit(at(11))
	stranger := func(segment string) float64 {
		estimate, _ := model.Of(&Past{Country: "IN"}, Labels{Account: "a", Segment: segment}, at(11))
		return estimate.Risk
	}
	if stranger("COLD") != stranger("Cold") || stranger("cold") < 2*stranger("warm") {
		t.Errorf("COLD has %v, Cold %v and warm %v", stranger("COLD"), stranger("Cold"), stranger("warm"))
	}
}
