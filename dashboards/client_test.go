package dashboards_test

import (
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"capwatch/dashboards"
	"capwatch/internal/adapter/grafana"
	"capwatch/internal/adapter/store/ddl"
	"capwatch/internal/dev/grafanatest"
	"capwatch/internal/dev/testenv"
)

// The embedded engine cannot make users in SQL. There the script's grants go into
// its users file, and the script makes only the views. LTS servers run all of it.
func makesUsers() bool { return testenv.Release() != 0 }

var grantTo = regexp.MustCompile(`^(GRANT .*) TO (\w+)$`)

// clientUsers also has "lax", a client whose profile lets it change any setting.
func clientUsers(script ddl.BusinessScript) map[string][]string {
	users := map[string][]string{}
	for _, statement := range script.Statements {
		grant := grantTo.FindStringSubmatch(statement)
		if grant != nil && grant[2] == script.User {
			users["lax"] = append(users["lax"], grant[1])
		}
		if grant != nil && !makesUsers() {
			users[grant[2]] = append(users[grant[2]], grant[1])
		}
	}
	return users
}

// client is the dashboards and the user that acme is given.
type client struct {
	*shop
	fleet     *fleet
	script    ddl.BusinessScript
	admin, db *sql.DB
}

func (f *fleet) aClientSeesOnlyItsOwn(t *testing.T, script ddl.BusinessScript) {
	dsn := f.node.DSN(script.User, "", f.node.Hosts...)
	files := testenv.Must(dashboards.Files(dashboards.Options{Business: acme}))(t)
	c := &client{
		shop:  &shop{Stack: &grafanatest.Stack{Plugin: testenv.Must(grafanatest.NewPlugin(dsn))(t)}, Provisioning: testenv.Must(grafana.Parse(files))(t), end: f.end},
		fleet: f, script: script, admin: testenv.OpenDB(t, f.AdminDSN), db: testenv.OpenDB(t, dsn),
	}
	defer c.Plugin.Close()
	same(t, "files and dashboards", []int{len(files), len(c.Dashboards)}, []int{6, 6})

	c.runScript(t)
	if makesUsers() {
		for _, user := range []string{script.User, database + "_definer"} {
			for _, password := range []string{"", strings.Repeat("0", 64)} {
				if testenv.OpenDB(t, "clickhouse://"+user+":"+password+"@"+f.node.Hosts[0]).PingContext(t.Context()) == nil {
					t.Errorf("%s logs in with the password %q", user, password)
				}
			}
		}
		execute(t, c.admin, "ALTER USER "+script.User+" IDENTIFIED BY '"+testenv.Password+"'")
	}
	c.runScript(t)

	t.Run("dashboards", c.dashboardsShowWhatTheOperatorSees)
	t.Run("its views", c.noViewHoldsAnothersRow)
	t.Run("all else", c.allElseIsRefused)
	t.Run("a move", c.aMoveTakesEffectAtOnce)
	t.Run("a replaced view", c.aReplacedViewFailsClosed)
}

func (c *client) runScript(t *testing.T) {
	for statement := range strings.SplitSeq(strings.TrimSuffix(c.script.SQL(), ";\n"), ";\n") {
		if makesUsers() || strings.Contains(statement, " VIEW ") || strings.Contains(statement, "CREATE DATABASE") {
			execute(t, c.admin, statement)
		}
	}
}

func texts(t *testing.T, db *sql.DB, query string) (all []string) {
	t.Helper()
	if err := db.QueryRowContext(t.Context(), "SELECT groupArray(toString(text)) FROM ("+query+")").Scan(&all); err != nil {
		t.Errorf("%s: %v", query, err)
	}
	return all
}

// readable names every table and view of a database, with arguments for those that take them.
func (c *client) readable(t *testing.T, database string) (names []string) {
	arguments := map[string]string{
		"counts_between": "(from = 0, to = 4000000000)", "messages_between": "(from = 0, to = 1)", "fold_messages": "(from = 0, to = 1, since = 0, until = 1)",
	}
	for _, name := range texts(t, c.admin, "SELECT name AS text FROM system.tables WHERE database = '"+database+"'") {
		names = append(names, database+"."+name+arguments[name])
	}
	between(t, "tables and views", float64(len(names)), 10, 100)
	return names
}

func (c *client) dashboardsShowWhatTheOperatorSees(t *testing.T) {
	// These differ by design: a client has no platform alerts, and is the only business.
	own := map[string]int{"business": 0, "Alerts": 1, "Pages": 1}
	for _, span := range []time.Duration{day, 9 * day} {
		c.eachQuery(func(dashboard grafana.Dashboard, query grafana.Query) {
			page := strings.TrimPrefix(dashboard.UID, "capwatch-")
			got := c.rows(t, page, query.Name, c.last(span))
			if count, differs := own[query.Name]; differs {
				same(t, query.String(), len(got), count)
				return
			}
			want := c.fleet.rows(t, page, query.Name, c.last(span, "business", acme))
			for _, r := range slices.Concat(got, want) {
				delete(r, "Owner")
			}
			same(t, page+", "+query.String(), got, want)
		})
	}
	same(t, "attempted", c.figure(t, "overview", "Attempted", c.last(time.Hour)), 1200.0)
}

func (c *client) noViewHoldsAnothersRow(t *testing.T) {
	lax := testenv.OpenDB(t, c.fleet.node.DSN("lax", "", c.fleet.node.Hosts...))
	withOwnRows := 0
	for _, view := range c.readable(t, c.script.Database) {
		all := strings.Join(texts(t, c.db, "SELECT formatRow('TSV', *) AS text FROM "+view), "")
		if strings.Contains(all, foreign) {
			t.Errorf("%s shows another's row: %.300s", view, all)
		}
		if !strings.Contains(all, "acme-1") {
			continue
		}
		withOwnRows++
		// A condition that is run on a hidden row gives that row away by failing.
		for _, settings := range []string{"enable_analyzer = 1", "enable_analyzer = 0", "short_circuit_function_evaluation = 'disable'", "optimize_move_to_prewhere_if_final = 1"} {
			query := "SELECT count() FROM " + view + " WHERE throwIf(account LIKE '" + foreign + "%') = 0 SETTINGS " + settings
			err := lax.QueryRowContext(t.Context(), query).Scan(new(uint64))
			// The old analyzer fails on some views for reasons of its own.
			if err != nil && (settings != "enable_analyzer = 0" || strings.Contains(err.Error(), "Value passed to 'throwIf'")) {
				t.Errorf("%s: %.300v", query, err)
			}
		}
	}
	same(t, "views with its own rows", withOwnRows, 9)
	same(t, "the databases that it knows of", texts(t, c.db, "SELECT name AS text FROM system.databases WHERE name LIKE 'capwatch%'"), []string{c.script.Database})
}

// To a user with no right in its database, a view with parameters may not exist.
var refusal = regexp.MustCompile("Not enough privileges|readonly|Unknown table function")

func (c *client) refuses(t *testing.T, statement string) {
	t.Helper()
	_, err := c.db.ExecContext(t.Context(), statement)
	if text := fmt.Sprint(err); !refusal.MatchString(text) {
		t.Errorf("%s: got %.300v, want a refusal", statement, err)
	}
}

func (c *client) allElseIsRefused(t *testing.T) {
	for _, name := range c.readable(t, database) {
		c.refuses(t, "SELECT * FROM "+name)
	}
	c.refuses(t, "SELECT * FROM mergeTreeIndex(capwatch, template_events)")
	c.refuses(t, "SELECT query FROM system.processes")
	c.refuses(t, "DROP VIEW "+c.script.Database+".alerts")
	if makesUsers() {
		// A reader's settings reach inside a view, and this one would run there with the definer's rights.
		c.refuses(t, "SELECT 1 SETTINGS additional_table_filters = {'capwatch.windows': '1'}")
	}
}

func (c *client) aMoveTakesEffectAtOnce(t *testing.T) {
	hour := c.last(time.Hour)
	c.fleet.list(t, map[string]string{"acme-2": acme, "rival-7": acme, "acme-1": "rival"})
	same(t, "its messages", c.figure(t, "overview", "Attempted", hour), 300.0)
	same(t, "its alerts", len(c.rows(t, "overview", "Alerts", hour)), 0)
	same(t, "as the operator sees it", c.fleet.figure(t, "overview", "Attempted", c.last(time.Hour, "business", acme)), 300.0)
	c.fleet.list(t, nil)
	same(t, "with the accounts file gone", c.figure(t, "overview", "Attempted", hour), nil)
}

func (c *client) aReplacedViewFailsClosed(t *testing.T) {
	c.fleet.list(t, map[string]string{"acme-1": acme})
	own := c.script.Database + ".counts_hourly"
	// As a migration might. The view now has a column more, and no other change.
	query := texts(t, c.admin, "SELECT as_select AS text FROM system.tables WHERE database = 'capwatch' AND name = 'counts_hourly'")[0]
	execute(t, c.admin, "CREATE OR REPLACE VIEW counts_hourly AS SELECT *, '"+foreign+"' AS added FROM ("+query+")")
	if all := strings.Join(texts(t, c.db, "SELECT formatRow('TSV', *) AS text FROM "+own), ""); strings.Contains(all, foreign) || !strings.Contains(all, "acme-1") {
		t.Errorf("after a migration it reads: %.300s", all)
	}
	execute(t, c.admin, "CREATE OR REPLACE VIEW "+own+" AS SELECT * FROM capwatch.counts_hourly")
	c.refuses(t, "SELECT * FROM "+own)
}
