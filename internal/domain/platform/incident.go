package platform

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"capwatch/internal/domain/business"
	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

const (
	// updateEvery spaces out the updates of a platform alert, which is large.
	updateEvery = 10 * time.Second
	// mostAffected keeps it well within a Kafka record.
	mostAffected = 2000
)

// incident is one platform alert in the making.
type incident struct {
	alert    pipeline.Alert
	members  map[string]pipeline.Alert // all that it has had, by id
	lastWide time.Time                 // when enough accounts were last in trouble
	changed  bool
	passedAt time.Time
}

// newIncident takes its id from the time, so that a second aggregator nearly always derives it too.
func newIncident(rule string, now time.Time) *incident {
	sum := sha256.Sum256(fmt.Append(nil, rule, now.Truncate(together).Unix()))
	return restoredIncident(pipeline.Alert{
		ID: fmt.Sprintf("platform-%x", sum[:8]), Rule: rule, State: pipeline.StateFiring, Severity: pipeline.SeverityCritical,
		Scope: pipeline.ScopePlatform, Name: "many accounts", Template: pipeline.Unknown, Since: now, FiredAt: now,
	})
}

func restoredIncident(alert pipeline.Alert) *incident {
	return &incident{alert: alert, members: map[string]pipeline.Alert{}, lastWide: alert.LastBadAt}
}

// covers reports whether the incident accounts for all of an alert's trouble so far.
func (in *incident) covers(alert pipeline.Alert) bool {
	return alert.LastBadAt.Sub(in.lastWide) <= together
}

func (r *ruleState) describeIncidents(links detect.Config, directory *business.Directory, now time.Time) (out []pipeline.Alert) {
	for _, in := range r.incidents {
		if in.changed && now.Sub(in.passedAt) >= updateEvery {
			out = append(out, in.pass(links, directory, now))
		}
	}
	return out
}

// endIncidents resolves those with no member left, and never so soon that the next could get the same id.
func (r *ruleState) endIncidents(links detect.Config, directory *business.Directory, now time.Time) (out []pipeline.Alert) {
	r.incidents = slices.DeleteFunc(r.incidents, func(in *incident) bool {
		if now.Sub(in.alert.FiredAt) < together || slices.ContainsFunc(r.firing, func(e *entry) bool { return e.partOf == in }) {
			return false
		}
		in.alert.State, in.alert.ResolvedAt, in.alert.Resolution = pipeline.StateResolved, &now, in.resolution()
		out = append(out, in.pass(links, directory, now))
		return true
	})
	return out
}

// resolution is a recovery only if most members had one.
func (in *incident) resolution() string {
	recovered := 0
	for _, member := range in.members {
		if member.Resolution == pipeline.ResolutionRecovered {
			recovered++
		}
	}
	if 2*recovered > len(in.members) {
		return pipeline.ResolutionRecovered
	}
	return pipeline.ResolutionEnded
}

// pass sums up the members.
func (in *incident) pass(links detect.Config, directory *business.Directory, now time.Time) pipeline.Alert {
	alert := in.alert
	alert.LastBadAt, alert.Attempted, alert.Capped, alert.Failed, alert.Sending = in.lastWide, 0, 0, 0, false
	failed, expected := map[string]int64{}, 0.0
	for _, member := range in.members {
		alert.Attempted, alert.Capped, alert.Failed = alert.Attempted+member.Attempted, alert.Capped+member.Capped, alert.Failed+member.Failed
		alert.Sending = alert.Sending || (member.Sending && alert.ResolvedAt == nil)
		if member.Since.Before(alert.Since) {
			alert.Since = member.Since
		}
		failed[member.Account] += member.Failed
		expected += member.ExpectedRate * float64(member.Attempted)
	}
	alert.ExpectedRate = math.Round(1e4*expected/float64(max(alert.Attempted, 1))) / 1e4
	accounts := slices.SortedFunc(maps.Keys(failed), func(a, b string) int { return cmp.Or(cmp.Compare(failed[b], failed[a]), cmp.Compare(a, b)) })
	alert.Affects = []pipeline.Affected{}
	for _, account := range accounts[:min(len(accounts), mostAffected)] {
		alert.Affects = append(alert.Affects, pipeline.Affected{Rule: alert.Rule, Scope: pipeline.ScopeAccount, Name: account})
	}
	describe(&alert, accounts, links, directory)
	in.changed, in.passedAt = false, now
	return alert
}
