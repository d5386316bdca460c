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
// A row that is firing stops when it is gone, or when its number is under the limit.
type rule struct {
	name, severity, summary, description string
	sql                                  string
	over                                 float64
	wait, onNoData, onError              string
	page                                 string
	panel                                int
	link                                 string // a dashboard's uid, range and filters
	// startSQL gives the start of that range for each alert_id. It is a query of its own
	// because sql may have only one number, and as a label a new start would be a new alert.
	startSQL string
}

const (
	// noCount is under every count. As a rule's limit, a row that has it neither starts nor stops firing.
	noCount = -1

	// Grafana reads $ in a label as an environment variable, so this avoids $labels.
	asStored = "{{ .Labels.level }}"

	ifPlatform     = `{{ if eq $labels.scope "` + pipeline.ScopePlatform + `" }}`
	incidentRange  = `{{ if $values.C.Value }}from={{ printf "%.0f" $values.C.Value }}&to=now{{ end }}`
	incidentFilter = `&var-account={{ urlquery $labels.account }}` +
		`{{ if ne $labels.scope "account" }}&var-{{ $labels.scope }}={{ urlquery $labels.name }}{{ end }}`
)

// mirror repeats one of aggregate's rules from its stored alerts, so the two
// never disagree. measure is the count that the description quotes.
func mirror(name, severity, measure, summary, description string) rule {
	// A platform incident pages once, for all its members.
	open := fmt.Sprintf("\nFROM %s WHERE rule = '%s' AND part_of IS NULL AND %s", alerts, name, openAlert)
	level := "severity"
	if severity == asStored {
		// Grafana would send Resolved for a warning whose row is gone. So a critical alert
		// also has a warning's row, which only keeps firing a warning that came before it.
		level = "arrayJoin(arrayDistinct([severity, 'warning']))"
		measure = fmt.Sprintf("if(level = severity, toInt64(%s), %d) AS messages", measure, noCount)
		description = "{{ if lt $values.A.Value 0.0 }}This warning became critical, and ends with that alert.{{ else }}" + description + "{{ end }}"
	}
	return rule{
		name: name, severity: severity, summary: summary, description: description,
		// Text columns are the alert's identity, so the cause, which changes, is not among them.
		sql:  "SELECT id AS alert_id, " + level + " AS level, business, account, scope, name, " + measure + open,
		over: noCount,
		wait: "0s", onNoData: "OK",
		// An outage of ClickHouse must not resolve an incident. AggregateDown pages for it, once.
		onError: "KeepLast",
		page:    "campaign", panel: campaignAlertsPanel,
		link: ifPlatform + uid("fleet") + "?" + incidentRange +
			"{{ else }}" + uid("campaign") + "?" + incidentRange + incidentFilter + "{{ end }}",
		// Half an hour early, as in aggregate's own links, to show what was normal.
		startSQL: "SELECT id AS alert_id, (toInt64(since) - 1800) * 1000 AS start_ms" + open,
	}
}

func (r rule) onPipelinePage(panel int, linkQuery string) rule {
	r.page, r.panel, r.link = "pipeline", panel, uid("pipeline")+"?"+linkQuery
	return r
}

func rules() []rule {
	const (
		critical, warning = pipeline.SeverityCritical, pipeline.SeverityWarning
		subject           = ifPlatform + `{{ else }}{{ $labels.scope }} {{ end }}{{ $labels.name }}{{ if $labels.business }} ({{ $labels.business }}){{ end }}`
		value             = `{{ printf "%.0f" $values.A.Value }}`
		more              = " The dashboard gives the likely cause and the next step."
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
		mirror(pipeline.RuleRepeatedSends, critical, "attempted",
			"The same people are getting the same marketing again within hours",
			"A real share of the "+value+" messages of "+subject+" were repeats: a double send or a retry loop."+more),
		mirror(pipeline.RuleMetaNotice, asStored, "0",
			"Meta has acted on an account or on a template in use, or has said that it will",
			"Meta has sent a notice about "+subject+"."+more),
		mirror(pipeline.RuleCappedRateHigh, warning, "capped",
			"Most of an account's marketing has been capped for days",
			value+" messages of "+subject+" have been capped. That is usual for it, and should not be."+more),
		mirror(pipeline.RuleEarlyRetries, warning, "attempted",
			"Messages are going to people who were capped under 24 hours ago",
			"A real share of the "+value+" messages of "+subject+" were early retries, which can prolong the block."+more),
		mirror(pipeline.RuleLabelsMissing, warning, "attempted",
			"Many messages have no labels",
			"A real share of the "+value+" messages of "+subject+" name no template or campaign.").
			onPipelinePage(pipelineLabelsPanel, incidentRange+incidentFilter),
		mirror(pipeline.RuleTooManyLabels, warning, "0 AS messages",
			"A label has too many distinct values",
			"Further values in "+subject+" are counted together as (other). The label may hold an order or user id.").
			onPipelinePage(pipelineLabelsPanel, incidentRange+incidentFilter),
		mirror(pipeline.RuleInputStopped, critical, "0",
			"Statuses have stopped although some are due, or nearly all input is refused",
			"Until that is fixed, a quiet dashboard means nothing for "+subject+".").
			onPipelinePage(pipelineLagPanel, incidentRange),
		mirror(pipeline.RulePipelineBlind, critical, "attempted",
			"capwatch cannot see current traffic",
			"Ingest is far behind, or sends have no statuses. Until that is fixed, a quiet dashboard means nothing.").
			onPipelinePage(pipelineLagPanel, incidentRange),
		rule{
			name: "AggregateDown", severity: critical,
			summary:     "capwatch's aggregator has stopped, or ClickHouse cannot be read",
			description: "Counts and alerts have stopped, and no other capwatch rule can fire or resolve.",
			// With no heartbeat in the range, max gives 1970 and the age is huge.
			sql:  "SELECT $__toTime - max(time) AS silent_seconds FROM db.heartbeats WHERE $__timeFilter(time)",
			over: heartbeatLimit, wait: "1m", onNoData: "Alerting", onError: "Alerting",
		}.onPipelinePage(pipelineHeartbeatPanel, "from=now-24h&to=now"),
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
		annotations := map[string]string{
			"summary": r.summary, "description": r.description,
			"dashboard_url":    "{{ externalURL }}d/" + r.link,
			"__dashboardUid__": uid(r.page), "__panelId__": strconv.Itoa(r.panel),
		}
		if o.RunbookURL != "" {
			annotations["runbook_url"] = o.RunbookURL + "#" + anchor
		}
		group.Rules = append(group.Rules, fileRule{
			UID: "capwatch-" + anchor, Title: r.name, Condition: "B", Data: data,
			For: r.wait, NoDataState: r.onNoData, ExecErrState: r.onError,
			DashboardUID: uid(r.page), PanelID: r.panel,
			Labels:      map[string]string{"severity": r.severity, "service": "capwatch"},
			Annotations: annotations,
		})
	}
	return ruleFile{APIVersion: 1, Groups: []ruleGroup{group}}, nil
}

// ruleQueries gives the rows as A, the condition as B, and the start of the link's range as C.
func (o Options) ruleQueries(r rule) ([]alerting.Query, error) {
	query := func(refID, sql string) *alerting.QueryBuilder {
		target := o.target(datasource(o.Datasource), formatTable, sql)
		target.RefID = refID
		return alerting.NewQueryBuilder(refID).DatasourceUid(o.Datasource).RelativeTimeRange(3600, 0).Model(target)
	}
	steps := []*alerting.QueryBuilder{query("A", r.sql), condition(r.over)}
	if r.startSQL != "" {
		steps = append(steps, query("C", r.startSQL))
	}
	var built []alerting.Query
	for _, step := range steps {
		one, err := step.Build()
		if err != nil {
			return nil, err
		}
		built = append(built, one)
	}
	return built, nil
}

// condition has what Grafana calls a recovery threshold, so that a row at the limit keeps its state.
func condition(limit float64) *alerting.QueryBuilder {
	const expression = "__expr__"
	thresholds := expr.NewExprTypeThresholdConditionsBuilder().
		Evaluator(expr.NewExprTypeThresholdConditionsEvaluatorBuilder().
			Type(expr.ExprTypeThresholdConditionsEvaluatorTypeGt).Params([]float64{limit})).
		UnloadEvaluator(expr.NewExprTypeThresholdConditionsUnloadEvaluatorBuilder().
			Type(expr.ExprTypeThresholdConditionsUnloadEvaluatorTypeLt).Params([]float64{limit}))
	return alerting.NewQueryBuilder("B").
		DatasourceUid(expression).
		Model(expr.NewExprBuilder().TypeThreshold(expr.NewTypeThresholdBuilder().
			RefId("B").
			Datasource(common.DataSourceRef{Type: new(expression), Uid: new(expression)}).
			Expression("A").
			Conditions([]cog.Builder[expr.ExprTypeThresholdConditions]{thresholds})))
}
