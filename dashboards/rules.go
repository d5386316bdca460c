package dashboards

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/alerting"
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/expr"

	"capwatch/pipeline"
)

// The SDK's rule types have the shape of Grafana's HTTP API. Its file reader
// wants other keys, and silently drops those that it does not know.
type (
	ruleFile struct {
		APIVersion int         `json:"apiVersion"`
		Groups     []ruleGroup `json:"groups"`
	}
	ruleGroup struct {
		OrgID    int        `json:"orgId"`
		Name     string     `json:"name"`
		Folder   string     `json:"folder"`
		Interval string     `json:"interval"`
		Rules    []fileRule `json:"rules"`
	}
	fileRule struct {
		UID          string            `json:"uid"`
		Title        string            `json:"title"`
		Condition    string            `json:"condition"`
		Data         []alerting.Query  `json:"data"`
		For          string            `json:"for"`
		NoDataState  string            `json:"noDataState"`
		ExecErrState string            `json:"execErrState"`
		DashboardUID string            `json:"dashboardUid"`
		PanelID      int               `json:"panelId"`
		Labels       map[string]string `json:"labels"`
		Annotations  map[string]string `json:"annotations"`
	}
)

// rule fires for each row of its query whose one number is over a limit.
type rule struct {
	name, severity, summary, description string
	sql                                  string
	over                                 float64
	wait, onNoData, onError              string
	page                                 string
	panel                                int
	link                                 string // the dashboard's path, after Grafana's address
}

// mirror repeats one of aggregate's rules from its stored alerts, so the two
// never disagree. measure is the count that the description quotes.
func mirror(name, severity, measure, summary, description string) rule {
	return rule{
		name: name, severity: severity, summary: summary, description: description,
		// Text columns are the alert's identity, so the cause, which changes, is not among them.
		sql: fmt.Sprintf(`
SELECT id AS alert_id, severity AS level, account, scope, name, %s
FROM db.alerts WHERE rule = '%s' AND %s`, measure, name, openAlert),
		over: -1, // every row
		wait: "0s", onNoData: "OK",
		// An outage of ClickHouse must not resolve an incident. AggregateDown pages for it, once.
		onError: "KeepLast",
		page:    "campaign", panel: campaignAlertsPanel,
		link: "d/" + uid("campaign") + "?var-account={{ urlquery $labels.account }}&var-{{ $labels.scope }}={{ urlquery $labels.name }}",
	}
}

func (r rule) onPipelinePage(panel int) rule {
	r.page, r.panel, r.link = "pipeline", panel, "d/"+uid("pipeline")
	return r
}

func rules() []rule {
	const (
		critical, warning = pipeline.SeverityCritical, pipeline.SeverityWarning
		// Grafana reads $ in a label as an environment variable, so this avoids $labels.
		asStored = "{{ .Labels.level }}"
		subject  = `{{ $labels.scope }} {{ $labels.name }}`
		value    = `{{ printf "%.0f" $values.A.Value }}`
		more     = " The dashboard gives the likely cause and the next step."
	)
	return []rule{
		mirror(pipeline.RuleCappedRateSpike, asStored, "capped",
			"Meta is withholding far more marketing messages than usual (131049)",
			value+" messages of "+subject+" have been capped. Do not retry those people for 24 hours."+more),
		mirror(pipeline.RuleCappedNonMarketing, critical, "capped",
			"A utility or authentication template is being capped as marketing",
			value+" messages of "+subject+" have been capped. Meta has probably recategorised the template."+more),
		mirror(pipeline.RuleDeliveryOutage, critical, "failed",
			"Most messages of a number fail, for a reason other than 131049",
			value+" messages of "+subject+" have failed."+more),
		mirror(pipeline.RuleEarlyRetries, warning, "attempted",
			"Messages are going to people who were capped under 24 hours ago",
			"A real share of the "+value+" messages of "+subject+" were early retries, which can prolong the block."+more),
		mirror(pipeline.RuleLabelsMissing, warning, "attempted",
			"Many messages have no labels",
			"A real share of the "+value+" messages of "+subject+" name no template or campaign.").onPipelinePage(pipelineLabelsPanel),
		mirror(pipeline.RulePipelineBlind, critical, "attempted",
			"capwatch cannot see current traffic",
			"Ingest is far behind, or sends have no statuses. Until that is fixed, a quiet dashboard means nothing.").onPipelinePage(pipelineLagPanel),
		rule{
			name: "AggregateDown", severity: critical,
			summary:     "capwatch's aggregator has stopped, or ClickHouse cannot be read",
			description: "Counts and alerts have stopped, and no other capwatch rule can fire or resolve.",
			// With no heartbeat in the range, max gives 1970 and the age is huge.
			sql:  "SELECT $__toTime - max(time) AS silent_seconds FROM db.heartbeats WHERE $__timeFilter(time)",
			over: heartbeatLimit, wait: "1m", onNoData: "Alerting", onError: "Alerting",
		}.onPipelinePage(pipelineHeartbeatPanel),
	}
}

func (o Options) ruleFile() (ruleFile, error) {
	group := ruleGroup{OrgID: 1, Name: "capwatch", Folder: o.Folder, Interval: "10s"}
	for _, r := range rules() {
		data, err := o.ruleQueries(r)
		if err != nil {
			return ruleFile{}, fmt.Errorf("%s: %w", r.name, err)
		}
		anchor := strings.ToLower(r.name)
		group.Rules = append(group.Rules, fileRule{
			UID: "capwatch-" + anchor, Title: r.name, Condition: "B", Data: data,
			For: r.wait, NoDataState: r.onNoData, ExecErrState: r.onError,
			DashboardUID: uid(r.page), PanelID: r.panel,
			Labels: map[string]string{"severity": r.severity, "service": "capwatch"},
			Annotations: map[string]string{
				"summary": r.summary, "description": r.description,
				"runbook_url": o.RunbookURL + "#" + anchor, "dashboard_url": "{{ externalURL }}" + r.link,
				"__dashboardUid__": uid(r.page), "__panelId__": strconv.Itoa(r.panel),
			},
		})
	}
	return ruleFile{APIVersion: 1, Groups: []ruleGroup{group}}, nil
}

func (o Options) ruleQueries(r rule) ([]alerting.Query, error) {
	const expression = "__expr__"
	rows, err := alerting.NewQueryBuilder("A").
		DatasourceUid(o.Datasource).
		RelativeTimeRange(3600, 0).
		Model(o.target(datasource(o.Datasource), formatTable, r.sql)).
		Build()
	if err != nil {
		return nil, err
	}
	over := expr.NewExprTypeThresholdConditionsBuilder().Evaluator(expr.NewExprTypeThresholdConditionsEvaluatorBuilder().
		Type(expr.ExprTypeThresholdConditionsEvaluatorTypeGt).Params([]float64{r.over}))
	condition, err := alerting.NewQueryBuilder("B").
		DatasourceUid(expression).
		Model(expr.NewExprBuilder().TypeThreshold(expr.NewTypeThresholdBuilder().
			RefId("B").
			Datasource(common.DataSourceRef{Type: new(expression), Uid: new(expression)}).
			Expression("A").
			Conditions([]cog.Builder[expr.ExprTypeThresholdConditions]{over}))).
		Build()
	return []alerting.Query{rows, condition}, err
}
