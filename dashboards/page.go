package dashboards

import (
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// page is one dashboard.
type page struct {
	name, title, question string
	span, refresh         string
	variables             []variable // beyond the filters that every page has
	rows                  []row
}

// row is panels side by side, 24 units wide in all.
type row struct {
	height uint32
	places []place
}

// place puts a panel in a row. Links and alert rules name a panel by its id,
// so an id never changes and is never used again.
type place struct {
	id, width uint32
	panel     panel
}

func across(height uint32, places ...place) row { return row{height, places} }

func uid(pageName string) string { return "capwatch-" + pageName }

// The classic dashboard model is the one that file provisioning takes in every supported Grafana.
//
//nolint:staticcheck // deprecated in the SDK, for the reason above
func (o Options) dashboard(p page) (dashboard.Dashboard, error) {
	builder := dashboard.NewDashboardBuilder("capwatch: "+p.title).
		Uid(uid(p.name)).
		Description(p.question).
		Tags([]string{"capwatch", "whatsapp"}).
		Readonly().
		Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Time("now-"+p.span, "now").
		Refresh(p.refresh).
		Variables(o.variables(p.variables)).
		Annotations(o.annotations()).
		Links(o.navigation(p))
	var y uint32
	for _, r := range p.rows {
		var x uint32
		for _, at := range r.places {
			builder.WithPanel(placed{o, at, dashboard.GridPos{X: x, Y: y, W: at.width, H: r.height}})
			x += at.width
		}
		y += r.height
	}
	return builder.Build()
}

func (o Options) navigation(from page) []cog.Builder[dashboard.DashboardLink] {
	var links []cog.Builder[dashboard.DashboardLink]
	for _, to := range o.pages() {
		if to.name != from.name {
			links = append(links, visibleLink{dashboard.NewDashboardLinkBuilder(to.title).
				Type(dashboard.DashboardLinkTypeLink).
				Url("/d/" + uid(to.name)).
				Icon("dashboard").
				Tooltip(to.question).
				Tags([]string{}).
				KeepTime(true).
				IncludeVars(true)})
		}
	}
	return links
}

// visibleLink takes a link out of the menu where the SDK hides it.
type visibleLink struct {
	cog.Builder[dashboard.DashboardLink]
}

func (v visibleLink) Build() (dashboard.DashboardLink, error) {
	link, err := v.Builder.Build()
	link.Placement = nil
	return link, err
}

// placed completes a visual with what all kinds of panel share, for which the
// SDK's builders have no common interface.
type placed struct {
	options Options
	place
	position dashboard.GridPos
}

func (p placed) Build() (dashboard.Panel, error) {
	built, err := p.panel.visual.Build()
	if err != nil {
		return built, err
	}
	shape := formatTable
	if built.Type == "timeseries" {
		shape = formatSeries
	}
	built.Id, built.GridPos = &p.id, &p.position
	built.Title, built.Description = &p.panel.title, &p.panel.description
	built.Datasource = new(chosenDatasource())
	built.Targets = append(built.Targets, p.options.target(chosenDatasource(), shape, p.panel.sql))
	for _, f := range p.panel.fields {
		built.FieldConfig.Overrides = append(built.FieldConfig.Overrides, dashboard.DashboardFieldConfigSourceOverrides{
			Matcher: dashboard.MatcherConfig{Id: "byName", Options: f.name}, Properties: f.properties,
		})
	}
	return built, nil
}
