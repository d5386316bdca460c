package scorecard

import (
	"fmt"
	"math"
	"time"

	"capwatch/internal/base/textfmt"
)

const (
	// partHours is the length of the parts of the day that are compared. Single hours recur too seldom.
	partHours = 4
	// nearby is how far apart two days may be and still be compared.
	nearby = 4 * day
)

// verdict answers one question of timing. Its advice is empty unless something is clearly worse.
type verdict struct {
	Text  string
	Clear bool
	advice
}

// choice is one way to time a send, against the others.
type choice struct {
	subject, otherwise, action string
	has                        func(cell) bool
}

// judge words the choice that is most clearly worse, or failing that and if mayPraise, the one most clearly better.
func (c *Card) judge(s series, choices []choice, mayPraise bool, tooFew, unclear string) (v verdict) {
	if c.NoModel != "" {
		return verdict{Text: "Cannot tell. " + c.NoModel}
	}
	v.Text = "Cannot tell: " + tooFew
	var best gap
	for _, one := range choices {
		g := gapOf(s.days(one.has), s.days(func(at cell) bool { return !one.has(at) }), nearby)
		if len(g.judged) > 0 && !v.Clear {
			v.Text = "Cannot tell: " + unclear
		}
		clearer := g.size > max(best.size, 0) || mayPraise && best.size <= 0 && g.size < best.size
		if !clearer || g.sends() == 0 {
			continue
		}
		all := sumOf(g.judged)
		best, v = g, verdict{Clear: true, Text: fmt.Sprintf("%s were capped %s of the time, where the same people would give about %s %s. It showed on %d of %d days since %s, in %d campaigns.",
			one.subject, all.capRate().percent(), wholePercent(g.without(all)), one.otherwise, len(g.shown), len(g.judged), g.judged[0].date.Format("2 Jan"), g.sends())}
		if now := sumOf(s.days(func(at cell) bool { return one.has(at) && !at.date.Before(c.date(c.Now.From)) })); g.size > 0 {
			lost := now.Capped - int64(math.Round(g.without(now)*float64(now.Sent)))
			v.advice = advice{one.action, fmt.Sprintf("%s The gap is about %s lost messages in this period.", v.Text, textfmt.Count(roughly(lost))), lost}
		}
	}
	return v
}

func (c *Card) hourVerdict() verdict {
	var choices []choice
	for part := range 24 / partHours {
		hours := fmt.Sprintf("%02d:00–%02d:00", part*partHours, (part+1)*partHours)
		choices = append(choices, choice{"Campaigns sent in " + hours, "at other times", "Try moving the sends of " + hours + " to another time",
			func(at cell) bool { return at.level == part }})
	}
	return c.judge(c.sends, choices, true, "that takes campaigns at one time on 3 days, and at another on 3 days.",
		"no time of day stood out over separate days and campaigns, given who was sent to.")
}

func (c *Card) weekdayVerdict() verdict {
	var choices []choice
	for weekday := range time.Weekday(7) {
		choices = append(choices, choice{fmt.Sprintf("Campaigns sent on %ss", weekday), "on other days", fmt.Sprintf("Try moving %s's sends to another day", weekday),
			func(at cell) bool { return at.date.Weekday() == weekday }})
	}
	return c.judge(c.sends, choices, true, "that takes campaigns on the same weekday in 3 weeks, and on other days too.",
		"no weekday stood out over separate weeks and campaigns, given who was sent to.")
}

// waitVerdict compares only waits of a day or more, and only ever favours the longer.
func (c *Card) waitVerdict() verdict {
	var choices []choice
	for split := earlyWaits + 1; split < len(waitLimits); split++ {
		days := int(waitLimits[split-1] / day)
		choices = append(choices, choice{fmt.Sprintf("Retries after 1 to %d days", days), "after a longer wait", fmt.Sprintf("Wait %d days after a cap before sending again", days),
			func(at cell) bool { return at.level < split }})
	}
	return c.judge(c.retries, choices, false, "whether a wait of over 24 hours helps takes shorter and longer waits on 3 days each.",
		"a wait of over 24 hours did not clearly help over separate days and campaigns, given who was retried.")
}
