package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/ddl"
	"capwatch/internal/adapter/store/doctordb"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/base/settings"
	"capwatch/internal/base/textfmt"
	"capwatch/internal/feature/report"
	"capwatch/pipeline/aggregate"
)

// The same limits as on the Overview and Pipeline dashboards.
const (
	longestDelay  = 5 * time.Minute
	leastLabelled = 0.9
)

func checkClickHouse(ctx context.Context, environment map[string]string) []Check {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	unreachable := func(err error) []Check {
		return skipping([]Check{broken("clickhouse", err, "start ClickHouse, or correct CAPWATCH_CLICKHOUSE_DSN")},
			"grants", "schema", "fsync", "heartbeat", "labels", "rejects", "caveats")
	}
	config, err := settings.From[store.Config](environment)
	if err != nil {
		return unreachable(err)
	}
	conn, err := store.New(config)
	if err != nil {
		return unreachable(err)
	}
	defer conn.Close()
	db := doctordb.New(conn)
	server, err := conn.AskServer(ctx)
	if err != nil {
		return unreachable(conn.Explain(err))
	}
	database, err := conn.Database(ctx)
	if err != nil {
		return unreachable(err)
	}

	grants, mayRead := checkGrants(ctx, db, server.Release)
	checks := []Check{checkServer(conn, server, database), grants, checkSchema(ctx, conn)}
	if checks[2].Status == Failed {
		return skipping(checks, "fsync", "heartbeat", "labels", "rejects", "caveats")
	}
	if !mayRead {
		for _, name := range []string{"fsync", "heartbeat", "labels", "rejects", "caveats"} {
			checks = append(checks, Check{name, Skipped, "needs a user with the api role", ""})
		}
		return checks
	}
	checks = append(checks, checkSync(ctx, db), checkHeartbeat(ctx, db))
	day, err := db.LastDay(ctx)
	if err != nil {
		return skipping(append(checks, broken("labels", err, grantSelect)), "rejects", "caveats")
	}
	return append(checks, checkLabels(day), checkRejects(day), checkCaveats(ctx, db, day))
}

const grantSelect = "grant the user SELECT on the database"

func checkServer(conn *store.Store, server store.Server, database string) Check {
	const name = "clickhouse"
	detail := "version " + server.Version + ", database " + database
	switch {
	case conn.SeparateHosts():
		return warned(name, detail+"; the DSN lists several hosts and no cluster is named, so only one of them holds the data",
			"list one host, or use a replicated database with CAPWATCH_CLICKHOUSE_CLUSTER; see docs/cluster.md")
	case server.AnalyzerOff():
		return warned(name, detail+"; enable_analyzer is 0, which capwatch overrules, but Grafana's queries and your own need it",
			"set enable_analyzer = 1 in the profile of each user who reads the views")
	}
	return passed(name, detail)
}

func checkSchema(ctx context.Context, db *store.Store) Check {
	stored, err := db.SchemaVersion(ctx)
	known := ddl.Version()
	mismatch := fmt.Sprintf("the database has version %d and this capwatch has %d", stored, known)
	switch {
	case err != nil:
		return broken("schema", err, grantSelect)
	case stored < known:
		return failed("schema", mismatch, "run this version's `capwatch schema --apply`")
	case stored > known:
		return failed("schema", mismatch, "upgrade capwatch")
	}
	return passed("schema", fmt.Sprintf("version %d", stored))
}

func checkSync(ctx context.Context, db doctordb.DB) Check {
	unsynced, err := db.UnsyncedTables(ctx)
	switch {
	case err != nil:
		return broken("fsync", err, grantSelect)
	case len(unsynced) > 0: // a fair choice where replicas are trusted to cover a power cut
		return warned("fsync", "a power cut can lose acknowledged rows of "+strings.Join(unsynced, ", "),
			"for each, ALTER TABLE "+unsynced[0]+" MODIFY SETTING fsync_after_insert = 1, fsync_part_directory = 1")
	}
	return passed("fsync", "an acknowledged insert is on disk")
}

func checkHeartbeat(ctx context.Context, db doctordb.DB) Check {
	const name = "heartbeat"
	beat, err := db.LatestHeartbeat(ctx)
	switch {
	case err != nil:
		return broken(name, err, grantSelect)
	case beat == nil:
		return failed(name, "aggregate has not run on this database", "start aggregate, with the same CAPWATCH_CLICKHOUSE_DSN")
	case beat.Age > reportdb.LongestSilence:
		return failed(name, fmt.Sprintf("aggregate last ran %s ago", beat.Age), "start aggregate, or read its log")
	case beat.IngestDelay > longestDelay:
		return failed(name, fmt.Sprintf("aggregate runs, and has seen records wait %s for ingest", beat.IngestDelay),
			"read ingest's log, or run more ingest processes")
	case beat.Undelivered > 0:
		return warned(name, "aggregate runs, and owes "+textfmt.Plural(int(beat.Undelivered), "notification"),
			"run capwatch alerts test, or read aggregate's log, which names the route that fails")
	}
	return passed(name, fmt.Sprintf("aggregate ran %s ago", beat.Age))
}

func checkLabels(day doctordb.LastDay) Check {
	detail := fmt.Sprintf("%s of the last day's %s name a template or campaign",
		textfmt.Percent(day.Labelled, day.Attempted), textfmt.Plural(day.Attempted, "message"))
	switch {
	case day.Attempted == 0:
		return warned("labels", "no messages in the last day", "point Meta's webhook at receive, or produce its bodies to the webhooks topic")
	case float64(day.Labelled) < leastLabelled*float64(day.Attempted):
		return warned("labels", detail, "send labels in biz_opaque_callback_data or in send records; see docs/senders.md")
	}
	return passed("labels", detail)
}

func checkRejects(day doctordb.LastDay) Check {
	if day.Rejected > 0 {
		return warned("rejects", textfmt.Plural(day.Rejected, "record")+" could not be read in the last day", "see why with `capwatch rejects`")
	}
	return passed("rejects", "none in the last day")
}

func checkCaveats(ctx context.Context, db doctordb.DB, day doctordb.LastDay) Check {
	const name = "caveats"
	now := time.Now()
	// A sender's clock may be an hour ahead.
	lastDay, err := report.Read(ctx, db.DB, aggregate.Span{From: now.Add(-24 * time.Hour), To: now.Add(time.Hour)})
	if err != nil {
		return broken(name, err, grantSelect)
	}
	var skipped string
	if day.Skipped > 0 {
		skipped = fmt.Sprintf("\nSkipped as unused or of another channel: %s. capwatch_ingest_skipped_total has their kinds.", textfmt.Plural(day.Skipped, "event"))
	}
	if len(lastDay.Caveats) == 0 {
		return passed(name, "none in the last day"+skipped)
	}
	lines := []string{"in the last day:"}
	for _, c := range lastDay.Caveats {
		lines = append(lines, c.Text)
	}
	return warned(name, strings.Join(lines, "\n")+skipped, "compare what your producer sends with docs/formats.md; if counting is behind, see the lag and heartbeat checks")
}

// checkGrants cannot know which service the user is for, since each may have its
// own. It fails a user with no role, or with most of a writing role but not all.
func checkGrants(ctx context.Context, db doctordb.DB, release ddl.Release) (check Check, mayRead bool) {
	const name, fix = "grants", "grant the role as `capwatch schema` prints it"
	const byHand = "compare SHOW GRANTS with the roles that `capwatch schema` prints"
	if release.Before(ddl.CheckGrantSince) {
		_, err := db.LatestHeartbeat(ctx)
		return Check{name, Skipped, "needs ClickHouse " + ddl.CheckGrantSince.String() + "; " + byHand, ""}, !store.IsAccessDenied(err)
	}
	roles := []string{"ingest", "aggregate", "api", "migrate"}
	byRole, err := db.Grants(ctx, roles...)
	if err != nil {
		return warned(name, brief(err), byHand), true
	}
	mayRead = len(byRole["api"].Lacking) == 0
	held := slices.DeleteFunc(slices.Clone(roles), func(role string) bool { return len(byRole[role].Lacking) > 0 })
	var problems []string
	for _, role := range roles[:3] {
		grants := byRole[role]
		if len(grants.Lacking) > 0 && (len(held) == 0 || inserts(grants.Held) > inserts(grants.Lacking)) {
			problems = append(problems, "for "+role+" the user lacks "+someOf(grants.Lacking))
		}
	}
	if len(problems) > 0 {
		return failed(name, listed(problems), fix), mayRead
	}
	return passed(name, "the user has the grants of "+strings.Join(held, ", ")), mayRead
}

func inserts(grants []ddl.Grant) (n int) {
	for _, grant := range grants {
		if strings.Contains(grant.Privileges, "INSERT") {
			n++
		}
	}
	return n
}

func someOf(grants []ddl.Grant) string {
	const most = 3
	var texts []string
	for _, grant := range grants[:min(most, len(grants))] {
		texts = append(texts, grant.String())
	}
	if len(grants) > most {
		texts = append(texts, "and more")
	}
	return strings.Join(texts, "; ")
}
