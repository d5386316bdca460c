package notify

import (
	"time"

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
	// refusedAs is the severity at which a refusal was last put in the delivery log.
	refusedAs string
}

func (s *alertState) update(alert *pipeline.Alert) {
	s.latest = alert
	if alert.State == pipeline.StateFiring && s.isNews(alert) {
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

// repeatDue reports whether a channel that forgets must be sent the alert again.
func (s *alertState) repeatDue(repeat time.Duration, now time.Time) bool {
	return repeat > 0 && s.lastSent != nil && s.lastSent.State == pipeline.StateFiring && now.Sub(s.sentAt) >= repeat
}

// isNews holds for an alert's firing, escalating and resolving. New numbers, a
// new name, and a relapse that reopens a resolved alert are not worth a page.
func (s *alertState) isNews(alert *pipeline.Alert) bool {
	switch {
	case s.lastSent == nil:
		return true
	case alert.State == pipeline.StateResolved:
		return s.lastSent.State == pipeline.StateFiring
	}
	return escalates(s.lastSent, alert)
}

func escalates(from, to *pipeline.Alert) bool {
	return from.Severity != pipeline.SeverityCritical && to.Severity == pipeline.SeverityCritical
}
