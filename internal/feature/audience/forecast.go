package audience

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/domain/risk"
	"capwatch/pipeline"
)

// Forecast is what to expect of sending to those with the verdict send, each person once.
type Forecast struct {
	// ExpectedRate is the share that will be capped. It is nil for one recipient, and where some have no risk.
	// With the caveat failures_without_code it is a floor, and nil rather than zero.
	ExpectedRate *float64 `json:"expected_rate"`
	// ExpectedRange holds the rate on eight days in ten. It is nil with ExpectedRate.
	ExpectedRange *[2]float64 `json:"expected_range"`
	// NoHistory counts those to whom no marketing has passed or been capped.
	NoHistory int               `json:"no_history"`
	Segments  []SegmentForecast `json:"segments"` // largest first
	Cuts      []risk.Cut        `json:"cuts"`     // mildest first

	people int
}

// SegmentForecast is the forecast for one segment.
type SegmentForecast struct {
	Name         string  `json:"name"`
	Send         int     `json:"send"`
	ExpectedRate float64 `json:"expected_rate"`
}

// forecaster gathers the people to send to.
type forecaster struct {
	outlook           risk.Outlook
	people, strangers int
	segments          map[string]SegmentForecast // with the sum of risks for the rate
}

func (f *forecaster) add(r *Result, segment string, stranger bool) {
	f.people++
	if stranger {
		f.strangers++
	}
	if r.Risk == nil {
		return
	}
	f.outlook.Add(*r.Risk)
	name := cmp.Or(segment, pipeline.Unknown)
	f.segments[name] = SegmentForecast{name, f.segments[name].Send + 1, f.segments[name].ExpectedRate + *r.Risk}
}

// forecast gives no rate unless withRate.
func (f *forecaster) forecast(model *risk.Model, withRate bool) Forecast {
	forecast := Forecast{NoHistory: f.strangers, Segments: []SegmentForecast{}, Cuts: []risk.Cut{}, people: f.people}
	if !withRate || f.people == 0 || f.outlook.People < f.people {
		return forecast
	}
	low, high := model.Range(&f.outlook)
	forecast.ExpectedRate, forecast.ExpectedRange = new(risk.RoundRate(f.outlook.Rate())), &[2]float64{risk.RoundRate(low), risk.RoundRate(high)}
	forecast.Cuts = f.outlook.Cuts()
	forecast.Segments = slices.SortedFunc(maps.Values(f.segments), func(a, b SegmentForecast) int {
		return cmp.Or(cmp.Compare(b.Send, a.Send), cmp.Compare(a.Name, b.Name))
	})
	for i, s := range forecast.Segments {
		forecast.Segments[i].ExpectedRate = risk.RoundRate(s.ExpectedRate / float64(s.Send))
	}
	return forecast
}

// riskCaveat says what the risks of some rows lack, if anything. failed is why there is no model.
func riskCaveat(l *learned, failed error, rows int, plan Plan) caveat.Caveat {
	notApplied := ""
	if plan.MaxRisk != nil {
		notApplied = " Nobody was left out for their risk."
	}
	switch {
	case failed != nil:
		return caveat.Caveat{Kind: caveat.NoRisk, Count: int64(rows), Text: "There are no risks, since the model could not be read: " + failed.Error() + "." + notApplied}
	case l.model == nil:
		return caveat.Caveat{Kind: caveat.NoRisk, Count: int64(rows),
			Text: "There are no risks, since no marketing is stored from which to learn what is capped." + notApplied}
	case l.model.Messages < risk.FewMessages:
		return caveat.Caveat{Kind: caveat.LittleHistory, Count: int64(rows),
			Text: fmt.Sprintf("The risks rest on only %s, so they are little more than a guess.", textfmt.Plural(l.model.Messages, "marketing message"))}
	case l.until.Before(l.asOf):
		return caveat.Caveat{Kind: caveat.LittleHistory, Count: int64(rows),
			Text: fmt.Sprintf("The risks rest on marketing that ended %s ago, and may no longer hold.", textfmt.Plural(int(l.asOf.Sub(l.until)/day), "day"))}
	}
	return caveat.Caveat{}
}
