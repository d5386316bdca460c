package scorecard

import (
	"cmp"
	_ "embed" // the page's template and style
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/caveat"
	"capwatch/pipeline/aggregate"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed campaign.html
	campaignHTML string
	//go:embed page.css
	pageCSS string
)

// page is a Card put into words and shapes.
type page struct {
	*Card
	Style                                template.CSS
	Period, Against, ZoneName            string
	Headline, Trend                      string
	Caveats                              caveat.List
	Cautions                             []string
	Tiles                                []tile
	Advice                               []advice
	Daily, Hours, Weekdays               chart
	Causes, Waits, Frequency, Engagement chart
	Campaigns, Channels                  chart
	Hour, Weekday, Wait                  verdict
	Change                               *change
	Trial                                trial
	Why                                  *why
	Fewest                               int
}

// WriteHTML writes one page that needs no script and no other file.
func (c *Card) WriteHTML(w io.Writer) error { return c.write(w, "page") }

// Body is the page's content, for another page that has Style.
func (c *Card) Body() (template.HTML, error) {
	var html strings.Builder
	err := c.write(&html, "body")
	return template.HTML(html.String()), err //nolint:gosec // a template has escaped it
}

// Style returns the page's style sheet.
func Style() string { return pageCSS }

func (c *Card) write(w io.Writer, part string) error {
	layout, err := template.New("page").Funcs(template.FuncMap{"plain": textfmt.Plain}).Parse(pageHTML + campaignHTML)
	if err != nil {
		return err
	}
	p := page{
		Card: c, Style: template.CSS(pageCSS), Period: c.spell(c.Now.Span), ZoneName: c.Zone.String(), Fewest: fewestForRate,
		Caveats:  append(caveat.Of(c.Now.Unread.Caveat()), c.InputCaveats...),
		Cautions: c.cautions(), Tiles: c.tiles(), Change: c.change(), Why: c.why(),
		Daily: c.dailyChart(), Hours: c.hourChart(), Weekdays: c.weekdayChart(), Causes: c.causeChart(), Waits: c.waitChart(),
		Frequency: c.frequencyChart(), Engagement: c.engagementChart(), Campaigns: groupChart(c.Now.ByCampaign), Channels: c.channelChart(),
	}
	if one := c.Campaign; one == nil {
		p.Hour, p.Weekday, p.Wait, p.Trial = c.hourVerdict(), c.weekdayVerdict(), c.waitVerdict(), c.trial()
		p.Advice = advise(&c.Now, p.Hour.advice, p.Weekday.advice, p.Wait.advice)
	} else if !one.From.IsZero() {
		p.Period, p.Advice = one.From.In(c.Zone).Format("Mon ")+c.spell(one.Span), advise(&c.Now, one.stopRepeats())
	}
	p.Headline, p.Trend = c.headline()
	if c.coverage() != noData {
		p.Against = c.spell(c.Before.Span)
	}
	return layout.ExecuteTemplate(w, part, p)
}

// spell names whole days by their dates alone.
func (c *Card) spell(span aggregate.Span) string {
	from, to := span.From.In(c.Zone), span.To.In(c.Zone)
	first, last := "2 Jan 15:04", "2 Jan 2006 15:04"
	if from.Format(time.TimeOnly) == "00:00:00" && to.Format(time.TimeOnly) == "00:00:00" {
		first, last, to = "2 Jan", "2 Jan 2006", to.Add(-time.Second)
		if c.date(from).Equal(c.date(to)) {
			return to.Format(last)
		}
	}
	if c.date(from).Equal(c.date(to)) {
		return from.Format(last) + " – " + to.Format("15:04")
	}
	if from.Year() != to.Year() {
		first = last
	}
	return from.Format(first) + " – " + to.Format(last)
}

func (c *Card) headline() (headline, trend string) {
	now, before := c.Now.Marketing.capRate(), c.Before.Marketing.capRate()
	switch {
	case now.whole == 0 && len(c.InputCaveats) > 0:
		return "No marketing messages were counted in this period.", ""
	case now.whole == 0 && c.Campaign != nil:
		return "This campaign has no marketing messages in this period.", ""
	case now.whole == 0:
		return "No marketing messages were sent in this period.", ""
	case now.unknown():
		return fmt.Sprintf("How many of %s Meta held back is unknown.", textfmt.Plural(now.whole, "marketing message")),
			fmt.Sprintf("It is between %s and %s.", textfmt.Count(now.part), textfmt.Count(now.ceiling().part))
	}
	headline = fmt.Sprintf("Meta held back %s of %s.", now.count(), textfmt.Plural(now.whole, "marketing message"))
	if !now.enough() {
		return headline, "That is too few messages to give a rate."
	}
	trend = "That is " + now.percent() + " in lost reach"
	when := "in the period before"
	if c.AroundChange {
		when = "before the change"
	}
	direction := direction(now, before)
	switch {
	case !before.enough() || before.unknown():
		return headline, trend + "."
	case direction > 0:
		trend += ", up from"
	case direction < 0:
		trend += ", down from"
	default:
		trend += ", not clearly different from"
	}
	return headline, fmt.Sprintf("%s %s %s.", trend, before.percent(), when)
}

// cautions are what a reader must know before trusting the figures.
func (c *Card) cautions() (cautions []string) {
	if c.Now.Marketing.Sent == 0 {
		return nil
	}
	if c.Campaign == nil {
		cautions = c.periodCautions()
	}
	if !c.seen.has(isDelivered) {
		cautions = append(cautions, "The input shows no delivery. If it lists only failures, the rates here are too high.")
	}
	unknown := c.Now.UnknownCategory
	if 20*unknown > c.Now.Marketing.Sent {
		cautions = append(cautions, fmt.Sprintf("%s of these messages have no known category, and are taken for marketing.", textfmt.Percent(unknown, c.Now.Marketing.Sent)))
	}
	if c.Conversions != nil && c.Conversions.LeftOut > 0 {
		cautions = append(cautions, fmt.Sprintf("%s of the conversions file could not be read.", textfmt.Plural(c.Conversions.LeftOut, "row")))
	}
	return cautions
}

func (c *Card) periodCautions() (cautions []string) {
	first := c.FirstMessage.In(c.Zone).Format("2 Jan 2006")
	switch c.coverage() {
	case noData:
		cautions = append(cautions, "The period before has no marketing messages, so nothing is compared.")
	case partData:
		cautions = append(cautions, "The data starts on "+first+", partway through the period before, so only rates are compared.")
	case wholeData:
		if c.Now.To.Sub(c.Now.From).Round(day)%memory != 0 || c.Now.To.Sub(c.Now.From) < day {
			cautions = append(cautions, "The periods are not whole weeks, so they cover different weekdays.")
		}
	}
	if c.startsLateFor(aggregate.Span{From: c.Now.From.Add(-memory), To: c.Now.From}) {
		cautions = append(cautions, "What people got before "+first+" is not known, so retries and weekly counts are too low in the week after that.")
	}
	return cautions
}

// largest returns the names with the most weight, heaviest first, and how many more there are.
func largest[V any](groups map[string]V, weight func(V) int64) (names []string, more int) {
	const most = 8
	names = slices.SortedFunc(maps.Keys(groups), func(a, b string) int {
		return cmp.Or(cmp.Compare(weight(groups[b]), weight(groups[a])), cmp.Compare(a, b))
	})
	return names[:min(len(names), most)], max(0, len(names)-most)
}
