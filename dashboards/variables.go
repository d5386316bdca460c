package dashboards

import (
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// variable is a picker whose options come from a query. With two columns, the
// first is the value and the second is what people see.
type variable struct {
	name, label, sql string
	initial          string // of a single choice; empty for a filter, which starts at All
}

// Every page has all the filters, so that they survive a walk through the pages.
func filters() []variable {
	busiest := func(name, filter string) string {
		return between(rangeStart, rangeEnd, filter) + `
SELECT ` + name + ` FROM ` + offered(name) + ` ORDER BY ALL`
	}
	return []variable{
		{name: "business", label: "Business", sql: busiest("business", "business != ''")},
		{name: "account", label: "Account", sql: busiest("account", inBusiness)},
		{name: "campaign", label: "Campaign", sql: busiest("campaign", inAccount)},
		{name: "template", label: "Template", sql: busiest("template", inAccount)},
		{name: "number", label: "Number", sql: between(rangeStart, rangeEnd, inAccount) + `
SELECT number, ` + phone + ` AS phone FROM ` + offered("number") + ` AS c ` + andPhones + ` ORDER BY phone`},
	}
}

// offered is a filter's options: the busiest values in the range, and those that are chosen.
// Grafana puts a filter back to All when its choice is not among the options.
// The union is inside the condition, since All has no values to add.
func offered(name string) string {
	return `(
  SELECT * FROM (SELECT ` + name + ` FROM counts GROUP BY ALL ORDER BY sum(attempted) DESC LIMIT 2000)
  WHERE ` + unlessAll("true UNION DISTINCT SELECT arrayJoin("+valuesOf(name)+")", name) + `)`
}

func filterNames() []string {
	var names []string
	for _, f := range filters() {
		names = append(names, f.name)
	}
	return names
}

func (o Options) variables(extra []variable) []cog.Builder[dashboard.VariableModel] {
	all := []cog.Builder[dashboard.VariableModel]{
		dashboard.NewDatasourceVariableBuilder("datasource").
			Label("Data source").
			Type(pluginID).
			AllowCustomValue(false).
			Current(option(o.Datasource, o.Datasource)),
	}
	for _, v := range append(filters(), extra...) {
		builder := dashboard.NewQueryVariableBuilder(v.name).
			Label(v.label).
			Datasource(chosenDatasource()).
			Query(dashboard.StringOrMap{String: new(o.qualify(v.sql))}).
			Refresh(dashboard.VariableRefreshOnTimeRangeChanged).
			AllowCustomValue(false).
			Current(option(v.initial, v.initial))
		if v.initial == "" {
			builder.Multi(true).IncludeAll(true).AllowCustomValue(true).Current(option("All", "$__all"))
		}
		all = append(all, builder)
	}
	return all
}

func option(text, value string) dashboard.VariableOption {
	return dashboard.VariableOption{
		Text:  dashboard.StringOrArrayOfString{String: &text},
		Value: dashboard.StringOrArrayOfString{String: &value},
	}
}
