package scorecard

import (
	"cmp"
	"fmt"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/risk"
)

// trial is the backtest in words. Its counts are of a sample, so it gives shares.
type trial struct {
	Summary string
	Fifths  chart
	Cuts    [][5]string // the risk, then the shares left out, of caps avoided and of deliveries lost, then the rate of the rest
}

func (c *Card) trial() trial {
	b := c.Backtest
	if b == nil {
		return trial{Summary: "Cannot tell. " + cmp.Or(c.NoModel, "There is too little history, or too few caps, to try it on days that it had not seen.")}
	}
	t := trial{Summary: fmt.Sprintf("Tried on %s of this period, each day judged only by the days before it. Of a capped message and another of the same send, "+
		"the capped one had the higher risk %s of the time; guessing gives 50%%. A send's forecast missed by %.1f points on average.",
		textfmt.Plural(b.Messages, "message"), wholePercent(b.AUC), 100*b.ForecastError)}
	var bars []bar
	var rate float64
	for i, label := range []string{"Safest fifth", "Second", "Third", "Fourth", "Riskiest fifth"} {
		fifth := b.Fifths[i]
		bars = append(bars, bar{Label: label, Value: percent(fifth.Capped), Detail: "forecast " + percent(fifth.Risk), amount: fifth.Capped, expected: fifth.Risk})
		rate += fifth.Capped / float64(len(b.Fifths))
	}
	t.Fifths = scaled(0, bars)
	t.Fifths.Marked, t.Fifths.Remark = false, "The dark mark is the forecast."
	const mostCuts = 5
	all := float64(b.Messages)
	for _, cut := range risk.Telling(b.Cuts, rate, mostCuts) {
		t.Cuts = append(t.Cuts, [...]string{wholePercent(cut.MaxRisk), percent(float64(cut.LeftOut) / all),
			percent(min(1, float64(cut.CapsAvoided)/(rate*all))), percent(float64(cut.DeliveriesLost) / ((1 - rate) * all)), percent(cut.Rate)})
	}
	if t.Cuts != nil {
		t.Cuts = append([][5]string{{"No cut", "–", "–", "–", percent(rate)}}, t.Cuts...)
	}
	return t
}
