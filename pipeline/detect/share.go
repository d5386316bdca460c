package detect

import "capwatch/pipeline"

// nonMarketingShare allows for a few wrong labels on traffic that should never be capped.
const nonMarketingShare = 0.02

// highRate is the capped rate that should be usual for nobody.
const highRate = 0.5

// The shares of repeats that are no accident: after a cap, within one campaign, and of any kind.
// A list may have some duplicates, and two campaigns of one template may well overlap.
const repeatsInLoop, repeatsInCampaign, repeatsOverall = 0.1, 0.3, 0.92

// shareRule fires when more than a share of messages are hits.
type shareRule struct {
	telling, any float64 // the tolerated shares of the telling hits, and of all
	healthy      float64 // the share at which it has recovered
	threshold    threshold
	severity     string
}

func (k kind) shareRule() shareRule {
	const critical, warning = pipeline.SeverityCritical, pipeline.SeverityWarning
	switch k {
	case kindDelivery:
		return shareRule{0.5, 0.85, 0.2, threshold{excess: 10, messages: 20}, critical}
	case kindNonMarketing:
		return shareRule{nonMarketingShare, 1, nonMarketingShare / 2, threshold{excess: 6, messages: 20}, critical}
	case kindRepeats:
		return shareRule{repeatsInCampaign, repeatsOverall, repeatsInLoop / 2, threshold{excess: 12, messages: 40}, critical}
	case kindRetries:
		return shareRule{0.05, 1, 0.25, threshold{excess: 25, messages: 50}, warning}
	case kindHigh:
		return shareRule{highRate, 1, 0.9 * highRate, threshold{excess: 50, messages: 500, span: 2*day - 4*hour}, warning}
	}
	return shareRule{0.2, 1, 0.1, threshold{excess: 300}, warning}
}

// judgeShare takes a bucket into a track of a rule that has a shareRule.
func (d *Detector) judgeShare(f *frame, t *track, signals []signal) []signal {
	tests := t.tests[:3]
	if t.now.hits == 0 && tests[0].level+tests[1].level+tests[2].level == 0 && !t.alarm.open {
		return signals
	}
	rule := t.kind.shareRule()
	if t.kind == kindRetries {
		rule.telling = max(rule.telling, d.history.overlap(t.account, f.start))
	}
	t.enter(f)
	signals = t.expire(f.start, tests, signals)
	n := float64(t.now.attempted)
	tests[0].step(f.start, float64(t.now.telling)-rule.telling*n, &t.now.totals, &rule.threshold)
	tests[1].step(f.start, float64(t.now.hits)-rule.any*n, &t.now.totals, &rule.threshold)
	if t.kind == kindRepeats {
		tests[2].step(f.start, float64(t.now.looped)-repeatsInLoop*n, &t.now.totals, &rule.threshold)
		// A job that retries yesterday's caps has only people capped lately, and may meet today's campaign by chance.
		for i := range tests {
			c := &tests[i]
			c.rising = c.rising && (20*c.lately < 19*c.attempted || float64(c.hits) >= repeatsOverall*float64(c.attempted))
		}
	}
	if t.alarm.step(f.start, tests, &t.now.totals, &rule.threshold) {
		signals = append(signals, newSignal(t, &t.alarm, rule.severity))
	}
	t.notePeak(&t.alarm, tests)
	return signals
}
