package notify

import (
	"time"

	"capwatch/internal/domain/oncall"
	"capwatch/pipeline"
)

// alertState is what one channel knows of one alert.
type alertState struct {
	latest *pipeline.Alert
	// missed is the last firing version, kept in case the alert resolves before
	// the channel can be reached.
	missed   *pipeline.Alert
	lastSent *pipeline.Alert // the last version that was news
	sentAt   time.Time
	// refusedAs is the stage at which a refusal was last put in the delivery log.
	refusedAs string
}

func (s *alertState) update(alert *pipeline.Alert) {
	s.latest = alert
	if alert.State != pipeline.StateFiring {
		return
	}
	if s.missed = nil; s.isNews(alert) {
		s.missed = alert
	}
}

// pending returns the version that the channel has yet to accept, if any.
func (s *alertState) pending() (*pipeline.Alert, bool) {
	if s.missed != nil && s.latest.State == pipeline.StateResolved {
		return s.missed, true
	}
	return s.latest, s.isNews(s.latest)
}

// repeatDue reports whether a channel that forgets must be sent the alert again. All come
// due at the same moment, so that it hears of a platform alert before the members.
func (s *alertState) repeatDue(repeat time.Duration, now time.Time) bool {
	return repeat > 0 && s.lastSent != nil && s.lastSent.State == pipeline.StateFiring && s.sentAt.Before(now.Truncate(repeat))
}

// isNews holds for an alert's firing, escalating, joining or leaving a wider incident, and
// resolving. New numbers, a new name, and a relapse that reopens a resolved alert are not worth a page.
func (s *alertState) isNews(alert *pipeline.Alert) bool {
	switch {
	case s.lastSent == nil:
		return true
	case alert.State == pipeline.StateResolved:
		return s.lastSent.State == pipeline.StateFiring
	case s.lastSent.State == pipeline.StateResolved:
		return escalates(s.lastSent, alert)
	}
	return moves(s.lastSent, alert)
}

// moves reports whether a firing alert has changed in a way that decides where it is routed.
func moves(from, to *pipeline.Alert) bool {
	return escalates(from, to) || oncall.PartOf(*from) != oncall.PartOf(*to)
}

// escalates holds for a warning that turns critical, and for a member that becomes a page of its own.
func escalates(from, to *pipeline.Alert) bool {
	leaves := from.PartOf != nil && to.PartOf == nil
	return to.Severity == pipeline.SeverityCritical && (from.Severity != pipeline.SeverityCritical || leaves)
}
