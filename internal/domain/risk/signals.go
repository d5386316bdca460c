package risk

import (
	"fmt"
	"math"
)

// The signals that the regression weighs.
const (
	constant = iota
	capShare
	recentCapShare
	amountKnown
	cappedToday
	lastCap
	passedToday
	justSent
	passedInWeek
	readShare
	lastReply
	signalCount
)

type signals [signalCount]float32

// belief is what a weight is taken to be before the business's own history has its say.
type belief struct{ mean, spread float64 }

// beliefs give a business with one campaign behind it a sensible order of people.
// Only their signs and rough sizes matter, since some thousands of messages outweigh them.
func beliefs() [signalCount]belief {
	return [signalCount]belief{
		constant: {0, 0.4}, capShare: {1, 0.3}, recentCapShare: {0, 0.2}, amountKnown: {0, 0.2},
		cappedToday: {0.5, 0.5}, lastCap: {0.2, 0.3}, passedToday: {0.4, 0.4}, justSent: {0.3, 0.5}, passedInWeek: {0, 0.2},
		readShare: {-0.15, 0.15}, lastReply: {-0.3, 0.3},
	}
}

// usualWeight is how many of a person's own messages weigh as much as the usual rate of people like them.
const usualWeight = 2

// signalsOf is for someone with a history. It takes the usual rate of people like them.
func signalsOf(e *evidence, usual float64) (s signals) {
	log := func(x float32) float32 { return float32(math.Log(float64(x))) }
	// above is how far the odds of their share of caps, drawn towards the usual, are above the usual odds.
	above := func(capped, judged float32) float32 {
		return log((1 + capped/float32(usualWeight*usual)) / (1 + max(judged-capped, 0)/float32(usualWeight*(1-usual))))
	}
	s[constant], s[amountKnown] = 1, log(1+e.judged)
	s[capShare], s[recentCapShare] = above(e.capped, e.judged), above(e.recentCapped, e.recentJudged)
	s[lastCap], s[lastReply] = e.lastCap, e.lastReply
	s[cappedToday], s[justSent] = float32(oneIf(e.cappedToday)), float32(oneIf(e.justSent))
	s[passedToday], s[passedInWeek] = log(1+float32(e.passedToday)), log(1+float32(e.passedInWeek))
	s[readShare] = log((e.read + 0.5) / (max(e.judged-e.capped-e.read, 0) + 0.5))
	return s
}

// reason words the signal that does most to move a person from the usual rate, in the direction that they moved.
func reason(e *evidence, s *signals, weights *[signalCount]float64, segment string) string {
	if e.messages == 0 && segment != "" {
		return "no history, so the rate of their segment"
	} else if e.messages == 0 {
		return "no history, so your usual rate"
	}
	var push [signalCount]float64
	var total float64
	for i := range push {
		push[i] = weights[i] * float64(s[i])
		total += push[i]
	}
	push[capShare] += push[recentCapShare]
	if e.cappedToday {
		push[cappedToday] += push[lastCap] + push[justSent]
	} else {
		push[capShare], push[passedToday] = push[capShare]+push[lastCap], push[passedToday]+push[justSent]
	}
	main := capShare
	for _, other := range []int{cappedToday, passedToday, passedInWeek, readShare, lastReply} {
		// A weight of the unexpected sign only corrects another, and explains nothing to a person.
		expectedSign := (weights[other] > 0) == (other < readShare)
		if expectedSign && push[other]*total > max(push[main]*total, 0) {
			main = other
		}
	}
	switch main {
	case cappedToday:
		return "capped less than a day before"
	case passedToday:
		return "has had your marketing in the last 24 hours"
	case passedInWeek:
		return fmt.Sprintf("has had %d of your marketing messages in the last week", e.passedInWeek)
	case readShare:
		return fmt.Sprintf("read %d of the last %d that were not capped", e.reads, e.messages-e.caps)
	case lastReply:
		return "has written to you lately"
	}
	return fmt.Sprintf("capped on %d of their last %d", e.caps, e.messages)
}
