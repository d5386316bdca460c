package dashboards_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/template"
	"time"

	"capwatch/internal/adapter/grafana"
	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/dev/grafanatest"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/feature/sim"
	"capwatch/pipeline"
)

const aggregateDown = "AggregateDown"

// severities are the levels that the detector gives each rule.
func severities() map[string][]string {
	const critical, warning = pipeline.SeverityCritical, pipeline.SeverityWarning
	return map[string][]string{
		pipeline.RuleCappedRateSpike: {critical, warning}, pipeline.RuleCappedNonMarketing: {critical},
		pipeline.RuleDeliveryOutage: {critical}, pipeline.RulePipelineBlind: {critical},
		pipeline.RuleEarlyRetries: {warning}, pipeline.RuleLabelsMissing: {warning}, pipeline.RuleTooManyLabels: {warning},
		pipeline.RuleRepeatedSends: {critical}, pipeline.RuleMetaNotice: {critical, warning},
		pipeline.RuleCappedRateHigh: {warning}, pipeline.RuleInputStopped: {critical},
	}
}

type ruleText struct {
	UID, Title, For, NoDataState, ExecErrState, DashboardUID string
	PanelID                                                  int
	Labels, Annotations                                      map[string]string
}

func readRules(t *testing.T) map[string]ruleText {
	t.Helper()
	var file struct {
		Groups []struct {
			Name, Folder, Interval string
			Rules                  []ruleText
		}
	}
	if err := json.Unmarshal(generatedFiles(t)["alerting/rules.json"], &file); err != nil {
		t.Fatal(err)
	}
	rules := map[string]ruleText{}
	for _, group := range file.Groups {
		if _, err := time.ParseDuration(group.Interval); err != nil || group.Name == "" || group.Folder == "" {
			t.Errorf("Grafana would refuse the group %q in %q, every %q", group.Name, group.Folder, group.Interval)
		}
		for _, rule := range group.Rules {
			rules[rule.Title] = rule
		}
	}
	return rules
}

func TestEveryRuleLeadsToAPanelAndTheRunbook(t *testing.T) {
	rules, pages := readRules(t), readDashboards(t)
	same(t, "rules", len(rules), len(severities())+1)
	runbook, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs/runbook.md"))
	if err != nil {
		t.Fatal(err)
	}
	for name, rule := range rules {
		page := pages[rule.DashboardUID]
		if page == nil || !slices.ContainsFunc(page.Panels, func(p lintPanel) bool { return p.ID == rule.PanelID }) {
			t.Errorf("%s links to the missing panel %d of %s", name, rule.PanelID, rule.DashboardUID)
		}
		same(t, name+"'s panel annotations", []string{rule.Annotations["__dashboardUid__"], rule.Annotations["__panelId__"]}, []string{rule.DashboardUID, fmt.Sprint(rule.PanelID)})
		if link, ok := rule.Annotations["runbook_url"]; ok {
			t.Errorf("with no address for the runbook, %s links to %q", name, link)
		}
		if !strings.Contains(string(runbook), "# "+name+"\n") {
			t.Errorf("the runbook has no heading for %s", name)
		}
		if _, err := time.ParseDuration(rule.For); err != nil || len(rule.UID) > 40 || rule.Annotations["summary"] == "" || strings.Contains(fmt.Sprint(rule.Labels), "$") {
			t.Errorf("%s has a bad wait, uid, summary or label: %+v", name, rule)
		}
		want := []string{"OK", "KeepLast"}
		if name == aggregateDown {
			want = []string{"Alerting", "Alerting"}
		}
		same(t, name+" with no data, and on an error", []string{rule.NoDataState, rule.ExecErrState}, want)
	}
}

// firing evaluates every rule, and returns the instances that fire by rule.
func (s *shop) firing(t *testing.T, at time.Time) map[string][]grafanatest.Instance {
	t.Helper()
	firing := map[string][]grafanatest.Instance{}
	for _, rule := range s.Rules {
		instances, err := s.Plugin.Evaluate(t.Context(), rule, at, nil)
		if err != nil {
			t.Fatalf("%s: %v", rule.Title, err)
		}
		for _, instance := range instances {
			if instance.Firing {
				firing[rule.Title] = append(firing[rule.Title], instance)
			}
		}
	}
	return firing
}

// expand fills in a label or annotation, with the variables that Grafana defines.
func expand(t *testing.T, text string, instance grafanatest.Instance) string {
	t.Helper()
	parsed, err := template.New("").Option("missingkey=error").
		Funcs(template.FuncMap{"externalURL": func() string { return "https://grafana.example/" }}).
		Parse("{{ $labels := .Labels }}{{ $values := .Values }}" + text)
	values := map[string]struct{ Value float64 }{}
	for refID, value := range instance.Values {
		values[refID] = struct{ Value float64 }{value}
	}
	var out strings.Builder
	if err == nil {
		err = parsed.Execute(&out, map[string]any{"Labels": instance.Labels, "Values": values})
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// rulesFollowTheIncident lets the traffic in a stage at a time, so that no
// evaluation can see its future.
func (s *shop) rulesFollowTheIncident(t *testing.T) {
	player := sim.NewPlayer(s.scenario)
	defer player.Close()
	for _, stage := range []struct {
		name  string
		until time.Time
		want  []string
	}{
		{"while the campaign is healthy", s.saleStarts.Add(3 * time.Minute), nil},
		{"two minutes after it goes bad", s.saleStarts.Add(5 * time.Minute), []string{"CappedRateSpike critical campaign flash_sale"}},
		{"half an hour after it stops", s.end, nil},
	} {
		if _, err := s.Replay(t.Context(), player, stage.until); err != nil {
			t.Fatal(err)
		}
		var got []string
		for rule, instances := range s.firing(t, stage.until) {
			for _, i := range instances {
				if rule != aggregateDown {
					got = append(got, strings.Join([]string{rule, i.Labels["level"], i.Labels["scope"], i.Labels["name"]}, " "))
				}
			}
		}
		same(t, stage.name, got, stage.want)
	}
}

func (s *shop) eachRuleMirrorsItsAlerts(t *testing.T) {
	var alerts []pipeline.Alert
	for rule, levels := range severities() {
		for _, level := range levels {
			open := pipeline.Alert{
				ID: rule + level, Rule: rule, State: pipeline.StateFiring, Severity: level, Account: "2002", Scope: pipeline.ScopeCampaign,
				Name: "<b>a&b</b>", Since: s.end, FiredAt: s.end, LastBadAt: s.end, Attempted: 2_000_000, Capped: 2_000_000, Failed: 2_000_000,
			}
			if rule == pipeline.RulePipelineBlind {
				open.Attempted, open.Capped, open.Failed = 0, 0, 0
			}
			history, resolved := open, open
			history.ID, history.Historical = "history"+open.ID, true
			resolved.ID, resolved.State, resolved.ResolvedAt = "resolved"+open.ID, pipeline.StateResolved, &s.end
			alerts = append(alerts, open, history, resolved)
		}
	}
	if err := aggregatedb.New(s.Store).SaveAlerts(t.Context(), alerts); err != nil {
		t.Fatal(err)
	}
	rules, firing := readRules(t), s.firing(t, time.Now())
	for name, want := range severities() {
		var got []string
		for _, instance := range firing[name] {
			severity := expand(t, rules[name].Labels["severity"], instance)
			got = append(got, severity)
			same(t, "the alert's id", instance.Labels["alert_id"], name+severity)
			if text := expand(t, rules[name].Annotations["description"], instance); instance.Values["A"] > 0 && !strings.Contains(text, "2000000 messages of campaign <b>a&b</b>") {
				t.Errorf("%s says: %s", name, text)
			}
		}
		slices.Sort(got)
		same(t, name+"'s severities", got, want)
	}
	during := fmt.Sprintf("?from=%d&to=now", s.end.Add(-30*time.Minute).UnixMilli())
	const filter = "&var-account=2002&var-campaign=%3Cb%3Ea%26b%3C%2Fb%3E"
	for name, want := range map[string]string{
		pipeline.RuleCappedRateSpike: "campaign" + during + filter,
		pipeline.RuleLabelsMissing:   "pipeline" + during + filter,
		pipeline.RulePipelineBlind:   "pipeline" + during,
	} {
		for _, instance := range firing[name] {
			same(t, name+"'s link", expand(t, rules[name].Annotations["dashboard_url"], instance), "https://grafana.example/d/capwatch-"+want)
		}
	}
	marks := s.rows(t, "overview", "Warnings", s.last(time.Hour, "account", "2002"))
	same(t, "warnings but for labels, open or not", len(marks), 12)
	for _, mark := range marks {
		if text := mark["text"].(string); !strings.Contains(text, "&lt;b&gt;a&amp;b") {
			t.Errorf("an annotation would draw a name as HTML: %s", text)
		}
	}
}

// Grafana sends Resolved for each set of labels that stops firing.
func (s *shop) anEscalationResolvesNothing(t *testing.T) {
	spike := s.Rules[slices.IndexFunc(s.Rules, func(r grafana.Rule) bool { return r.Title == pipeline.RuleCappedRateSpike })]
	words := readRules(t)[spike.Title].Annotations
	alert := pipeline.Alert{
		ID: "escalating", Rule: spike.Title, State: pipeline.StateFiring, Severity: pipeline.SeverityWarning,
		Account: "4004", Scope: pipeline.ScopeAccount, Name: "4004", Since: s.end.Add(-time.Hour), FiredAt: s.end, Capped: 7,
	}
	var instances []grafanatest.Instance
	firing := func() (said []string) {
		err := aggregatedb.New(s.Store).SaveAlerts(t.Context(), []pipeline.Alert{alert})
		if err == nil {
			instances, err = s.Plugin.Evaluate(t.Context(), spike, time.Now(), instances)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, i := range instances {
			if i.Firing && i.Labels["alert_id"] == alert.ID {
				sentence, _, _ := strings.Cut(expand(t, words["description"], i), ".")
				said = append(said, i.Labels["level"]+": "+sentence)
				same(t, "the link", expand(t, words["dashboard_url"], i),
					fmt.Sprintf("https://grafana.example/d/capwatch-campaign?from=%d&to=now&var-account=4004", alert.Since.Add(-30*time.Minute).UnixMilli()))
			}
		}
		slices.Sort(said)
		return said
	}
	const counted = "7 messages of account 4004 have been capped"
	same(t, "as a warning", firing(), []string{"warning: " + counted})
	alert.Severity, alert.Since = pipeline.SeverityCritical, s.end
	same(t, "once critical", firing(), []string{"critical: " + counted, "warning: This warning became critical, and ends with that alert"})
	alert.State, alert.ResolvedAt = pipeline.StateResolved, &s.end
	same(t, "once resolved", firing(), []string(nil))
}

func (s *shop) aDeadAggregatorFires(t *testing.T) {
	beat := s.end.Add(-2 * day)
	execute(t, testenv.OpenDB(t, s.AdminDSN), fmt.Sprintf("INSERT INTO capwatch.heartbeats (time, instance) VALUES (%d, 'test')", beat.Unix()))
	for after, want := range map[time.Duration]bool{-time.Minute: true, 30 * time.Second: false, 3 * time.Minute: true, day: true} {
		same(t, fmt.Sprintf("firing %s after the only heartbeat", after), len(s.firing(t, beat.Add(after))[aggregateDown]) == 1, want)
	}
}
