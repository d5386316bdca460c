package ddl

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const foldView = "fold_messages"

// byKey reports whether a table or view has all of a message on one shard, and
// so can be read there alone.
func byKey(name string) bool { return name == "facts" || name == foldView }

var (
	keyColumn = regexp.MustCompile(`(?m)^\s+key\s`)
	orderBy   = regexp.MustCompile(`(?m)^ORDER BY (?:\((.*)\)|(.*))$`)
	parameter = regexp.MustCompile(`\{(\w+):[^}]+\}`)
)

// Local names the table or view that holds one node's share of another.
func (t Target) Local(name string) string {
	if t.Cluster == "" {
		return name
	}
	return name + "_local"
}

// Alter is an ALTER TABLE of the tables that hold a table's rows.
func (t Target) Alter(table, command string) string {
	return "ALTER TABLE " + t.qualified(t.Local(table)) + t.onCluster() + " " + command
}

// OnEveryNode is a table expression for the rows of a system table on all nodes.
func (t Target) OnEveryNode(table string) string {
	if t.Cluster == "" {
		return table
	}
	return fmt.Sprintf("clusterAllReplicas(%s, %s)", literal(t.Cluster), table)
}

// ShardWeights is a query for the weight of each of the cluster's shards.
func (t Target) ShardWeights() string {
	return "SELECT arrayMap(shard -> shard.2, arraySort(groupUniqArray((shard_num, shard_weight)))) FROM system.clusters WHERE cluster = " + literal(t.Cluster)
}

func (t Target) onCluster() string {
	if t.Cluster == "" || !t.Replicated {
		return ""
	}
	return " ON CLUSTER " + literal(t.Cluster)
}

// spread turns a statement for a single server into those for the cluster. They
// name their database, since other nodes do not share the session's.
func (t Target) spread(statement string) []string {
	if t.Cluster == "" {
		return []string{statement}
	}
	if m := createTable.FindStringSubmatch(statement); m != nil {
		return t.spreadTable(m[1], m[2], m[3], m[4], m[5])
	}
	if m := createView.FindStringSubmatch(statement); m != nil {
		return t.spreadView(m[1], m[2], m[3])
	}
	local := func(name string) string { return t.qualified(t.Local(name)) }
	if m := createMaterialized.FindStringSubmatch(statement); m != nil {
		return []string{"CREATE MATERIALIZED VIEW IF NOT EXISTS " + t.qualified(m[1]) + t.onCluster() + " TO " + local(m[2]) + " AS" + renameSources(m[3], local)}
	}
	if m := modifyQuery.FindStringSubmatch(statement); m != nil {
		return []string{"ALTER TABLE " + t.qualified(m[1]) + t.onCluster() + " MODIFY QUERY" + renameSources(m[2], local)}
	}
	if m := alterTable.FindStringSubmatch(statement); m != nil {
		statements := []string{t.Alter(m[1], m[2])}
		words := strings.Fields(m[2])
		if words[1] == "COLUMN" {
			column, _, _ := strings.Cut(m[2], ", MODIFY ORDER BY") // a Distributed table has no order
			statements = append(statements, "ALTER TABLE "+t.qualified(m[1])+t.onCluster()+" "+column)
		}
		return statements
	}
	if m := insertSelect.FindStringSubmatch(statement); m != nil {
		// With Keeper one node runs this for all. Without, each runs it for its own rows.
		if t.Replicated {
			return []string{"INSERT INTO " + t.qualified(m[1]) + renameSources(m[2], t.qualified)}
		}
		return []string{"INSERT INTO " + local(m[1]) + renameSources(m[2], local)}
	}
	if m := insertValues.FindStringSubmatch(statement); m != nil {
		// The other nodes may not have the table yet. A reader finds the row on any shard.
		return []string{"INSERT INTO " + local(m[1]) + m[2]}
	}
	panic("this kind of statement has no form for a cluster: " + statement)
}

func (t Target) spreadTable(name, columns, engine, arguments, clauses string) []string {
	local := t.Local(name)
	if t.Replicated {
		path := literal("/clickhouse/tables/{shard}/" + t.Database + "/" + local)
		engine, arguments = "Replicated"+engine, strings.TrimSuffix(path+", '{replica}', "+arguments, ", ")
		// Otherwise a block equal to an earlier one is dropped, even if the earlier has since been deleted.
		const keepRepeats = "replicated_deduplication_window = 0"
		if strings.Contains(clauses, "\nSETTINGS ") {
			clauses += ",\n    " + keepRepeats
		} else {
			clauses += "\nSETTINGS " + keepRepeats
		}
	}
	if arguments != "" {
		engine += "(" + arguments + ")"
	}
	// Rows that replace each other must meet on one shard, as must a message's facts.
	shardBy := "key"
	if !keyColumn.MatchString(columns) {
		order := orderBy.FindStringSubmatch(clauses)
		shardBy = "cityHash64(" + order[1] + order[2] + ")"
	}
	const create = "CREATE TABLE IF NOT EXISTS "
	return []string{
		create + t.qualified(local) + t.onCluster() + " " + columns + " ENGINE = " + engine + clauses,
		fmt.Sprintf("%s%s%s AS %s\nENGINE = Distributed(%s, %s, %s, %s)", create, t.qualified(name), t.onCluster(), t.qualified(local),
			literal(t.Cluster), literal(t.Database), literal(local), shardBy),
	}
}

// spreadView leaves most views as they are, over Distributed tables. One that
// works by key gets a local twin, and gathers what each shard's twin gives.
func (t Target) spreadView(verb, name, query string) []string {
	create := func(name, query string) string {
		return "CREATE " + verb + " " + t.qualified(name) + t.onCluster() + " AS" + query
	}
	if !byKey(name) {
		return []string{create(name, renameSources(query, t.qualified))}
	}
	var arguments []string
	for _, match := range parameter.FindAllStringSubmatch(query, -1) {
		argument := match[1] + " = " + match[0]
		if !slices.Contains(arguments, argument) {
			arguments = append(arguments, argument)
		}
	}
	return []string{
		create(t.Local(name), renameSources(query, t.onThisShard)),
		create(name, "\nSELECT * FROM "+t.OnEveryShard("SELECT * FROM "+name+"("+strings.Join(arguments, ", ")+")")),
	}
}

func (t Target) onThisShard(name string) string {
	if byKey(name) {
		name = t.Local(name)
	}
	return t.qualified(name)
}

// OnEveryShard is a table expression for the rows that query gives on each
// shard, where it sees only that shard's facts and messages.
func (t Target) OnEveryShard(query string) string {
	if t.Cluster == "" {
		return "(" + query + ")"
	}
	return "cluster(" + literal(t.Cluster) + ", view(" + renameSources(query, t.onThisShard) + "))"
}
