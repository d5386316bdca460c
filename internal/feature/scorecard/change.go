package scorecard

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"capwatch/pipeline"
)

// The levels of Card.periods.
const (
	weekEarlier = iota // the week before the period before
	periodBefore
	periodNow
)

// change says how much of a difference can be put down to what the user changed.
type change struct {
	Verdict string
	Parts   []finding
}

func (c *Card) change() *change {
	now, before := c.Now.Marketing, c.Before.Marketing
	switch {
	case !c.AroundChange || !now.capRate().enough() || !before.capRate().enough():
		return nil
	case c.NoModel != "":
		return &change{"Cannot tell the change from a change of audience. " + c.NoModel, incidentBefore(c.incidentDays(nil))}
	case !now.readable() || !before.readable():
		return &change{Verdict: "Cannot tell what the change did: too many failures have no readable reason."}
	}
	days := func(level int) []oneDay { return c.periods.days(func(at cell) bool { return at.level == level }) }
	earlier, ordinary, after := days(weekEarlier), days(periodBefore), days(periodNow)
	incidents := c.incidentDays(ordinary)
	ordinary = slices.DeleteFunc(ordinary, func(d oneDay) bool { return slices.Contains(incidents, d.date) })

	who := now.expectedRate() - before.expectedRate()
	parts := []finding{
		{"Who was sent to: " + points(who), fmt.Sprintf("Going by their own history, the people before would give %s and those after %s. This part is the change's doing only if it chose the audience.",
			percent(before.expectedRate()), percent(now.expectedRate()))},
		{"The rest: " + points(now.capRate().value()-before.capRate().value()-who), "The change, an incident, Meta's own ups and downs, or more of the audience than its history shows."},
	}
	if len(earlier) > 0 {
		parts[1].Text += fmt.Sprintf(" The week before both periods ran at %s.", sumOf(earlier).capRate().percent())
	}
	if incidents != nil {
		parts[0].Text += " An incident's caps make people look riskier for a while, so this split is rough."
	}
	verdict := verdictOn(earlier, ordinary, after)
	if incidents != nil && len(ordinary) < fewestDays {
		verdict = "Cannot tell the change from a return to normal: too little of the period before was free of incidents."
	}
	return &change{verdict, append(parts, incidentBefore(incidents)...)}
}

// verdictOn credits or blames a change only for days unlike both the ordinary ones before it and the week before those.
func verdictOn(earlier, ordinary, after []oneDay) string {
	g := stepFrom(ordinary, after)
	if len(g.judged) == 0 {
		return "Cannot tell what the change did: that takes 3 days of sending on each side."
	}
	if g.size == 0 {
		return "No clear effect of the change, once the audience and single bad days are allowed for."
	}
	moved, effect := "fell", "helped"
	if g.size > 0 {
		moved, effect = "rose", "hurt"
	}
	switch longer := stepFrom(earlier, after); {
	case len(longer.judged) == 0:
		return fmt.Sprintf("The rate %s for the same kind of people, but with no earlier week this cannot be told from a return to normal.", moved)
	case longer.size*g.size <= 0:
		return fmt.Sprintf("This may be a return to normal: the rate %s, but is not clearly different from the week before both periods.", moved)
	}
	return fmt.Sprintf("The change seems to have %s: for the same kind of people the rate %s on %d of %d days, against both the period before and the week before that.",
		effect, moved, len(g.shown), len(g.judged))
}

// stepFrom also wants the plain rate to have moved. An incident's caps make people look
// riskier for a while, so that the ordinary days after it seem better than expected.
func stepFrom(before, after []oneDay) gap {
	g := gapOf(after, before, math.MaxInt64)
	if g.size != 0 && (median(each(after, Tally.odds))-median(each(before, Tally.odds)))/g.size < 0.5 {
		g.size = 0
	}
	return g
}

// incidentDays are the dates of the period before on which caps paged, or which ran far above its other days.
func (c *Card) incidentDays(days []oneDay) (dates []time.Time) {
	for date := c.date(c.Before.From); !date.After(c.date(c.Before.To.Add(-time.Second))); date = date.AddDate(0, 0, 1) {
		paged := slices.ContainsFunc(c.Alerts, func(a pipeline.Alert) bool {
			return a.Rule == pipeline.RuleCappedRateSpike && a.Since.Before(c.Before.To) && a.LastBadAt.After(c.Before.From) &&
				!date.Before(c.date(a.Since)) && !date.After(c.date(a.LastBadAt))
		})
		far := slices.ContainsFunc(days, func(d oneDay) bool {
			return d.date.Equal(date) && d.departure()-median(each(days, Tally.departure)) >= max(math.Ln2, leastErrors*d.chance())
		})
		if paged || far {
			dates = append(dates, date)
		}
	}
	return dates
}

func incidentBefore(dates []time.Time) []finding {
	if len(dates) == 0 {
		return nil
	}
	var names []string
	for _, date := range dates {
		names = append(names, date.Format("2 Jan"))
	}
	return []finding{{"The period before held an incident", fmt.Sprintf("It touched %s, so some fall was to be expected with no change at all.", strings.Join(names, ", "))}}
}

func points(difference float64) string {
	size := math.Round(1000*difference) / 10
	if size == 0 {
		return "no difference"
	}
	return strings.Replace(fmt.Sprintf("%+.1f points", size), "-", "−", 1)
}
