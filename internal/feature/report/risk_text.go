package report

import (
	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/risk"
)

func (r *Report) writeRisk(p *page) {
	if r.Risk == nil {
		return
	}
	p.line("\nThe risk that preflight gives, tried on days that it had not seen")
	switch len(r.Risk) {
	case 0:
		p.prose("Cannot tell: that takes several days, with hundreds of marketing messages on each.")
	case 1:
		writeRiskInFull(p, &r.Risk[0])
	default:
		p.line("  %-*s %9s %6s %12s %14s", nameWidth, "", "messages", "AUC", "worst fifth", "forecast off")
		for _, b := range r.Risk {
			p.line("  %s %9s %6.2f %8.1f pts %10.1f pts", textfmt.Fit(b.Business, nameWidth), textfmt.Count(b.Messages), b.AUC, 100*b.WorstFifth(), 100*b.ForecastError)
		}
		p.prose("An AUC of 0.5 is no better than chance. --business shows one in full.")
	}
}

func writeRiskInFull(p *page, b *RiskBacktest) {
	p.prose("Over %s on %s, the riskier of two people was the one capped %.0f%% of the time (chance gives 50%%). A day's forecast was %.1f points off on average.",
		textfmt.Plural(b.Messages, "message"), textfmt.Plural(b.Days, "day"), 100*b.AUC, 100*b.ForecastError)
	f := b.Fifths
	p.line("  %-22s %6s %27s", "Fifths by risk", "lowest", "highest")
	p.line("  %-22s %5.0f%% %5.0f%% %5.0f%% %5.0f%% %5.0f%%", "  foretold", 100*f[0].Risk, 100*f[1].Risk, 100*f[2].Risk, 100*f[3].Risk, 100*f[4].Risk)
	p.line("  %-22s %5.0f%% %5.0f%% %5.0f%% %5.0f%% %5.0f%%", "  capped", 100*f[0].Capped, 100*f[1].Capped, 100*f[2].Capped, 100*f[3].Capped, 100*f[4].Capped)
	var rate float64
	for _, fifth := range f {
		rate += fifth.Capped / float64(len(f))
	}
	const shownCuts = 4
	for i, cut := range risk.Telling(b.Cuts, rate, shownCuts) {
		if i == 0 {
			p.line("  %-12s %9s %13s %16s %13s", "--max-risk", "left out", "caps avoided", "deliveries lost", "rate of rest")
		}
		p.line("  %-12g %9s %13s %16s %12.1f%%", cut.MaxRisk, textfmt.Count(cut.LeftOut), textfmt.Count(cut.CapsAvoided), textfmt.Count(cut.DeliveriesLost), 100*cut.Rate)
	}
}
