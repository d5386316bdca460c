package dashboards

import (
	"fmt"
	"slices"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/bargauge"
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

// panel is one question, the SQL that answers it, and how the answer is drawn.
type panel struct {
	title, description string
	sql                string
	visual             cog.Builder[dashboard.Panel]
	fields             []field
}

// The SDK's own defaults hide the legend and reduce to nothing, so each kind of
// visual starts here.

const noMessages = "No messages"

// figure is one number. absent is what it says when there is none.
func figure(unit, absent string, mappings ...dashboard.ValueMapping) *stat.PanelBuilder {
	return stat.NewPanelBuilder().
		Unit(unit).
		NoValue(absent).
		Mappings(append(mappings, missing(absent))).
		ColorScheme(colouredBy(dashboard.FieldColorModeIdThresholds)).
		Thresholds(thresholds(colourPlain)).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"last"})).
		Text(common.NewVizTextDisplayOptionsBuilder().ValueSize(34)).
		Orientation(common.VizOrientationAuto).
		GraphMode(common.BigValueGraphModeNone).
		JustifyMode(common.BigValueJustifyModeCenter).
		TextMode(common.BigValueTextModeValue)
}

// signal is a figure whose colour is the answer, to be read from across a room.
func signal(unit, absent string, mappings ...dashboard.ValueMapping) *stat.PanelBuilder {
	return figure(unit, absent, mappings...).ColorMode(common.BigValueColorModeBackgroundSolid)
}

func lines(unit string) *timeseries.PanelBuilder {
	return timeseries.NewPanelBuilder().
		Unit(unit).
		Min(0).
		NoValue(noMessages).
		Interval("10s").
		MaxDataPoints(150).
		ColorScheme(colouredBy(dashboard.FieldColorModeIdPaletteClassic)).
		DrawStyle(common.GraphDrawStyleLine).
		LineWidth(2).
		FillOpacity(0).
		ShowPoints(common.VisibilityModeAuto).
		PointSize(4).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).
			DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
}

func stackedBars(unit string) *timeseries.PanelBuilder {
	return lines(unit).
		DrawStyle(common.GraphDrawStyleBars).
		BarAlignment(common.BarAlignmentAfter).
		BarWidthFactor(0.85).
		LineWidth(0).
		FillOpacity(85).
		ShowPoints(common.VisibilityModeNever).
		Stacking(common.NewStackingConfigBuilder().Mode(common.StackingModeNormal).Group("A"))
}

// ranking is a bar for each row, named by the row's text.
func ranking(unit, colour, absent string) *bargauge.PanelBuilder {
	return bargauge.NewPanelBuilder().
		Unit(unit).
		Min(0).
		NoValue(absent).
		Mappings([]dashboard.ValueMapping{missing(absent)}).
		ColorScheme(colouredBy(dashboard.FieldColorModeIdFixed).FixedColor(colour)).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Values(true).Calcs([]string{})).
		Text(common.NewVizTextDisplayOptionsBuilder().TitleSize(13).ValueSize(16)).
		Orientation(common.VizOrientationHorizontal).
		DisplayMode(common.BarGaugeDisplayModeBasic).
		ValueMode(common.BarGaugeValueModeText).
		NamePlacement(common.BarGaugeNamePlacementLeft).
		Sizing(common.BarGaugeSizingManual).
		MinVizHeight(16).
		MaxVizHeight(44).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(false).
			DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom))
}

// listing is a table. absent is what it says when it has no rows.
func listing(absent string) *table.PanelBuilder {
	return table.NewPanelBuilder().
		Unit(unitNone).
		NoValue(absent).
		ColorScheme(colouredBy(dashboard.FieldColorModeIdThresholds)).
		Thresholds(thresholds(colourPlain)).
		// Otherwise every empty cell would repeat the words for an empty table.
		OverrideByRegexp(".*", []property{blank("–")}).
		Footer(common.NewTableFooterOptionsBuilder().Show(false).Reducer([]string{})).
		CellHeight(common.TableCellHeightSm).
		Align(common.FieldTextAlignmentAuto).
		MinWidth(90)
}

// heatMap is a table of rates, shaded by value.
func heatMap(cellWidth float64) *table.PanelBuilder {
	return listing(noMessages).
		Unit(unitShare).
		Decimals(0).
		Thresholds(heat()).
		MinWidth(cellWidth).
		OverrideByFieldType("number", []property{cell("color-background", "basic"), {Id: "custom.align", Value: "center"}})
}

func colouredBy(mode dashboard.FieldColorModeId) *dashboard.FieldColorBuilder {
	return dashboard.NewFieldColorBuilder().Mode(mode)
}

// named titles and colours each series of a byName query.
func named(chart *timeseries.PanelBuilder) *timeseries.PanelBuilder {
	for i, colour := range nameColours() {
		chart.OverrideByRegexp(fmt.Sprintf(`/^%d\. /`, i+1), []property{fixed(colour)})
	}
	return chart.DisplayName("${__field.labels.Name}")
}

// field is how a table's column or a chart's series is shown.
type field struct {
	name       string
	properties []property
}

func styled(name string, properties ...property) field { return field{name, properties} }

func count(name string) field { return styled(name, unit(unitCount), decimals(0), width(96)) }

func percent(name string) field { return styled(name, unit(unitShare), decimals(1), width(88)) }

func timeColumn(name string) field { return styled(name, unit(unitTime), width(120)) }

// bar draws a share against the whole 0 to 100%, so that bars compare across tables.
func bar(name, colour string) field {
	return styled(name, unit(unitShare), decimals(1), width(140), cell("gauge", "basic"), fixed(colour),
		property{Id: "min", Value: 0}, property{Id: "max", Value: 1})
}

func worded(name string, pixels int, mappings ...dashboard.ValueMapping) field {
	return styled(name, width(pixels), cell("color-text", ""), property{Id: "custom.align", Value: "center"}, property{Id: "mappings", Value: mappings})
}

// hidden is a column that only a link reads.
func hidden(name string) field { return styled(name, property{Id: "custom.hideFrom.viz", Value: true}) }

// link leads from a cell to a dashboard. It sets each variable in columns to
// that column's value, and keeps the time range and the other filters.
func link(page, subject string, columns map[string]string) property {
	query := []string{"${__url_time_range}"}
	for _, name := range slices.Concat([]string{"datasource"}, filterNames()) {
		if column, set := columns[name]; set {
			query = append(query, "var-"+name+"=${__data.fields."+column+":percentencode}")
		} else {
			query = append(query, "${"+name+":queryparam}")
		}
	}
	return property{Id: "links", Value: []map[string]string{{
		"title": "Look into this " + subject,
		"url":   "/d/" + uid(page) + "?" + strings.Join(query, "&"),
	}}}
}
