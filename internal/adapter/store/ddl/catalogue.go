package ddl

import (
	"regexp"
	"slices"
	"sync"
)

var (
	createTable        = regexp.MustCompile(`(?s)^CREATE TABLE IF NOT EXISTS (\w+) (\(.*\n\)) ENGINE = (\w*MergeTree)(?:\((.*?)\))?(\n.*)$`)
	createView         = regexp.MustCompile(`(?s)^CREATE (VIEW IF NOT EXISTS|OR REPLACE VIEW) (\w+) AS(\s.*)$`)
	createMaterialized = regexp.MustCompile(`(?s)^CREATE MATERIALIZED VIEW IF NOT EXISTS (\w+) TO (\w+) AS(\s.*)$`)
	alterTable         = regexp.MustCompile(`(?s)^ALTER TABLE (\w+) (.*)$`)
	modifyQuery        = regexp.MustCompile(`(?s)^ALTER TABLE (\w+) MODIFY QUERY(\s.*)$`)
	insertSelect       = regexp.MustCompile(`(?s)^INSERT INTO (\w+)( \([\w, ]+\)\nSELECT .*)$`)
	insertValues       = regexp.MustCompile(`(?s)^INSERT INTO (\w+)( (?:\([\w, ]+\) )?VALUES .*)$`)
	// source also matches the names of subqueries, which are not in the catalogue.
	source = regexp.MustCompile(`\b(FROM|JOIN)(\s+)(\w+)`)
)

// object is a table, or a view and its query.
type object struct {
	isTable bool
	feeds   bool // a materialized view reads its inserts
	query   string
}

// catalogue holds what the migrations create and a query may name.
var catalogue = sync.OnceValue(func() map[string]object {
	objects := map[string]object{}
	for _, migration := range sources() {
		for _, statement := range migration.Statements {
			table := createTable.FindStringSubmatch(statement)
			if table != nil {
				objects[table[1]] = object{isTable: true}
			} else if view := createView.FindStringSubmatch(statement); view != nil {
				objects[view[2]] = object{query: view[3]}
			} else if view := createMaterialized.FindStringSubmatch(statement); view != nil {
				for _, match := range source.FindAllStringSubmatch(view[3], -1) {
					if objects[match[3]].isTable {
						objects[match[3]] = object{isTable: true, feeds: true}
					}
				}
			}
		}
	}
	return objects
})

// behind returns names and all that their views read, in order of name.
func behind(names ...string) []string {
	all := slices.Clone(names)
	for i := 0; i < len(all); i++ {
		for _, match := range source.FindAllStringSubmatch(catalogue()[all[i]].query, -1) {
			_, known := catalogue()[match[3]]
			if known && !slices.Contains(all, match[3]) {
				all = append(all, match[3])
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// renameSources replaces each table and view that query reads.
func renameSources(query string, rename func(name string) string) string {
	return source.ReplaceAllStringFunc(query, func(text string) string {
		match := source.FindStringSubmatch(text)
		_, known := catalogue()[match[3]]
		if !known {
			return text
		}
		return match[1] + match[2] + rename(match[3])
	})
}
