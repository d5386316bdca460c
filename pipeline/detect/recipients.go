package detect

import (
	"math"

	"capwatch/internal/format/logodds"
)

// People who were capped in the last two days are likelier to be capped again. Traffic
// that has more of them than usual, as a retry job has, is expected to run higher.

const (
	// latelyEffect is by how much, in log-odds, until an account's own history says.
	latelyEffect = 1.0
	latelySD     = 0.5
	mixDoubt     = 1.5
	// selectedMix is the effect from which the recipients were chosen for their caps.
	selectedMix = 0.5
	// overlapMargin is how far, in log-odds, an overlap's share of capped people may pass the account's rate.
	overlapMargin = 1.6
)

// recipients is what a pool has shown of people who were capped lately.
type recipients struct {
	share          float64 // of its messages
	lately, others float64 // the capped rates
}

func (p *pool) recipients(now int64) recipients {
	var lately, all tally
	if p != nil {
		lately, all = p.lately.asOf(now, halfLife), p.asSent.asOf(now, halfLife)
	}
	r := recipients{share: lately.n / max(all.n, 1), others: (all.x - lately.x + 1) / (all.n - lately.n + 5)}
	r.lately, _ = lately.shrink(shift(r.others, latelyEffect), latelySD)
	return r
}

// effect is in log-odds, in steps so that baselines seldom change. It is never negative:
// fewer such people than usual may mean only that the windows do not show them yet.
func (r recipients) effect(lately, messages float64) float64 {
	const priorMessages, step = 10, 0.1
	share := (lately + priorMessages*r.share) / (messages + priorMessages)
	if share <= r.share || r.lately <= r.others {
		return 0
	}
	rate := func(share float64) float64 { return share*r.lately + (1-share)*r.others }
	return step * math.Floor((logodds.Of(rate(share))-logodds.Of(rate(r.share)))/step)
}

// overlap is the share of early retries that two ordinary campaigns to the same people can give.
func (h *history) overlap(account string, now int64) float64 {
	rate := 0.0
	for _, k := range [...]kind{kindCampaign, kindStream, kindUnlabelled} {
		if p := h.pools[poolKey{kind: k, account: account}]; p != nil {
			rate = max(rate, p.rate(now))
		}
	}
	if rate == 0 {
		return highRate
	}
	return min(highestLimit, shift(rate, overlapMargin))
}
