package detect

import "capwatch/pipeline"

// nonMarketingShare allows for a few wrong labels on traffic that should never be capped.
const nonMarketingShare = 0.02

// shareRule fires when more than a fixed share of messages are hits. It learns nothing.
type shareRule struct {
	tolerated float64
	threshold threshold
	severity  string
}

func (k kind) shareRule() shareRule {
	switch k {
	case kindDelivery:
		return shareRule{0.5, threshold{excess: 10, messages: 20}, pipeline.SeverityCritical}
	case kindNonMarketing:
		return shareRule{nonMarketingShare, threshold{excess: 6, messages: 20}, pipeline.SeverityCritical}
	case kindRetries:
		return shareRule{0.05, threshold{excess: 25, messages: 50}, pipeline.SeverityWarning}
	}
	return shareRule{0.2, threshold{excess: 300}, pipeline.SeverityWarning}
}

// judgeShare takes a bucket into a track of any rule but the spike rule.
func judgeShare(f *frame, t *track, signals []signal) []signal {
	test := t.tests[testUsual : testUsual+1]
	if t.now.hits == 0 && test[0].level == 0 && !t.alarm.open {
		return signals
	}
	rule := t.kind.shareRule()
	t.enter(f)
	t.alarm.expire(f.start, test)
	test[0].step(f.start, float64(t.now.hits)-rule.tolerated*float64(t.now.attempted), &t.now.totals, &rule.threshold)
	if t.alarm.step(f.start, test, &t.now.totals, &rule.threshold) {
		signals = append(signals, newSignal(t, &t.alarm, rule.severity))
	}
	return signals
}
