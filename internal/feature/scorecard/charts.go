package scorecard

import (
	"fmt"
	"math"
	"strings"
	"time"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// chart is bars or columns. Sizes are percentages, so that it fits any width while its text stays one size.
type chart struct {
	Bars   []bar
	Top    string // the rate at full length
	Whole  bool   // full length is all of them
	Marked bool   // some bar shows what was expected
	Remark string
}

type bar struct {
	Label, Value, Detail string
	Class                string
	Size                 float64 // of the full length
	Mark                 float64 // where what was expected stands, or zero
	// For columns: where it stands, and whether its label has room.
	X, Width, Middle, Y float64
	Named, Tallest      bool

	amount, expected float64
}

// Classes of bar.
const (
	plainBar   = ""
	earlierBar = "earlier"
	warningBar = "warning"
	goodBar    = "good"
)

// Short is the value as it fits above a column.
func (b bar) Short() string {
	return strings.NewReplacer("at least ", "≥", caveat.Unknown, "?").Replace(b.Value)
}

// rateBar draws nothing under the volume floor.
func rateBar(label string, r ratio, class string) bar {
	b := bar{Label: label, Value: "too few", Detail: r.count() + " of " + textfmt.Count(r.whole), Class: "few"}
	if r.whole == 0 {
		b.Value, b.Detail = "none", ""
	} else if r.enough() {
		b.Value, b.Class, b.amount = r.percent(), class, r.value()
	}
	return b
}

// capBar also marks what its people usually give, if a model judged them.
func capBar(label string, t Tally) bar {
	b := rateBar(label, t.capRate(), plainBar)
	if t.Surplus != 0 && t.capRate().enough() {
		b.expected = t.expectedRate()
	}
	return b
}

// scaled draws bars from zero to top, or with a zero top to a round rate above the longest.
func scaled(top float64, bars []bar) chart {
	if len(bars) == 0 {
		return chart{}
	}
	tallest, whole, highestMark := &bars[0], top != 0, 0.0
	for i := range bars {
		highestMark = max(highestMark, bars[i].expected)
		if bars[i].amount > tallest.amount {
			tallest = &bars[i]
		}
	}
	tallest.Tallest = true
	if !whole {
		const step = 0.05
		top = max(step, math.Ceil(max(tallest.amount, highestMark)/step)*step)
	}
	round := func(x float64) float64 { return math.Round(100*x) / 100 }
	slot, every := 100/float64(len(bars)), (len(bars)+7)/8
	for i := range bars {
		b := &bars[i]
		b.Size, b.Mark = round(100*b.amount/top), round(100*b.expected/top)
		b.X, b.Width, b.Middle, b.Y = round(slot*(float64(i)+0.14)), round(slot*0.72), round(slot*(float64(i)+0.5)), round(100-b.Size)
		b.Named = i%every == 0
	}
	return chart{Bars: bars, Whole: whole, Marked: highestMark > 0, Top: wholePercent(top)}
}

// MarkY is where the mark stands on a column.
func (b bar) MarkY() float64 { return math.Round(100*(100-b.Mark)) / 100 }

// Drawn reports whether any bar is above the volume floor.
func (c chart) Drawn() bool {
	for _, b := range c.Bars {
		if b.Class != "few" {
			return true
		}
	}
	return false
}

func capRates(labels []string, tallies []Tally) chart {
	var bars []bar
	for i, label := range labels {
		bars = append(bars, capBar(label, tallies[i]))
	}
	return scaled(0, bars)
}

// plainRates has no marks, for groups that the model itself goes by. It is empty if they all are.
func plainRates(labels []string, tallies []Tally) chart {
	var bars []bar
	for i, label := range labels {
		bars = append(bars, rateBar(label, tallies[i].capRate(), plainBar))
	}
	if sum(tallies).Sent == 0 {
		return chart{}
	}
	return scaled(0, bars)
}

func (c *Card) dailyChart() chart {
	const mostColumns = 45
	start, end := c.date(c.Before.From), c.date(c.Now.To.Add(-time.Second))
	if c.FirstMessage.After(c.Before.From) {
		start = c.date(c.FirstMessage)
	}
	if c.coverage() == noData && start.Before(c.date(c.Now.From)) {
		start = c.date(c.Now.From)
	}
	if end.Sub(start) < 2*day {
		return chart{}
	}
	step := int(end.Sub(start)/day)/mostColumns + 1
	var bars []bar
	for date := start; !date.After(end); date = date.AddDate(0, 0, step) {
		var tally Tally
		for i := range step {
			tally = tally.plus(c.Days[date.AddDate(0, 0, i)])
		}
		class := plainBar
		if !date.AddDate(0, 0, step).After(c.date(c.Now.From)) {
			class = earlierBar
		}
		bars = append(bars, rateBar(date.Format("2 Jan"), tally.capRate(), class))
	}
	daily := scaled(0, bars)
	if step > 1 {
		daily.Remark = fmt.Sprintf("Each column is %d days.", step)
	}
	return daily
}

func (c *Card) hourChart() chart {
	var labels []string
	for hour := range 24 {
		labels = append(labels, fmt.Sprintf("%02d", hour))
	}
	hours := c.Now.hours()
	return capRates(labels, hours[:])
}

func (c *Card) weekdayChart() chart {
	weekdays := c.Now.weekdays()
	return capRates([]string{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"}, weekdays[:])
}

func (c *Card) frequencyChart() chart {
	return plainRates([]string{"None", "1", "2", "3", "4", "5 or more"}, c.Now.ByFrequency[:])
}

func (c *Card) engagementChart() chart {
	from := oneIf(!c.seen.has(isReply))
	return plainRates([]string{"Wrote to you", "Read a message", "Read none", "Got none"}[from:], c.Now.ByEngagement[from:])
}

func (c *Card) waitChart() chart {
	if !c.seen.has(isDelivered) || !c.knowsRetries() {
		return chart{}
	}
	var bars []bar
	for i, label := range [len(waitLimits)]string{"Under 6 hours", "6 to 24 hours", "1 to 2 days", "2 to 3 days", "3 to 7 days"} {
		class := goodBar
		if i < earlyWaits {
			class = warningBar
		}
		bars = append(bars, rateBar(label, ratio{part: c.Now.ByWait[i].Delivered, whole: c.Now.ByWait[i].Sent}, class))
	}
	return scaled(1, bars)
}

func countBar(label string, count int64) bar {
	return bar{Label: label, Value: textfmt.Count(count), amount: float64(count)}
}

func (c *Card) causeChart() chart {
	untold := [marketing.Causes]bool{marketing.CauseUS: !c.named, marketing.CauseEarlyRetry: !c.knowsRetries(),
		marketing.CauseRecategorised: c.Now.UnknownCategory == c.Now.Marketing.Sent}
	var all int64
	for _, count := range c.Now.Causes {
		all += count
	}
	var bars []bar
	for i, label := range [marketing.Causes]string{"US number", "Early retry", "Recategorised template", "The limit itself"} {
		b := countBar(label, c.Now.Causes[i])
		if untold[i] && c.Now.Causes[i] == 0 {
			b.Value, b.Detail = dash, "not in the input"
		} else if c.coverage() == wholeData {
			b.Detail = "before: " + textfmt.Count(c.Before.Causes[i])
		}
		if marketing.Cause(i) != marketing.CauseLimit {
			b.Class = warningBar
		}
		bars = append(bars, b)
	}
	causes := scaled(float64(max(all, 1)), bars)
	others := all - c.Now.Marketing.Capped
	if others > 0 {
		causes.Remark = fmt.Sprintf("This includes %s outside marketing, which the figures above leave out.", textfmt.Plural(others, "capped message"))
	}
	unread := c.Now.Marketing.Unread
	if unread > 0 {
		causes.Remark += fmt.Sprintf(" Not here: %s whose reason could not be read.", textfmt.Plural(unread, "failure"))
	}
	return causes
}

// ranked draws the groups with the most weight.
func ranked[V any](top float64, groups map[string]V, weight func(V) int64, draw func(string, V) bar) chart {
	names, more := largest(groups, weight)
	var bars []bar
	for _, name := range names {
		bars = append(bars, draw(name, groups[name]))
	}
	drawn := scaled(top, bars)
	if more > 0 {
		drawn.Remark = fmt.Sprintf("And %s more.", textfmt.Count(more))
	}
	return drawn
}

// groupChart is empty if no group has a name.
func groupChart(groups map[string]Tally) chart {
	if _, unnamed := groups[pipeline.Unknown]; unnamed && len(groups) == 1 {
		return chart{}
	}
	return ranked(0, groups, func(t Tally) int64 { return t.Capped }, func(name string, t Tally) bar { return capBar(textfmt.Plain(name), t) })
}

func itself(count int64) int64 { return count }

func (c *Card) channelChart() chart {
	return ranked(float64(max(c.Now.conversions(), 1)), c.Now.ByChannel, itself, func(name string, count int64) bar {
		b := countBar(textfmt.Plain(name), count)
		b.Class = goodBar
		return b
	})
}

func failureChart(failures map[string]int64) chart {
	return ranked(float64(total(failures)), failures, itself, countBar)
}

func (c *Card) courseChart(steps []aggregate.Span, tallies []Tally) chart {
	if len(steps) < 2 {
		return chart{}
	}
	var labels []string
	for _, step := range steps {
		labels = append(labels, c.clock(step.From, step))
	}
	course := capRates(labels, tallies)
	for i := range course.Bars { // times are wider than dates
		course.Bars[i].Named = i%((len(steps)+4)/5) == 0
	}
	return course
}
