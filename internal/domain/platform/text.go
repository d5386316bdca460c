package platform

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/business"
	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

const clockLayout = "2006-01-02 15:04 UTC"

// owned says in an account's alert whose it is, and whether it is part of more. A client
// reads its own alerts, so it learns nothing here of the others, not even their number.
func owned(alert pipeline.Alert, directory *business.Directory) pipeline.Alert {
	alert.Business, alert.Labels = directory.Of(alert.Account), directory.Labels(alert.Account)
	const ownerHeading, partLine = "Business: ", "Part of a wider incident, which has paged already. It is probably not this account's doing."
	// A stored alert has these lines already.
	lines := slices.DeleteFunc(strings.Split(alert.Text, "\n"), func(line string) bool { return line == partLine || strings.HasPrefix(line, ownerHeading) })
	if alert.PartOf != nil && !detect.IsPart(alert) {
		lines = slices.Insert(lines, 1, partLine)
	}
	if directory != nil && alert.Business != alert.Account {
		lines = slices.Insert(lines, 1, ownerHeading+textfmt.Plain(alert.Business))
	}
	alert.Text = strings.Join(lines, "\n")
	return alert
}

// describe fills in a platform alert's words and links. accounts are the worst first.
func describe(alert *pipeline.Alert, accounts []string, links detect.Config, directory *business.Directory) {
	outcome := fmt.Sprintf("Meta's marketing limit withheld %s of their %s messages (%s).",
		textfmt.Count(alert.Capped), textfmt.Count(alert.Attempted), textfmt.Percent(alert.Capped, alert.Attempted))
	alert.Cause = "Probably Meta or the season, such as a festival or a sale day: no one list or copy explains a rise at several businesses."
	alert.Action = "Tell the clients to hold the marketing that can wait, and not to retry capped people for 24 hours."
	switch alert.Rule {
	case pipeline.RuleCappedNonMarketing:
		alert.Cause = "Probably Meta: it has begun to treat many clients' utility or authentication templates as marketing."
		alert.Action = "Tell the clients to check their templates' categories, and to reach these people by another channel."
	case pipeline.RuleDeliveryOutage:
		outcome = fmt.Sprintf("%s of their %s messages (%s) failed.", textfmt.Count(alert.Failed), textfmt.Count(alert.Attempted), textfmt.Percent(alert.Failed, alert.Attempted))
		alert.Cause = "Probably Meta, or something that the accounts share, such as your access token or credit line."
		alert.Action = "Read the error code in any of the accounts' own alerts, and check Meta's status page."
	}

	status, progress := "CRITICAL", "Since "+alert.Since.Format(clockLayout)+". More accounts may join, and will not page."
	if alert.ResolvedAt != nil {
		status, alert.Action = "RESOLVED", "Tell the clients that it is over, and not to retry capped people for 24 hours."
		progress = fmt.Sprintf("From %s to %s. An account that stayed in trouble has paged by itself.", alert.Since.Format(clockLayout), alert.LastBadAt.Format(clockLayout))
	}
	alert.CauseKind, alert.FirstCauseKind = pipeline.CausePlatform, pipeline.CausePlatform
	businesses := map[string]bool{}
	for _, account := range accounts {
		businesses[directory.Of(account)] = true
	}
	alert.Text = fmt.Sprintf("%s %s: %s accounts of %s businesses at once. %s\n%s\nAccounts: %s\nLikely cause: %s\nAction: %s",
		status, alert.Rule, textfmt.Count(len(accounts)), textfmt.Count(len(businesses)), outcome, progress, list(accounts, directory), alert.Cause, alert.Action)
	if links.Link(alert); alert.ConsoleURL != "" {
		alert.Text += "\nDetails: " + alert.ConsoleURL
	}
	if links.GrafanaURL != "" {
		alert.DashboardURL = dashboardLink(alert, links.GrafanaURL)
		alert.Text += "\nDashboard: " + alert.DashboardURL
	}
	if links.RunbookURL != "" {
		alert.RunbookURL = links.RunbookURL + "#platform"
		alert.Text += "\nRunbook: " + alert.RunbookURL
	}
}

func list(accounts []string, directory *business.Directory) string {
	const named = 10
	var names []string
	for _, account := range accounts[:min(len(accounts), named)] {
		if owner := directory.Of(account); owner != account && owner != "" {
			account += " (" + owner + ")"
		}
		names = append(names, textfmt.Plain(account))
	}
	if len(accounts) > named {
		names = append(names, "and "+textfmt.Count(len(accounts)-named)+" more")
	}
	return strings.Join(names, ", ")
}

func dashboardLink(alert *pipeline.Alert, grafana string) string {
	query := url.Values{"from": {strconv.FormatInt(alert.Since.Add(-30*time.Minute).UnixMilli(), 10)}, "to": {"now"}}
	if alert.ResolvedAt != nil {
		query.Set("to", strconv.FormatInt(alert.ResolvedAt.UnixMilli(), 10))
	}
	return strings.TrimRight(grafana, "/") + "/d/capwatch-fleet?" + query.Encode()
}
