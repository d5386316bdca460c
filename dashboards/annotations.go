package dashboards

import (
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// Grafana draws an annotation's text as HTML, so names are escaped.
func (o Options) annotations() []cog.Builder[dashboard.AnnotationQuery] {
	annotation := func(name, colour, sql string) cog.Builder[dashboard.AnnotationQuery] {
		return shownByDefault{dashboard.NewAnnotationQueryBuilder().
			Name(name).
			Datasource(chosenDatasource()).
			Enable(true).
			IconColor(colour).
			Target(o.target(chosenDatasource(), formatTable, sql))}
	}
	marks := func(severity string) string {
		return `
SELECT since AS time, greatest(since, if(state = 'firing', now('UTC'), last_bad_at)) AS timeEnd,
  encodeXMLComponent(concat(rule, ': ', ` + owned("name") + `, '. ', cause)) AS text, rule AS tags
FROM (SELECT * EXCEPT text FROM ` + alerts + `)
WHERE severity = '` + severity + `' AND since <= $__toTime AND timeEnd >= $__fromTime AND ` + standsAlone + ` AND ` + aboutTraffic + `
ORDER BY time DESC LIMIT 200`
	}
	return []cog.Builder[dashboard.AnnotationQuery]{
		annotation("Pages", colourCritical, marks("critical")),
		annotation("Warnings", colourWarning, marks("warning")),
		annotation("Template changes", colourExpected, `
SELECT time, encodeXMLComponent(concat(`+owned("template")+`, ': ', `+templateChange+`)) AS text, change AS tags
FROM `+templateEvents+`
WHERE `+templateChanged+`
ORDER BY time DESC LIMIT 200`),
	}
}

// shownByDefault takes an annotation's switch out of the menu where the SDK hides it.
type shownByDefault struct {
	cog.Builder[dashboard.AnnotationQuery]
}

func (s shownByDefault) Build() (dashboard.AnnotationQuery, error) {
	annotation, err := s.Builder.Build()
	annotation.Placement = nil
	return annotation, err
}
