package console

import (
	"html/template"
	"net/http"
	"slices"
	"strings"
	"time"

	"capwatch/internal/domain/oncall"
	"capwatch/pipeline"
)

type alertPage struct {
	oncall.Incident
	Headline, Progress, Where string
	Chart                     *chart
	Runbook                   template.HTML
	Acknowledged              bool
	WouldMute                 string // empty if it cannot be muted
	Mutes                     []oncall.Mute
	Campaign                  string
}

func (c *Console) alert(v *visit) error {
	incident, err := v.OnCall.Incident(v.ctx, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	v.Scope.Home = v.zoneOf(incident.Business) // as in its text, though the operator has picked no business
	page := alertPage{Incident: incident}
	page.readText()
	if target, err := oncall.TargetOf(incident.Alert); err == nil {
		page.WouldMute = target.String()
	}
	page.Acknowledged = slices.ContainsFunc(incident.Timeline, func(e oncall.Event) bool { return e.Event == oncall.Acknowledged })
	entry := incident.Rule
	switch incident.Scope {
	case pipeline.ScopePlatform:
		entry = "Platform"
	case pipeline.ScopeCampaign:
		page.Campaign = incident.Name
	}
	if page.Runbook, err = runbookEntry(entry); err != nil {
		return err
	}
	if page.Mutes, err = v.OnCall.Mutes(v.ctx, time.Now()); err != nil {
		return err
	}
	page.Mutes = slices.DeleteFunc(page.Mutes, func(m oncall.Mute) bool { return !m.Covers(incident.Alert) })
	if page.Chart, err = v.chartOf(incident.Alert); err != nil {
		return err
	}
	return v.show("alert", incident.Rule+": "+incident.Name, page)
}

// readText takes from the alert's message the lines that have no field of their own.
func (p *alertPage) readText() {
	for i, line := range strings.Split(p.Text, "\n") {
		heading, rest, _ := strings.Cut(line, ": ")
		switch {
		case i == 0:
			p.Headline = rest
		case heading == "Where" || heading == "Accounts":
			p.Where = rest
		case strings.HasPrefix(line, "Since ") || strings.HasPrefix(line, "From ") || strings.HasPrefix(line, "Meta sent it "):
			p.Progress = line
		}
	}
}

func (c *Console) acknowledge(v *visit) error {
	id := v.r.PathValue("id")
	if _, err := v.OnCall.Acknowledge(v.ctx, id, strings.TrimSpace(v.r.PostFormValue("note"))); err != nil {
		return err
	}
	return v.goTo("/alerts/" + id)
}

func (c *Console) mute(v *visit) error {
	id := v.r.PathValue("id")
	length, err := time.ParseDuration(v.r.PostFormValue("for"))
	if err != nil {
		return problem{http.StatusBadRequest, "Choose how long to mute it for."}
	}
	if _, err := v.OnCall.MuteAlert(v.ctx, id, time.Now().Add(length), ""); err != nil {
		return err
	}
	return v.goTo("/alerts/" + id)
}

func (c *Console) endMute(v *visit) error {
	if _, err := v.OnCall.EndMute(v.ctx, v.r.PathValue("id")); err != nil {
		return err
	}
	if alert := v.r.PostFormValue("alert"); alert != "" {
		return v.goTo("/alerts/" + alert)
	}
	return v.goTo("/")
}
