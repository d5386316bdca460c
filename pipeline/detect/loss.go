package detect

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"capwatch/pipeline"
)

const (
	lossIDPrefix = "lost-"
	// lossesApart is how far apart two losses must be found to page twice.
	lossesApart = 5 * time.Minute
	// lossShown is how long the alert stays open. Nothing recovers: the records are gone.
	lossShown = 2 * lossesApart
	// LossMemory is how long after a loss was found it still pages.
	LossMemory = 14 * 24 * time.Hour
)

// AboutLoss reports whether an alert came from JudgeLosses. A Detector must not
// be given one, since it would take it for its own PipelineBlind.
func AboutLoss(alert pipeline.Alert) bool { return strings.HasPrefix(alert.ID, lossIDPrefix) }

// JudgeLosses returns the alerts that are new or changed, given every loss,
// oldest first, and the alerts known by id. A loss always fires before it
// resolves, however late it is seen.
func (c Config) JudgeLosses(losses []pipeline.Loss, known map[string]pipeline.Alert, now time.Time) (changed []pipeline.Alert) {
	now = now.UTC().Truncate(time.Second)
	for len(losses) > 0 {
		n := 1
		for n < len(losses) && losses[n].Time.Sub(losses[n-1].Time) < lossesApart {
			n++
		}
		together := losses[:n]
		losses = losses[n:]

		alert := lossAlert(together, now)
		before, seen := known[alert.ID]
		tooOldToPage := !seen && now.Sub(alert.LastBadAt) > LossMemory
		if before.State == pipeline.StateResolved || tooOldToPage {
			continue
		}
		if seen {
			alert.FiredAt = before.FiredAt
		}
		if now.Sub(alert.FiredAt) >= lossShown && now.Sub(alert.LastBadAt) >= lossShown {
			alert.State, alert.ResolvedAt, alert.Resolution = pipeline.StateResolved, &now, pipeline.ResolutionEnded
		}
		c.describeLoss(&alert, together)
		if alert.Text != before.Text {
			changed = append(changed, alert)
		}
	}
	return changed
}

func lossAlert(losses []pipeline.Loss, now time.Time) pipeline.Alert {
	since := losses[0].Time.UTC()
	sum := sha256.Sum256([]byte(since.Format(time.RFC3339)))
	return pipeline.Alert{
		ID: fmt.Sprintf("%s%x", lossIDPrefix, sum[:8]), Rule: pipeline.RulePipelineBlind, State: pipeline.StateFiring, Severity: pipeline.SeverityCritical,
		Account: pipeline.Unknown, Scope: pipeline.ScopeAccount, Name: pipeline.Unknown, Template: pipeline.Unknown,
		CauseKind: pipeline.CauseOther, FirstCauseKind: pipeline.CauseOther,
		Since: since, FiredAt: now, LastBadAt: losses[len(losses)-1].Time.UTC(), Affects: []pipeline.Affected{},
	}
}

func (c Config) describeLoss(alert *pipeline.Alert, losses []pipeline.Loss) {
	const named = 8
	var total int64
	var places []string
	for i, loss := range losses {
		total += loss.Records()
		if i < named {
			places = append(places, fmt.Sprintf("%s in topic %s partition %d (offsets %d to %d)", count(loss.Records()), loss.Topic, loss.Partition, loss.FirstOffset, loss.LastOffset))
		}
	}
	if len(losses) > named {
		places = append(places, "and more, which the table lost_offsets lists")
	}
	alert.Cause = "Kafka deleted records before ingest had read them: " + strings.Join(places, "; ") + "."
	alert.Action = "Import that period from your own archive if you have one, and give the topics a longer retention."
	c.Link(alert)
	alert.Text = joinLines([][2]string{
		{"", fmt.Sprintf("%s: %s records are lost, so counts are too low and a spike may have gone unnoticed.", status(alert), count(total))},
		{"Cause: ", alert.Cause},
		{"Action: ", alert.Action},
		{"Details: ", alert.ConsoleURL},
		{"Dashboard: ", alert.DashboardURL},
		{"Runbook: ", alert.RunbookURL},
	})
}
