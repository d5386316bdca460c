// Package oncalldb reads incidents and the brakes, and writes acknowledgements and mutes.
package oncalldb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/commondb"
	"capwatch/internal/domain/brake"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/oncall"
	"capwatch/pipeline/detect"
)

// The answers for an id that is not there, or is another scope's.
var (
	ErrNoAlert = errors.New("there is no such alert")
	ErrNoMute  = errors.New("no mute with that id is in force")
)

// ErrNoBrakes means that no aggregator has lately been able to judge current traffic.
var ErrNoBrakes = errors.New("capwatch cannot see current traffic: aggregate is down or starting, or statuses are not getting through")

// DB is this part of the store.
type DB struct {
	commondb.DB
	store *store.Store
}

// New wraps a connection.
func New(s *store.Store) DB { return DB{commondb.New(s), s} }

// In returns a DB that reaches only the scope's accounts.
func (d DB) In(scope business.Scope) DB { return DB{d.DB.In(scope), d.store} }

// Incident returns an alert with its timeline.
func (d DB) Incident(ctx context.Context, id string) (oncall.Incident, error) {
	values := store.Params{"id": fmt.Sprintf("%x", id)}
	alerts, err := d.ScopedAlerts(ctx, "SELECT body FROM alert_states FINAL WHERE id = unhex({id:String})", values)
	if err != nil {
		return oncall.Incident{}, err
	}
	if len(alerts) == 0 {
		return oncall.Incident{}, ErrNoAlert
	}
	const query = `
SELECT time, toString(event), detail FROM alert_events FINAL WHERE alert_id = unhex({id:String})
UNION ALL SELECT time, '` + oncall.Acknowledged + `', note FROM alert_acks FINAL WHERE alert_id = unhex({id:String})`
	events, err := store.Collect(ctx, d.store, "the timeline", query, values, func(e *oncall.Event) []any { return []any{&e.Time, &e.Event, &e.Detail} })
	if err != nil {
		return oncall.Incident{}, err
	}
	mutes, err := d.Mutes(ctx, alerts[0].FiredAt.Add(-time.Second))
	return oncall.History(alerts[0], events, mutes, time.Now()), err
}

// Acknowledge adds a note to an alert's timeline, and returns that.
func (d DB) Acknowledge(ctx context.Context, id, note string) (incident oncall.Incident, err error) {
	if incident, err = d.Incident(ctx, id); err == nil {
		err = oncall.CheckText(note)
	}
	if err == nil {
		err = d.store.Write(ctx, "alert_acks (alert_id, time, note)", [][]any{{id, time.Now(), note}})
	}
	if err != nil {
		return incident, err
	}
	return d.Incident(ctx, id)
}

// Mute hides some traffic from now until a time.
func (d DB) Mute(ctx context.Context, target oncall.Target, until time.Time, note string) (oncall.Mute, error) {
	mute, err := oncall.NewMute(target, time.Now(), until, note)
	if err != nil {
		return mute, err
	}
	if !d.Owns(target.Account) {
		return mute, oncall.Refusal("a business's mute must name one of its accounts")
	}
	return mute, d.save(ctx, mute)
}

// MuteAlert is Mute for what an alert is about.
func (d DB) MuteAlert(ctx context.Context, id string, until time.Time, note string) (oncall.Mute, error) {
	incident, err := d.Incident(ctx, id)
	if err != nil {
		return oncall.Mute{}, err
	}
	target, err := oncall.TargetOf(incident.Alert)
	if err != nil {
		return oncall.Mute{}, err
	}
	return d.Mute(ctx, target, until, note)
}

// EndMute ends one now.
func (d DB) EndMute(ctx context.Context, id string) (oncall.Mute, error) {
	now := time.Now().UTC().Truncate(time.Second)
	mutes, err := d.Mutes(ctx, now)
	if err != nil {
		return oncall.Mute{}, err
	}
	i := slices.IndexFunc(mutes, func(m oncall.Mute) bool { return m.ID == id })
	if i < 0 {
		return oncall.Mute{}, ErrNoMute
	}
	mutes[i].Until = now
	return mutes[i], d.save(ctx, mutes[i])
}

func (d DB) save(ctx context.Context, m oncall.Mute) error {
	row := []any{m.ID, m.Since, m.Until, m.Account, m.Template, m.Campaign, m.Rule, m.Note}
	return d.store.Write(ctx, "mutes (id, since, until, account, template, campaign, rule, note)", [][]any{row})
}

// Brakes returns those of every scope. Their age is by the server's clock, which also dated them.
func (d DB) Brakes(ctx context.Context) (brakes []detect.Brake, err error) {
	query := fmt.Sprintf("SELECT body FROM brakes WHERE revision > now64(6) - %d ORDER BY revision DESC LIMIT 1", int(brake.Life.Seconds()))
	bodies, err := store.Collect(ctx, d.store, "the brakes", query, nil, store.Column[string])
	if err != nil {
		return nil, err
	}
	if len(bodies) == 0 {
		return nil, ErrNoBrakes
	}
	err = json.Unmarshal([]byte(bodies[0]), &brakes)
	return brakes, err
}
