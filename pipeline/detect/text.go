package detect

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"capwatch/pipeline"
)

// describe fills in an alert's words and links.
func (d *Detector) describe(alert *pipeline.Alert, in *incident, clock int64) {
	alert.Template, alert.Cause, alert.Action = in.diagnosis.template, in.diagnosis.cause, in.diagnosis.action
	alert.CauseKind, alert.FirstCauseKind = in.diagnosis.kind, in.firstCause
	if alert.Resolution == pipeline.ResolutionRecovered {
		alert.Action = cmp.Or(in.diagnosis.ifRecovered, "None.")
	} else if alert.State == pipeline.StateResolved {
		alert.Action = cmp.Or(in.diagnosis.ifEnded, "Make sure that the cause has gone.")
	}
	d.config.Link(alert)
	alert.Text = joinLines([][2]string{
		{"", status(alert) + ": " + headline(alert, in)},
		{"", progress(alert, in, d.index.muted(in.account, in.lead, clock), d.config.zoneOf(alert.Account))},
		{"Part of incident ", in.partOf},
		{"Where: ", in.diagnosis.where},
		{"Also affected: ", affected(alert.Affects)},
		{"Likely cause: ", alert.Cause},
		{"Action: ", alert.Action},
		{"Details: ", alert.ConsoleURL},
		{"Dashboard: ", alert.DashboardURL},
		{"Runbook: ", alert.RunbookURL},
	})
}

// Link gives an alert its addresses in the console, in Grafana and in the runbook.
func (c Config) Link(alert *pipeline.Alert) {
	if c.ConsoleURL != "" {
		alert.ConsoleURL = strings.TrimRight(c.ConsoleURL, "/") + "/alerts/" + alert.ID
	}
	alert.DashboardURL = c.dashboardLink(alert)
	if c.RunbookURL != "" {
		alert.RunbookURL = c.RunbookURL + "#" + strings.ToLower(alert.Rule)
	}
}

// joinLines takes pairs of a heading and a text, and leaves out those with no text.
func joinLines(pairs [][2]string) string {
	var lines []string
	for _, pair := range pairs {
		if pair[1] != "" {
			lines = append(lines, pair[0]+pair[1])
		}
	}
	return strings.Join(lines, "\n")
}

func status(alert *pipeline.Alert) string {
	if alert.State == pipeline.StateResolved {
		return "RESOLVED " + alert.Rule
	}
	return strings.ToUpper(alert.Severity) + " " + alert.Rule
}

func headline(alert *pipeline.Alert, in *incident) string {
	if alert.Rule == pipeline.RulePipelineBlind {
		return "capwatch cannot see what is being sent, so a spike would go unnoticed."
	}
	if alert.Rule == pipeline.RuleInputStopped && alert.Account == pipeline.Unknown {
		return "capwatch is getting no statuses that it can use, so a spike would go unnoticed."
	}
	who := title(in.lead)
	if alert.Scope != pipeline.ScopeAccount {
		who += " on account " + plain(alert.Account)
	}
	share := func(hits int64) string {
		return fmt.Sprintf("%s of %s messages (%s)", count(hits), count(alert.Attempted), percent(float64(hits)/float64(max(alert.Attempted, 1))))
	}
	switch {
	case alert.Rule == pipeline.RuleInputStopped:
		return who + ": its statuses have stopped, although some are due."
	case alert.Rule == pipeline.RuleMetaNotice:
		return who + " has had a notice from Meta."
	case alert.Rule == pipeline.RuleCappedRateHigh:
		return fmt.Sprintf("%s: for days, Meta's marketing limit has withheld %s.", who, share(alert.Capped))
	case alert.Rule == pipeline.RuleCappedNonMarketing:
		return fmt.Sprintf("%s is not marketing, yet Meta's marketing limit withheld %s. None is usual.", who, share(alert.Capped))
	case alert.Rule == pipeline.RuleCappedRateSpike:
		usual := "There is no usual rate yet."
		if alert.ExpectedRate > 0 {
			usual = "About " + percent(alert.ExpectedRate) + " is usual."
		}
		return fmt.Sprintf("%s: Meta's marketing limit withheld %s. %s", who, share(alert.Capped), usual)
	case alert.Rule == pipeline.RuleDeliveryOutage:
		return fmt.Sprintf("%s: %s failed.", who, share(alert.Failed))
	case in.lead.track == nil: // restored, and the count of hits is not stored
		return who + "."
	case alert.Rule == pipeline.RuleRepeatedSends:
		return fmt.Sprintf("%s: %s went to people who had had the same under 6 hours before.", who, share(in.lead.totals().hits))
	case alert.Rule == pipeline.RuleEarlyRetries:
		return fmt.Sprintf("%s: %s went to people capped under 24 hours before.", who, share(in.lead.totals().hits))
	}
	return fmt.Sprintf("%s: %s name no template or campaign.", who, share(in.lead.totals().hits))
}

// progress says since when, and whether it goes on.
func progress(alert *pipeline.Alert, in *incident, muted bool, zone *time.Location) string {
	since, last := clockTime(alert.Since.Unix(), zone), clockTime(alert.LastBadAt.Unix(), zone)
	switch {
	case alert.Resolution == pipeline.ResolutionRecovered:
		return fmt.Sprintf("From %s to %s. It has recovered.", since, last)
	case alert.Rule == pipeline.RuleMetaNotice:
		return fmt.Sprintf("Meta sent it at %s. The alert ends by itself, whether or not the notice still holds.", since)
	case muted && alert.State == pipeline.StateResolved:
		return fmt.Sprintf("From %s to %s. It ended because it was muted, so nothing is known to be better.", since, last)
	case muted:
		return fmt.Sprintf("Since %s. It is muted, and no longer judged.", since)
	case alert.Rule == pipeline.RuleInputStopped && alert.State == pipeline.StateResolved:
		return fmt.Sprintf("From %s to %s. Nothing has come since, and nothing more is expected.", since, last)
	case alert.Resolution == pipeline.ResolutionEnded && in.wentOn:
		return fmt.Sprintf("From %s to %s. It no longer raises an alert, but is not known to be back to usual.", since, last)
	case alert.Resolution == pipeline.ResolutionEnded:
		return fmt.Sprintf("From %s to %s. It ended because sending stopped, so nothing is known to be better.", since, last)
	case alert.Rule == pipeline.RulePipelineBlind:
		return fmt.Sprintf("Since %s. Open alerts stay open meanwhile.", since)
	case alert.Rule == pipeline.RuleInputStopped, alert.Rule == pipeline.RuleCappedRateHigh:
		return fmt.Sprintf("Since %s.", since)
	case alert.Sending:
		return fmt.Sprintf("Since %s. Sending continues.", since)
	}
	return fmt.Sprintf("Since %s. Sending has stopped; the last trouble was at %s.", since, last)
}

func affected(others []pipeline.Affected) string {
	const named = 5
	var names []string
	for _, other := range others[:min(len(others), named)] {
		names = append(names, other.Scope+" "+plain(other.Name))
	}
	if len(others) > named {
		names = append(names, fmt.Sprintf("and %d more", len(others)-named))
	}
	return strings.Join(names, ", ")
}

func (c Config) dashboardLink(alert *pipeline.Alert) string {
	if c.GrafanaURL == "" {
		return ""
	}
	query := url.Values{"from": {strconv.FormatInt(alert.Since.UnixMilli()-quietTime*1000, 10)}, "to": {"now"}}
	if alert.ResolvedAt != nil {
		query.Set("to", strconv.FormatInt(alert.ResolvedAt.UnixMilli(), 10))
	}
	if alert.Rule != pipeline.RulePipelineBlind && (alert.Rule != pipeline.RuleInputStopped || alert.Account != pipeline.Unknown) {
		query.Set("var-account", alert.Account)
		query.Set("var-"+alert.Scope, alert.Name)
	}
	dashboard := "capwatch-campaign"
	if alert.Rule == pipeline.RulePipelineBlind || slices.Contains([]string{pipeline.RuleInputStopped, pipeline.RuleLabelsMissing, pipeline.RuleTooManyLabels}, alert.Rule) {
		dashboard = "capwatch-pipeline"
	}
	return strings.TrimRight(c.GrafanaURL, "/") + "/d/" + dashboard + "?" + query.Encode()
}

func title(m *member) string { return m.Scope + " " + plain(m.Name) }

// traffic names a member as something that can be paused.
func traffic(m *member) string {
	if m.Scope == pipeline.ScopeNumber || m.Scope == pipeline.ScopeAccount {
		return "the messages without a template label from " + title(m)
	}
	return title(m)
}

// plain keeps a user's name from breaking or reordering the lines around it.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, name)
}

func plural(word string) string {
	if word == "country" {
		return "countries"
	}
	return word + "s"
}

func percent(rate float64) string {
	if rate > 0 && rate < 0.0995 {
		return fmt.Sprintf("%.1f%%", 100*rate)
	}
	return fmt.Sprintf("%.0f%%", 100*rate)
}

// count writes a number with commas between its thousands.
func count(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

func clockTime(t int64, zone *time.Location) string {
	return instant(t).In(zone).Format("2006-01-02 15:04 ") + zone.String()
}
