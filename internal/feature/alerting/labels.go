package alerting

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

const labelsEvery = 10 * time.Second

// judgeLabels warns of each label that has passed its limit today or yesterday, so that daily sends warn once.
func (w *Watcher) judgeLabels(ctx context.Context, now time.Time) error {
	if now.Sub(w.labelsChecked) < labelsEvery {
		return nil
	}
	now = now.UTC().Truncate(time.Second)
	limited, err := w.db.LimitedLabels(ctx, now.Add(-day).Truncate(day))
	if err != nil {
		return err
	}
	// An id is what the alert is about, and then the day on which it began.
	ended := map[string]pipeline.Alert{}
	for id, alert := range w.states {
		if alert.Rule == pipeline.RuleTooManyLabels {
			ended[id[:strings.LastIndex(id, "-")]] = alert
		}
	}
	var changed []pipeline.Alert
	for _, label := range limited {
		sum := sha256.Sum256([]byte(label.Label + " " + label.Account))
		about := fmt.Sprintf("labels-%x", sum[:8])
		if _, open := ended[about]; !open {
			changed = append(changed, tooManyLabels(about+label.Day.Format("-20060102"), label, w.config, now))
		}
		delete(ended, about)
	}
	for _, alert := range ended {
		alert.State, alert.ResolvedAt, alert.Resolution = pipeline.StateResolved, &now, pipeline.ResolutionEnded
		alert.Text = fmt.Sprintf("RESOLVED %s: account %s passed no limit on this label yesterday, nor so far today.", alert.Rule, alert.Account)
		changed = append(changed, alert)
	}
	w.labelsChecked = now
	if changed == nil {
		return nil
	}
	defer w.announceAll(w.keep(changed, now))
	return w.save(ctx)
}

// tooManyLabels quotes no value, since one that differs for every message may be personal.
func tooManyLabels(id string, label aggregatedb.LimitedLabel, config detect.Config, now time.Time) pipeline.Alert {
	alert := pipeline.Alert{
		ID: id, Rule: pipeline.RuleTooManyLabels, State: pipeline.StateFiring, Severity: pipeline.SeverityWarning,
		Account: label.Account, Scope: pipeline.ScopeAccount, Name: label.Account, Template: pipeline.Unknown,
		Since: label.Found, FiredAt: now, LastBadAt: label.Found, Affects: []pipeline.Affected{},
		CauseKind: pipeline.CauseOther, FirstCauseKind: pipeline.CauseOther,
		Cause:  fmt.Sprintf("The label %s had over %d values on %s (UTC). It may hold an order or user id.", label.Label, label.Kept, label.Day.Format(time.DateOnly)),
		Action: "Send a name that many messages share, or raise CAPWATCH_LABEL_LIMIT.",
	}
	alert.Text = fmt.Sprintf("WARNING %s: further values of %s in account %s are counted together as (other). Totals stay exact.\nCause: %s\nAction: %s",
		alert.Rule, label.Label, label.Account, alert.Cause, alert.Action)
	if config.Link(&alert); alert.RunbookURL != "" {
		alert.Text += "\nRunbook: " + alert.RunbookURL
	}
	return alert
}

// judgedApart reports whether an alert is none of the detector's, which must then not be given it.
func judgedApart(alert pipeline.Alert) bool {
	return detect.AboutLoss(alert) || alert.Rule == pipeline.RuleTooManyLabels || alert.Scope == pipeline.ScopePlatform
}
