package dashboards

import (
	"slices"
	"strings"

	"capwatch/internal/adapter/store/ddl"
)

// How queries keep businesses apart. With no accounts file every row's business is empty.

var businessOf = ddl.BusinessOf("db.businesses")

// withBusiness is a table that has an account, with the column business added.
func withBusiness(table string) string {
	return "(SELECT *, " + businessOf + " AS business FROM " + table + ")"
}

// owned is a name that a business chose, after that business's own unless it is the only one in view.
func owned(name string) string {
	several := unlessAll("length("+valuesOf("business")+") > 1", "business")
	return "if(business != '' AND business != " + name + " AND " + several + ", concat(business, ': ', " + name + "), " + name + ")"
}

func heading(dimension string) string { return strings.ToUpper(dimension[:1]) + dimension[1:] }

// ownedColumn starts a table that is grouped by business and dimension.
func ownedColumn(dimension string) string { return owned(dimension) + " AS " + heading(dimension) }

// linkColumns ends such a table with what drillDown needs.
func linkColumns(dimension string) string { return "business AS Owner, " + dimension + " AS Name" }

// drillDown hides linkColumns, and links a campaign or template to the Campaign dashboard.
func drillDown(dimension string) []field {
	name := styled(heading(dimension), wrapped())
	if slices.Contains(filterNames(), dimension) {
		name.properties = append(name.properties, link("campaign", dimension, map[string]string{"business": "Owner", dimension: "Name"}))
	}
	return []field{name, hidden("Owner"), hidden("Name")}
}

// oneOwner fails a query that would add up several businesses' campaigns or templates of one name,
// unless they were asked for by business or account. An empty result would read as "No messages".
var oneOwner = `(
      SELECT throwIf(uniqExact(business) > 1, 'Several businesses have this campaign or template. Choose a business or an account')
      FROM ` + withBusiness("db.counts_hourly") + `
      WHERE ` + isAll("business") + ` AND ` + isAll("account") + ` AND NOT (` + isAll("campaign") + ` AND ` + isAll("template") + `)
        AND time > toInt64(span_from) - 3600 AND time < span_to AND ` + inNames + `) = 0`

func isAll(variable string) string { return unlessAll("0", variable) }
