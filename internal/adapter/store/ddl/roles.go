package ddl

import (
	"maps"
	"slices"
	"strings"
)

// Role is the least that one kind of user needs.
type Role struct {
	Name   string  `json:"name"`
	For    string  `json:"for"`
	Grants []Grant `json:"grants"`
}

// Grant is some privileges on one table, database or source.
type Grant struct {
	Privileges string `json:"privileges"`
	On         string `json:"on"`
}

// String is the grant as GRANT and CHECK GRANT take it.
func (g Grant) String() string { return g.Privileges + " ON " + g.On }

// needs lists what a role's queries name. What their views read is added.
type needs struct {
	name, purpose                    string
	read, insert, expire, deleteFrom string
}

const (
	readCounts    = "counts_between counts_10s counts_hourly alerts baselines template_events account_events receipts heartbeats "
	readIncidents = "alerts alert_events alert_acks mutes "
	onCallWrites  = "alert_acks mutes"
	readPeople    = "businesses watched_codes template_categories facts inbound_messages person_facts person_links person_preferences erased_opt_outs erase_keys "
)

func allNeeds() []needs {
	return []needs{
		{name: "ingest", purpose: "ingest, and capwatch templates sync",
			read:   "horizon receipts lost_offsets counts_hourly template_events account_events",
			insert: "facts inbound_messages preferences template_events account_events link_clicks sending_numbers rejects receipts lost_offsets"},
		{name: "aggregate", purpose: "aggregate",
			read:   "businesses fold_messages folded settle_runs label_limits counts_10s counts_hourly alerts alert_deliveries error_codes horizon receipts lost_offsets heartbeats person_facts person_links person_preferences template_events account_events mutes",
			insert: "alert_events brakes policy account_businesses error_codes folded settle_progress label_limits windows windows_hourly baselines alert_states alert_deliveries heartbeats person_links person_preferences",
			expire: "facts folded settle_progress label_limits person_facts inbound_messages link_clicks windows windows_hourly baselines account_events alert_states alert_deliveries " +
				"alert_events alert_acks mutes rejects receipts heartbeats",
			deleteFrom: "person_links"},
		{name: "api", purpose: "capwatch api, preflight, suppressions, explain, report, audit and doctor",
			read:   readCounts + readPeople + readIncidents + "brakes fold_messages folded settle_runs label_limits horizon lost_offsets rejects preferences link_clicks",
			insert: onCallWrites},
		{name: "oncall", purpose: "capwatch alerts", read: readIncidents + "businesses", insert: onCallWrites},
		{name: "rejects", purpose: "capwatch rejects", read: "rejects", insert: "rejects"},
		{name: "opt", purpose: "capwatch opt-out and opt-in", read: readPeople, insert: "preferences"},
		{name: "erase", purpose: "capwatch erase",
			read:       readPeople + "folded preferences rejects account_events",
			insert:     "erased_opt_outs erase_keys receipts",
			deleteFrom: "facts folded person_facts person_links person_preferences preferences inbound_messages rejects account_events erased_opt_outs"},
		{name: "grafana", purpose: "Grafana, which must see nothing about a person",
			read: readCounts + "rates error_codes sending_numbers businesses"},
	}
}

// Roles returns the least grants of each kind of user.
func (t Target) Roles() (roles []Role) {
	for _, needs := range allNeeds() {
		roles = append(roles, Role{needs.name, needs.purpose, t.grants(needs)})
	}
	return append(roles, Role{"migrate", "capwatch schema --apply, and any service that migrates by itself", t.migrateGrants()})
}

func (t Target) grants(n needs) (grants []Grant) {
	privileges := map[string][]string{}
	// A shard checks the user's rights on its own table too.
	allow := func(privilege string, names ...string) {
		for _, name := range names {
			privileges[name] = append(privileges[name], privilege)
			if local := t.Local(name); local != name && (catalogue()[name].isTable || byKey(name)) {
				privileges[local] = append(privileges[local], privilege)
			}
		}
	}
	read := behind(strings.Fields(n.read)...)
	allow("SELECT", read...)
	if n.name == "grafana" {
		allow("SELECT(time, topic, kafka_partition, kafka_offset, item, reason, requeued)", "rejects")
	} else {
		allow("SELECT", VersionTable)
	}
	for name := range strings.FieldsSeq(n.insert) {
		// ClickHouse runs a materialized view's SELECT as the user who inserts.
		if local := t.Local(name); catalogue()[name].feeds && !slices.Contains(read, name) {
			privileges[local] = append(privileges[local], "SELECT")
		}
		allow("INSERT", name)
	}
	for _, alter := range [][2]string{{"ALTER TTL", n.expire}, {"ALTER DELETE", n.deleteFrom}} {
		for name := range strings.FieldsSeq(alter[1]) {
			privileges[t.Local(name)] = append(privileges[t.Local(name)], alter[0])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(privileges)) {
		grants = append(grants, Grant{strings.Join(privileges[name], ", "), t.qualified(name)})
	}
	if t.Cluster == "" || n.name == "grafana" {
		return grants
	}
	return append(grants, t.clusterGrants(n.expire+n.deleteFrom != "", slices.Contains(read, foldView))...)
}

// clusterGrants are for a user who checks the shards, and may alter tables or call cluster().
func (t Target) clusterGrants(alters, gathers bool) []Grant {
	grants := []Grant{{"SELECT", "system.clusters"}}
	if alters && t.Replicated {
		grants = append(grants, Grant{"CLUSTER", "*.*"})
	}
	if gathers {
		grants = append(grants, t.remoteGrant("READ"))
	}
	return grants
}

// remoteGrant lets a user READ or WRITE other nodes. Older servers have one grant for both.
func (t Target) remoteGrant(privilege string) Grant {
	if t.Release.Before(readGrantSince) {
		return Grant{"REMOTE", "*.*"}
	}
	return Grant{privilege, "REMOTE"}
}

func (t Target) migrateGrants() []Grant {
	// To replace a view, ClickHouse swaps it with a new one and drops the old as a table.
	grants := []Grant{{"CREATE DATABASE, CREATE TABLE, CREATE VIEW, DROP TABLE, DROP VIEW, ALTER TABLE, SELECT, INSERT", t.qualified("*")}}
	var engines []string
	for _, migration := range sources() {
		for _, statement := range migration.Statements {
			table := createTable.FindStringSubmatch(statement)
			if table != nil && t.Cluster != "" && t.Replicated {
				engines = append(engines, "Replicated"+table[3])
			} else if table != nil {
				engines = append(engines, table[3])
			}
		}
	}
	slices.Sort(engines)
	for _, engine := range slices.Compact(engines) {
		grants = append(grants, Grant{"TABLE ENGINE", engine})
	}
	if t.Cluster == "" {
		return grants
	}
	return slices.Concat(grants, []Grant{{"TABLE ENGINE", "Distributed"}, t.remoteGrant("WRITE")}, t.clusterGrants(true, true))
}
