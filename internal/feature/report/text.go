package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
)

const (
	lineWidth = 80
	nameWidth = 28
	barWidth  = 20
	mostRows  = 8
	dateTime  = "2006-01-02 15:04"
)

// WriteText prints the report for a person.
func (r *Report) WriteText(w io.Writer) error {
	var p page
	p.WriteString(r.Caveats.Text())
	r.writeTotals(&p)
	if r.Totals.Attempted > 0 {
		r.writeAlerts(&p)
		for _, table := range [][2]string{{"business", "Worst businesses"}, {"campaign", "Worst campaigns"}, {"template", "Worst templates"}, {"segment", "Segments"}, {"country", "Countries"}} {
			r.writeRates(&p, table[0], table[1])
		}
		r.writeReasons(&p)
		r.writeBacktest(&p)
		r.writeRisk(&p)
		r.writeMissingLabels(&p)
	} else if len(r.Alerts) > 0 {
		r.writeAlerts(&p)
	}
	r.writeInput(&p)
	_, err := io.WriteString(w, p.String())
	return err
}

func (r *Report) clock(t time.Time) string { return t.In(cmp.Or(r.zone, time.UTC)).Format(dateTime) }

type page struct{ strings.Builder }

func (p *page) line(format string, values ...any) {
	p.WriteString(strings.TrimRight(fmt.Sprintf(format, values...), " ") + "\n")
}

func (p *page) prose(format string, values ...any) {
	p.WriteString(textfmt.Wrap(fmt.Sprintf(format, values...), "  ", lineWidth))
}

func (r *Report) writeTotals(p *page) {
	t := r.Totals
	if t.Attempted == 0 && r.Input != nil {
		found := "No message statuses were found."
		if r.Caveats.Has(caveat.UnknownStatus) {
			found = "No message could be counted."
		}
		p.line("%s docs/formats.md lists what capwatch reads.", found)
		return
	}
	p.line("WhatsApp messages from %s to %s %s\n", r.clock(r.From), r.clock(r.To), r.zone)
	var filters []string
	for _, filter := range [][2]string{{"Business", r.Business}, {"Account", r.Account}, {"Campaign", r.Campaign}} {
		if filter[1] != "" {
			filters = append(filters, filter[0]+" "+textfmt.Plain(filter[1]))
		}
	}
	if filters != nil {
		p.line("  %s\n", strings.Join(filters, " · "))
	}
	switch {
	case t.Attempted > 0:
		r.writeCounts(p)
	case len(r.Caveats) > 0:
		p.prose("None has been counted.")
	default:
		p.prose("There are none. For another period, give --from and --to.")
	}
	us := r.find("country", marketing.PausedCountry).Capped
	if us > 0 {
		p.line("")
		p.prose("%s of the capped went to US numbers, where Meta delivers no marketing.", textfmt.Count(us))
	}
	if r.Awaiting > 0 {
		p.line("")
		p.prose("Not counted above: %s with no status yet.", textfmt.Plural(r.Awaiting, "send record"))
		if r.Held > 0 {
			p.prose("Meta holds %s of them for pacing, which can take an hour.", textfmt.Count(r.Held))
		}
	}
}

func (r *Report) writeCounts(p *page) {
	t := r.Totals
	line := func(name string, count int64, rate, note string) {
		p.line("  %-9s %13s %7s  %s", name, textfmt.Count(count), rate, note)
	}
	line("attempted", t.Attempted, "", "")
	line("delivered", t.Delivered, textfmt.Percent(t.Delivered, t.Attempted), "")
	line("read", t.Read, textfmt.Percent(t.Read, t.Attempted), "")
	line("failed", t.Failed, textfmt.Percent(t.Failed, t.Attempted), "")
	unread := r.Caveats.Count(caveat.FailuresWithoutCode)
	note := "withheld by Meta's marketing limit"
	if unread > 0 {
		note = "and perhaps up to " + textfmt.Count(unread) + " more"
	}
	line("capped", t.Capped, caveat.Rate(t.Capped, t.Attempted, unread), note)
}

func (r *Report) writeRates(p *page, dimension, title string) {
	rows := r.By[dimension]
	noneNamed := !slices.ContainsFunc(rows, func(row Row) bool { return row.Name != pipeline.Unknown })
	if noneNamed || len(rows) == 1 && (dimension == "country" || dimension == "business" || dimension == "campaign" && r.Campaign != "") {
		return
	}
	rateWidth, bar := 7, barWidth
	if r.Caveats.Has(caveat.FailuresWithoutCode) {
		rateWidth, bar = len("at least 99.9%"), barWidth-7
	}
	p.line("\n%-*s %10s %9s %*s", nameWidth+2, title, "attempted", "capped", rateWidth, "rate")
	for _, row := range r.Worst(dimension) {
		p.line("  %s %10s %9s %*s %s", textfmt.Fit(business.Qualify(row.Business, row.Name), nameWidth), textfmt.Count(row.Attempted),
			textfmt.Count(row.Capped), rateWidth, caveat.Rate(row.Capped, row.Attempted, row.Unread), textfmt.Bar(row.Rate(), bar))
	}
	if len(rows) > mostRows {
		p.line("  and %d more; --format json lists all", len(rows)-mostRows)
	}
}

// Worst returns a dimension's few most capped rows, highest rate first.
func (r *Report) Worst(dimension string) []Row {
	rows := slices.Clone(r.By[dimension])
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(surelyAbove(b.Counts), surelyAbove(a.Counts)) })
	rows = rows[:min(len(rows), mostRows)]
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(b.Rate(), a.Rate()) })
	return rows
}

// surelyAbove is the Wilson lower bound of the rate, so that 2 of 3 does not outrank 600 of 1,000.
func surelyAbove(c pipeline.Counts) float64 {
	const z = 2
	n, rate := float64(c.Attempted), c.Rate()
	return (rate + z*z/(2*n) - z*math.Sqrt(rate*(1-rate)/n+z*z/(4*n*n))) / (1 + z*z/n)
}

func (r *Report) writeReasons(p *page) {
	rows := slices.Clone(r.By["error_code"])
	if len(rows) == 0 {
		return
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(b.Failed, a.Failed) })
	p.line("\nWhy messages failed")
	for _, row := range rows {
		p.line("  %9s  %-9s %s", textfmt.Count(row.Failed), row.Name, row.Meaning)
	}
}

func (r *Report) writeMissingLabels(p *page) {
	noTemplate, noCategory := r.find("template", pipeline.Unknown).Attempted, r.find("category", pipeline.Unknown).Attempted
	noCampaign := r.find("campaign", pipeline.Unknown).Attempted == r.Totals.Attempted
	if noTemplate == 0 && noCategory == 0 && !noCampaign {
		return
	}
	p.line("\nMissing labels")
	if noTemplate > 0 || noCampaign {
		lack := "No message names a campaign."
		if noTemplate > 0 {
			lack = fmt.Sprintf("The template is unknown for %s (%s).", textfmt.Plural(noTemplate, "message"), textfmt.Percent(noTemplate, r.Totals.Attempted))
		}
		p.prose(`%s Meta's statuses carry no labels, so the sender must: set biz_opaque_callback_data to "template=NAME&campaign=NAME" when sending, or give a log of your sends with --sends FILE. See docs/senders.md.`, lack)
	}
	if noCategory > noTemplate {
		p.prose("The template's category is unknown for %s, which are judged as marketing. List your templates in a file (--templates, or CAPWATCH_TEMPLATES_FILE), or run `capwatch templates sync`.",
			textfmt.Plural(noCategory-noTemplate, "message"))
	}
}

func (r *Report) writeInput(p *page) {
	in := r.Input
	if in == nil {
		return
	}
	p.line("\nInput")
	p.prose("Read %s and %s. Statuses: %s, repeats included. Skipped as unused: %s. Rejected: %s.", textfmt.Plural(in.Records, "webhook document"),
		textfmt.Plural(in.Sends, "send record"), textfmt.Count(in.Statuses), textfmt.Count(in.Skipped), textfmt.Count(in.Rejected))
	for _, reason := range slices.Sorted(maps.Keys(in.Rejects)) {
		p.line("  %9s  %s", textfmt.Count(in.Rejects[reason]), reason)
	}
}

const mostAlertsInFull = 5

func (r *Report) writeAlerts(p *page) {
	title := "Alerts"
	if r.Input != nil {
		title = "Alerts that would have fired"
	}
	p.line("\n%s", title)
	switch {
	case len(r.Alerts) > 0:
	case r.Caveats.Has(caveat.FailuresWithoutCode, caveat.UnknownStatus, caveat.StillCounting, caveat.Rejected):
		p.prose("Cannot tell: nothing fired, but not all of the input could be judged.")
	default:
		p.line("  None.")
	}
	// The newest pages are told in full, and the rest in a line each.
	inFull := map[string]bool{}
	for i := len(r.Alerts) - 1; i >= 0 && len(inFull) < mostAlertsInFull; i-- {
		if r.Alerts[i].Severity == pipeline.SeverityCritical && (r.Alerts[i].PartOf == nil || r.Business != "") {
			inFull[r.Alerts[i].ID] = true
		}
	}
	for _, alert := range r.Alerts {
		state := alert.State
		if alert.Resolution != "" {
			state = alert.Resolution
		}
		name := alert.Name
		if r.Business == "" {
			name = business.Qualify(alert.Business, name)
		}
		p.line("  %s  %-8s %s: %s %s (%s)", r.clock(alert.FiredAt), alert.Severity, alert.Rule, alert.Scope, textfmt.Plain(name), state)
		if inFull[alert.ID] {
			p.WriteString(textfmt.Wrap(alert.Text, "      ", lineWidth))
		}
	}
}

func (r *Report) writeBacktest(p *page) {
	if len(r.Backtest) == 0 {
		return
	}
	p.line("\n%-*s %6s %8s %9s  %s", 22, "CAPWATCH_SENSITIVITY", "pages", "a week", "warnings", "paged for")
	for _, test := range r.Backtest {
		name := test.Sensitivity
		if test.Current {
			name += " (in use)"
		}
		p.line("  %-20s %6d %8.1f %9d  %s", name, test.Pages, test.PagesPerWeek, test.Warnings, textfmt.Fit(strings.Join(test.Paged, ", "), 30))
	}
}
