package dashboards

import (
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
)

const (
	pluginID = "grafana-clickhouse-datasource"
	// Without a version of 4 or more, the plugin's editor rewrites the query as an old one.
	pluginVersion = "4.20.0"
)

// format is how the plugin shapes rows into frames.
type format int

const (
	formatSeries format = 0 // string columns become series labels
	formatTable  format = 1
)

// target is a query for the ClickHouse plugin, for which the SDK has no type.
// It is its own builder.
type target struct {
	RefID         string               `json:"refId"`
	Datasource    common.DataSourceRef `json:"datasource"`
	EditorType    string               `json:"editorType"`
	QueryType     string               `json:"queryType"`
	Format        format               `json:"format"`
	PluginVersion string               `json:"pluginVersion"`
	SQL           string               `json:"rawSql"`
}

func (o Options) target(source common.DataSourceRef, shape format, sql string) target {
	queryType := "table"
	if shape == formatSeries {
		queryType = "timeseries"
	}
	return target{
		RefID: "A", Datasource: source, EditorType: "sql", QueryType: queryType,
		Format: shape, PluginVersion: pluginVersion, SQL: o.qualify(sql),
	}
}

func datasource(uid string) common.DataSourceRef {
	return common.DataSourceRef{Type: new(pluginID), Uid: &uid}
}

// chosenDatasource follows the dashboard's picker. Alert rules cannot use it.
func chosenDatasource() common.DataSourceRef { return datasource("${datasource}") }

func (t target) Build() (variants.Dataquery, error) { return t, nil }
func (target) ImplementsDataqueryVariant()          {}
func (target) DataqueryType() string                { return pluginID }
func (target) Validate() error                      { return nil }

func (t target) Equals(other variants.Dataquery) bool {
	o, ok := other.(target)
	return ok && t.RefID == o.RefID && t.Format == o.Format && t.SQL == o.SQL && t.Datasource.Equals(o.Datasource)
}
