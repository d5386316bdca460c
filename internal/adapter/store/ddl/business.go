package ddl

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"capwatch/pipeline"
)

// BusinessOf is SQL for the business of the column account, given the full name of the view businesses.
// It is empty with no accounts file. One SELECT may hold it only once, since it defines an alias.
func BusinessOf(businesses string) string {
	return "if(empty(((SELECT (groupArray(b.account), groupArray(b.business)) FROM " + businesses + " AS b) AS listed).1), " +
		"'', transform(account, listed.1, listed.2))"
}

var notPlain = regexp.MustCompile(`[^a-z0-9]+`)

// BusinessDatabase names a business's user, and the database of views that it reads.
func BusinessDatabase(database, business string) string {
	plain := notPlain.ReplaceAllString(strings.ToLower(business), "_")
	plain = strings.Trim(plain[:min(len(plain), 40)], "_")
	if plain != business {
		// No plain name has two underscores together, so this cannot be another business's.
		plain = fmt.Sprintf("%s__%.8x", plain, sha256.Sum256([]byte(business)))
	}
	return database + "_for_" + plain
}

// BusinessScript gives one business a user who can read only what is its own.
//
// It has views where one might expect row policies. A policy cannot split a row of windows; on a view
// it makes 24.8 read every window; and on a table it leaves other rows' keys open to mergeTreeIndex.
type BusinessScript struct {
	Business   string   `json:"business"`
	Database   string   `json:"database"`
	User       string   `json:"user"`
	Statements []string `json:"statements"`
}

// businessView is what a business may read of a table or view. A column that is not named stays hidden.
type businessView struct {
	source string
	shared string // columns that say nothing of any business. A filter on them can skip data.
	own    string // columns that are shown only in the business's rows
}

func businessViews() []businessView {
	const cell = "account number template category campaign segment journey country error_code attempted delivered read failed capped " +
		"awaiting with_send retries billed_marketing billed_utility billed_authentication capped_lately repeats repeats_in_campaign held"
	return []businessView{
		{source: "counts_10s", shared: "minute time", own: cell},
		{source: "counts_hourly", shared: "time", own: cell},
		{source: "baselines FINAL", shared: "hour", own: "account template campaign segment country expected tolerated"},
		{source: "template_events FINAL", own: "time account template language change value previous detail"},
		{source: "account_events FINAL", own: "time account number display_number field event tier quality severity code detail"},
		{source: "sending_numbers FINAL", own: "account number display_number"},
		// A platform alert, which names other clients, has no account and so is nobody's.
		{source: "alerts", own: "id rule state severity account scope name template since fired_at last_bad_at " +
			"resolved_at resolution attempted capped failed expected_rate sending historical cause action part_of"},
		{source: "error_codes FINAL", shared: "error_code class meaning"},
		{source: "policy", shared: "revision windows_10s_days"},
		{source: "heartbeats", shared: "time"},
	}
}

// ForBusiness returns the statements, each of which may run again.
func (t Target) ForBusiness(business string) (BusinessScript, error) {
	if t.Cluster != "" {
		return BusinessScript{}, &pipeline.SettingError{
			Name: "--business", Problem: "needs a single ClickHouse server, since shards do not read a view with its definer's rights",
			Fix: "on a cluster, give the client a token for the API instead",
		}
	}
	client := Target{Database: BusinessDatabase(t.Database, business)}
	user, definer := identifier(client.Database), identifier(t.Database+"_definer")
	// Nobody knows a password with this hash.
	noPassword := " IDENTIFIED WITH sha256_hash BY '" + strings.Repeat("0", 2*sha256.Size) + "'"

	var views, grants []string
	sources := []string{"businesses"}
	for _, view := range businessViews() {
		name := strings.Fields(view.source)[0]
		sources = append(sources, name)
		views = append(views, "CREATE OR REPLACE VIEW "+client.qualified(name)+" DEFINER = "+definer+" SQL SECURITY DEFINER AS"+t.businessQuery(view, business))
	}
	for _, name := range []string{"counts_between", "rates"} {
		views = append(views, "CREATE OR REPLACE VIEW "+client.qualified(name)+" AS"+renameSources(catalogue()[name].query, client.qualified))
	}
	// To its own user a business is the only one, as with no accounts file.
	views = append(views, "CREATE OR REPLACE VIEW "+client.qualified("businesses")+" AS\nSELECT '' AS account, '' AS business WHERE false")
	for _, name := range behind(sources...) {
		grants = append(grants, "GRANT SELECT ON "+t.qualified(name)+" TO "+definer)
	}
	return BusinessScript{business, client.Database, client.Database, slices.Concat(
		[]string{"CREATE USER IF NOT EXISTS " + definer + noPassword + " HOST NONE"}, grants,
		[]string{client.CreateDatabase()}, views,
		[]string{
			t.readerProfile(),
			"CREATE USER IF NOT EXISTS " + user + noPassword + " SETTINGS PROFILE " + t.readerName(),
			"GRANT SELECT ON " + client.qualified("*") + " TO " + user,
		})}, nil
}

// businessQuery drops other businesses' rows with arrayJoin, and makes each column depend on its result.
// ClickHouse may run a reader's condition before a view's WHERE, and an error would then quote a hidden row.
func (t Target) businessQuery(view businessView, business string) string {
	columns, from := strings.Fields(view.shared), t.qualified(view.source)
	for name := range strings.FieldsSeq(view.own) {
		columns = append(columns, fmt.Sprintf("if(own, r.%s, defaultValueOfArgumentType(r.%[1]s)) AS %[1]s", name))
	}
	if view.own != "" {
		from = fmt.Sprintf("(\n    SELECT *, arrayJoin(arrayResize([true], %s = %s)) AS own\n    FROM %s) AS r",
			BusinessOf(t.qualified("businesses")), literal(business), from)
	}
	return "\nSELECT " + strings.Join(columns, ",\n    ") + "\nFROM " + from
}

// SQL is the script as text for clickhouse-client.
func (s BusinessScript) SQL() string {
	return "-- One business's views and user. Every statement may run again; run them all after each upgrade.\n" +
		"-- The server needs select_from_system_db_requires_grant, or any user can read the others' queries.\n" +
		"-- Nobody can log in until: ALTER USER " + identifier(s.User) + " IDENTIFIED BY 'a password'\n\n" +
		strings.Join(s.Statements, ";\n\n") + ";\n"
}
