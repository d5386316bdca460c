package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"capwatch/internal/adapter/store/oncalldb"
	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/oncall"
)

// onCallFlags are common to the commands that read or change incidents.
type onCallFlags struct {
	Scope  scopeFlags `embed:""`
	Format string     `enum:"text,json" default:"text" help:"text or json."`
}

// onCallView is what those commands print.
type onCallView struct {
	Alerts []oncall.Incident `json:"alerts"`
	Mutes  []oncall.Mute     `json:"mutes"`
	zone   *time.Location
}

func (f onCallFlags) run(ctx context.Context, out console, work func(oncalldb.DB, *onCallView) error) error {
	scope, err := f.Scope.open()
	if err != nil {
		return err
	}
	return withScope(ctx, scope, out, oncalldb.New, func(db oncalldb.DB) error {
		view := &onCallView{Alerts: []oncall.Incident{}, Mutes: []oncall.Mute{}, zone: scope.Zone()}
		if err := work(db, view); err != nil {
			return err
		}
		return printResult(view, f.Format, out.Stdout)
	})
}

func (v *onCallView) addAlert(incident oncall.Incident, err error) error {
	v.Alerts = append(v.Alerts, incident)
	return err
}

func (v *onCallView) addMute(mute oncall.Mute, err error) error {
	v.Mutes = append(v.Mutes, mute)
	return err
}

func (v *onCallView) WriteText(w io.Writer) error {
	var b strings.Builder
	clock := func(t time.Time) string { return t.In(v.zone).Format("2006-01-02 15:04 MST") }
	for _, a := range v.Alerts {
		fmt.Fprintf(&b, "%s  %s  %s %s: %s %s\n", a.ID, clock(a.FiredAt), a.Severity, a.Rule, a.Scope, textfmt.Plain(a.Name))
		if len(a.Timeline) > 0 {
			b.WriteString(textfmt.Wrap(a.Text, "  ", 100))
		}
		for _, event := range a.Timeline {
			fmt.Fprintf(&b, "  %s  %-12s %s\n", clock(event.Time), event.Event, textfmt.Plain(event.Detail))
		}
	}
	for _, m := range v.Mutes {
		fmt.Fprintln(&b, strings.TrimSpace(fmt.Sprintf("mute %s  until %s  %s  %s", m.ID, clock(m.Until), textfmt.Plain(m.String()), textfmt.Plain(m.Note))))
	}
	if b.Len() == 0 {
		b.WriteString("No alert is firing, and nothing is muted.\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}

type alertsListCommand struct{ onCallFlags }

func (alertsListCommand) Help() string {
	return `capwatch report lists past alerts.

Example:

  capwatch alerts list --business acme`
}

func (c alertsListCommand) Run(ctx context.Context, out console) error {
	return c.run(ctx, out, func(db oncalldb.DB, view *onCallView) error {
		alerts, err := db.Firing(ctx)
		if err != nil {
			return err
		}
		for _, alert := range alerts {
			view.Alerts = append(view.Alerts, oncall.Incident{Alert: alert, Timeline: []oncall.Event{}})
		}
		mutes, err := db.Mutes(ctx, time.Now())
		view.Mutes = append(view.Mutes, mutes...)
		return err
	})
}

type alertsShowCommand struct {
	ID string `arg:"" help:"The alert's id."`
	onCallFlags
}

func (alertsShowCommand) Help() string {
	return `Example:

  capwatch alerts show 3f9c2a71d04be865`
}

func (c alertsShowCommand) Run(ctx context.Context, out console) error {
	return c.run(ctx, out, func(db oncalldb.DB, view *onCallView) error { return view.addAlert(db.Incident(ctx, c.ID)) })
}

type alertsAckCommand struct {
	ID   string `arg:"" help:"The alert's id."`
	Note string `placeholder:"TEXT" help:"What you are doing about it."`
	onCallFlags
}

func (alertsAckCommand) Help() string {
	return `The alert goes on firing, and the brake stays on.

Example:

  capwatch alerts ack 3f9c2a71d04be865 --note "paused it"`
}

func (c alertsAckCommand) Run(ctx context.Context, out console) error {
	return c.run(ctx, out, func(db oncalldb.DB, view *onCallView) error { return view.addAlert(db.Acknowledge(ctx, c.ID, c.Note)) })
}

type alertsMuteCommand struct {
	ID       string      `arg:"" optional:"" help:"An alert's id, which stands for what it is about."`
	Campaign givenName   `placeholder:"NAME" help:"Mute this campaign."`
	Template givenName   `placeholder:"NAME" help:"Mute this template."`
	Rule     givenName   `placeholder:"NAME" help:"Mute only this rule."`
	Until    plannedTime `default:"+24h" placeholder:"TIME" help:"When it ends, within 30 days, such as +2h. By default, in 24 hours."`
	Note     string      `placeholder:"TEXT" help:"Why."`
	onCallFlags
}

func (alertsMuteCommand) Help() string {
	return `It holds within seconds. All the names that you give must match. Muted traffic is still counted, but pages nobody, and the brake lets it go.

Examples:

  capwatch alerts mute 3f9c2a71d04be865 --until +2h
  capwatch alerts mute --campaign load_test --until +3d --note "known to be cold"`
}

func (c alertsMuteCommand) Validate() error {
	if (c.ID == "") == (c.Campaign+c.Template+c.Rule == "") && (c.ID != "" || c.Scope.Account == "") {
		return errors.New("give an alert's id, or any of --account, --campaign, --template and --rule")
	}
	return nil
}

func (c alertsMuteCommand) Run(ctx context.Context, out console) error {
	return c.run(ctx, out, func(db oncalldb.DB, view *onCallView) error {
		until := c.Until.in(view.zone)
		if c.ID != "" {
			return view.addMute(db.MuteAlert(ctx, c.ID, until, c.Note))
		}
		target := oncall.Target{Account: string(c.Scope.Account), Template: string(c.Template), Campaign: string(c.Campaign), Rule: string(c.Rule)}
		return view.addMute(db.Mute(ctx, target, until, c.Note))
	})
}

type alertsUnmuteCommand struct {
	ID string `arg:"" help:"The mute's id."`
	onCallFlags
}

func (alertsUnmuteCommand) Help() string {
	return `Example:

  capwatch alerts unmute k3vq7m2xw5ta`
}

func (c alertsUnmuteCommand) Run(ctx context.Context, out console) error {
	return c.run(ctx, out, func(db oncalldb.DB, view *onCallView) error { return view.addMute(db.EndMute(ctx, c.ID)) })
}
