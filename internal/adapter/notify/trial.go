package notify

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"time"

	"capwatch/pipeline"
)

const (
	trialRule = "Trial"
	// trialLife is how long Alertmanager shows a trial, which nothing else will resolve.
	trialLife = time.Minute
)

// Answer is what one channel said to a trial.
type Answer struct {
	Channel  string
	Accepted bool
	Text     string
}

// Try sends one trial alert to every channel, once, and returns the answers in their order.
func Try(ctx context.Context, channels []Channel, severity string) []Answer {
	now := time.Now().UTC().Truncate(time.Second)
	trial := pipeline.Alert{
		ID: "trial-" + strings.ToLower(rand.Text()), Rule: trialRule, State: pipeline.StateFiring, Severity: severity,
		Account: "(trial)", Scope: pipeline.ScopeAccount, Name: "(trial)", Template: pipeline.Unknown,
		Since: now, FiredAt: now, LastBadAt: now, Affects: []pipeline.Affected{},
		Cause: "Somebody ran capwatch alerts test.", Action: "None. Nothing is wrong.",
		Text: fmt.Sprintf("TRIAL, not an incident: somebody ran capwatch alerts test, to see that a %s alert arrives here. Nothing is wrong.", severity),
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	answers := make([]Answer, len(channels))
	var sending sync.WaitGroup
	for i, channel := range channels {
		sending.Go(func() {
			text, err := channel.send(ctx, trial, nil)
			if err != nil {
				text = fmt.Sprintf("%v; check %s", err, channel.setting)
			}
			answers[i] = Answer{channel.name, err == nil, text}
		})
	}
	sending.Wait()
	return answers
}
