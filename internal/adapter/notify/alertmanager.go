package notify

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"time"

	"capwatch/internal/domain/oncall"
	"capwatch/pipeline"
)

const (
	// Alertmanager forgets its alerts when it restarts.
	alertmanagerRepeat = 30 * time.Second
	// An alert that expires is announced as resolved, so it must outlast any
	// likely outage of aggregate.
	alertmanagerExpiry = 6 * time.Hour
)

// postable is an alert in Alertmanager's v2 API.
type postable struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL,omitempty"`
}

func alertmanager(address string) Channel {
	name := "alertmanager"
	if parsed, err := url.Parse(address); err == nil {
		name += " " + parsed.Host
	}
	return Channel{
		name: name, setting: "CAPWATCH_ALERTMANAGER_URL", address: address, repeat: alertmanagerRepeat,
		send: func(ctx context.Context, alert pipeline.Alert, lastSent *pipeline.Alert) (string, error) {
			return postJSON(ctx, address+"/api/v2/alerts", postables(alert, lastSent, time.Now()))
		},
	}
}

// postables keeps the labels that the alert first had, since to Alertmanager
// new labels are a new page. One that escalates, or joins or leaves a wider
// incident, is meant to be routed anew, and ends under its old labels.
func postables(alert pipeline.Alert, lastSent *pipeline.Alert, now time.Time) []postable {
	current := postable{
		Labels: labels(alert), Annotations: annotations(alert), GeneratorURL: alert.DashboardURL,
		StartsAt: alert.FiredAt, EndsAt: now.Add(alertmanagerExpiry),
	}
	if current.StartsAt.After(now) {
		current.StartsAt = now
	}
	if alert.State == pipeline.StateResolved {
		current.EndsAt = now
	} else if alert.Rule == trialRule {
		current.EndsAt = now.Add(trialLife)
	}
	if lastSent == nil || lastSent.State == pipeline.StateResolved {
		return []postable{current}
	}
	previous := current
	previous.Labels = labels(*lastSent)
	if alert.State == pipeline.StateResolved || !moves(lastSent, &alert) {
		return []postable{previous}
	}
	previous.EndsAt = now
	return []postable{previous, current}
}

func labels(alert pipeline.Alert) map[string]string {
	// What comes from the accounts file is the operator's own, and must match their routes as written.
	all := map[string]string{"business": alert.Business, "part_of": oncall.PartOf(alert)}
	if alert.Business == alert.Account {
		all["business"] = escapeForSlack(alert.Business)
	}
	maps.Copy(all, alert.Labels)
	maps.Copy(all, map[string]string{
		"alertname": alert.Rule, "severity": alert.Severity, "service": "capwatch", "alert_id": alert.ID,
		"account": escapeForSlack(alert.Account), "scope": alert.Scope, "name": escapeForSlack(alert.Name),
	})
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}

func annotations(alert pipeline.Alert) map[string]string {
	return map[string]string{
		"summary":       escapeForSlack(fmt.Sprintf("%s: %s %s", alert.Rule, alert.Scope, alert.Name)),
		"description":   forSlack(alert).Text,
		"cause":         escapeForSlack(alert.Cause),
		"action":        escapeForSlack(alert.Action),
		"attempted":     strconv.FormatInt(alert.Attempted, 10),
		"capped":        strconv.FormatInt(alert.Capped, 10),
		"failed":        strconv.FormatInt(alert.Failed, 10),
		"expected_rate": strconv.FormatFloat(alert.ExpectedRate, 'f', 3, 64),
		"dashboard_url": alert.DashboardURL,
		"cause_kind":    alert.CauseKind,
		"console_url":   alert.ConsoleURL,
		"runbook_url":   alert.RunbookURL,
	}
}
