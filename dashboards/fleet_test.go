package dashboards_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"capwatch/internal/adapter/grafana"
	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/adapter/store/ddl"
	"capwatch/internal/dev/grafanatest"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/domain/business"
	"capwatch/pipeline"
)

const (
	// acme has two accounts. Its name tries to leave a SQL literal.
	acme = `Acme's \') OR 1 = 1; --`
	// foreign is in the id of every other account, and in all that they name but "sale".
	foreign  = "rival"
	database = "capwatch"
)

// fleet is a provider's 200 clients, as Grafana's user sees them.
type fleet struct {
	*shop
	node *testenv.Cluster
}

// TestFleet's parts share one database, and run in order.
func TestFleet(t *testing.T) {
	testenv.SkipIfQuick(t)
	target := testenv.OnServer(ddl.Target{Database: database})
	script := testenv.Must(target.ForBusiness(acme))(t)
	users := clientUsers(script)
	for _, role := range target.Roles() {
		for _, grant := range role.Grants {
			users[role.Name] = append(users[role.Name], "GRANT "+grant.String())
		}
	}
	node := testenv.StartCluster(t, 1, users)
	f := &fleet{node: node, shop: &shop{Stack: new(grafanatest.Stack), Provisioning: generated(t), end: time.Now().Truncate(time.Hour)}}
	f.AdminDSN = f.dsn("admin")
	f.Store = testenv.Must(store.Open(t.Context(), store.Config{DSN: f.AdminDSN}, slog.New(slog.DiscardHandler)))(t)
	defer f.Store.Close()
	f.Plugin = testenv.Must(grafanatest.NewPlugin(f.dsn("grafana")))(t)
	defer f.Plugin.Close()
	f.plant(t)

	t.Run("with no accounts file", f.withNoFileThereIsOneBusiness)
	f.list(t, map[string]string{"acme-1": acme, "acme-2": acme, "rival-big": "rival"})
	t.Run("pickers", f.pickersFollowTheBusiness)
	t.Run("one name is never added up", f.oneNameIsNeverAddedUp)
	t.Run("the fleet page", f.fleetPage)
	t.Run("a platform incident pages once", f.aPlatformIncidentPagesOnce)
	t.Run("a client", func(t *testing.T) { f.aClientSeesOnlyItsOwn(t, script) })
}

func (f *fleet) dsn(user string) string { return f.node.DSN(user, database, f.node.Hosts...) }

// list stores an accounts file, as aggregate does.
func (f *fleet) list(t *testing.T, businesses map[string]string) {
	t.Helper()
	var directory *business.Directory
	if businesses != nil {
		var listings []business.Listing
		for account, name := range businesses {
			listings = append(listings, business.Listing{Account: account, Business: name})
		}
		directory = business.NewDirectory(listings...)
	}
	if err := aggregatedb.New(f.Store).SaveBusinesses(t.Context(), directory); err != nil {
		t.Fatal(err)
	}
}

// plant gives each account the same hour yesterday and a week ago, and then the last hour.
func (f *fleet) plant(t *testing.T) {
	var cells []grafanatest.Cell
	add := func(account, name string, messages int, lastWeek, usual, now float64) {
		for ago, rate := range map[time.Duration]float64{8 * day: lastWeek, 23 * time.Hour: usual, 20 * time.Minute: now} {
			cells = append(cells, grafanatest.Cell{
				Time: f.end.Add(-ago), Account: account, Name: name, Attempted: messages, Capped: int(float64(messages)*rate + 0.5), Expected: usual,
			})
		}
	}
	add("acme-1", "sale", 1000, 0.1, 0.1, 0.3)
	add("acme-2", "welcome", 200, 0.1, 0.1, 0.1)
	add("rival-big", "sale", 5000, 0.5, 0.5, 0.5)      // always bad
	add("rival-small", "rival's", 30, 0.6, 0.6, 0.6)   // a higher rate, which may be chance
	add("rival-tiny", "rival's", 5, 0, 0.1, 1)         // too few to say
	add("rival-slow", "rival's", 2000, 0.05, 0.2, 0.2) // rose, and the detector is used to it
	add("rival-raised", "rival's", 4000, 0.1, 0.1, 0.17)
	for i := range 194 {
		add(fmt.Sprint("rival-", i), "rival's", 100, 0.1, 0.1, 0.12)
	}
	if err := grafanatest.WriteCounts(t.Context(), f.AdminDSN, cells); err != nil {
		t.Fatal(err)
	}

	admin := testenv.OpenDB(t, f.AdminDSN)
	at := f.end.Add(-20 * time.Minute)
	for _, account := range []string{"acme-1", "rival-big"} {
		execute(t, admin, fmt.Sprintf("INSERT INTO sending_numbers VALUES ('%s', '%[1]s-number', '%[1]s 1')", account))
		execute(t, admin, fmt.Sprintf("INSERT INTO account_events (time, account, field, detail) VALUES (%d, '%s', 'account_update', '%[2]s')", at.Unix(), account))
		execute(t, admin, fmt.Sprintf("INSERT INTO template_events (time, account, template, change, value, detail) VALUES (%d, '%s', 'sale', 'status', 'paused', '%[2]s')", at.Unix(), account))
	}
	execute(t, admin, fmt.Sprintf("INSERT INTO heartbeats (time, instance) VALUES (%d, 'rival')", f.end.Unix()))
	alerts := []pipeline.Alert{
		{ID: "storm", Scope: pipeline.ScopePlatform, Name: "many accounts", Cause: "rival-raised and others"},
		{ID: "member", Account: "acme-1", Scope: pipeline.ScopeCampaign, Name: "sale", PartOf: new("storm")},
		{ID: "rival-member", Account: "rival-raised", Scope: pipeline.ScopeAccount, Name: "rival-raised", PartOf: new("storm")},
		{ID: "rival-alone", Account: "rival-big", Scope: pipeline.ScopeCampaign, Name: "sale", Business: acme}, // from before a move
	}
	for i := range alerts {
		a := &alerts[i]
		a.Rule, a.State, a.Severity, a.Template = pipeline.RuleCappedRateSpike, pipeline.StateFiring, pipeline.SeverityCritical, "sale"
		a.Since, a.FiredAt, a.Capped = at, at, 7
	}
	if err := aggregatedb.New(f.Store).SaveAlerts(t.Context(), alerts); err != nil {
		t.Fatal(err)
	}
}

// values lists one column in the rows' order.
func values(rows []row, name string) (list []any) {
	for _, r := range rows {
		list = append(list, r[name])
	}
	return list
}

func (f *fleet) withNoFileThereIsOneBusiness(t *testing.T) {
	view := f.last(time.Hour, "campaign", "sale")
	same(t, "attempted", f.figure(t, "campaign", "Attempted", view), 6000.0)
	same(t, "campaigns", column(f.rows(t, "overview", "Worst campaigns", view), "Campaign", "Attempted"), row{"sale": 6000.0})
	same(t, "businesses to choose from", len(f.rows(t, "overview", "business", view)), 0)
	same(t, "the fleet", values(f.rows(t, "fleet", "Worst now", view), "Business"), []any{"(all)"})
}

func (f *fleet) pickersFollowTheBusiness(t *testing.T) {
	view := f.last(day, "business", acme)
	same(t, "businesses", len(f.rows(t, "overview", "business", view)), 200)
	same(t, "accounts", values(f.rows(t, "overview", "account", view), "account"), []any{"acme-1", "acme-2"})
	same(t, "campaigns", values(f.rows(t, "overview", "campaign", view), "campaign"), []any{"sale", "welcome"})
	same(t, "an unlisted account's own", values(f.rows(t, "overview", "account", f.last(day, "business", "rival-7")), "account"), []any{"rival-7"})
}

func (f *fleet) oneNameIsNeverAddedUp(t *testing.T) {
	sale := f.last(time.Hour, "campaign", "sale")
	apart := row{acme + ": sale": 1000.0, "rival: sale": 5000.0}
	for _, table := range [][4]string{
		{"overview", "Worst campaigns", "Campaign", "Attempted"}, {"overview", "Worst templates", "Template", "Attempted"},
		{"templates", "Templates", "Template", "Attempted"}, {"audience", "By journey", "Journey", "Attempted"},
		{"campaign", "By segment", "Segment", "Attempted"}, {"suppression", "Avoidable failures by campaign", "Campaign", "Attempted"},
		{"audience", "This week against last, by segment", "Segment", "Last volume"},
	} {
		same(t, table[1], column(f.rows(t, table[0], table[1], sale), table[2], table[3]), apart)
	}
	rates := row{acme + ": sale": 0.3, "rival: sale": 0.5}
	same(t, "the matrix", column(f.rows(t, "audience", "Capped rate by template and segment", f.last(time.Hour, "business", acme, "rival")), "Template", "Rate"),
		row{acme + ": sale": 0.3, "rival: sale": 0.5, acme + ": welcome": 0.1})
	point := f.rows(t, "templates", "Capped rate by template", sale)[0]
	same(t, "series", row{"rival: sale": point["1. rival: sale"], acme + ": sale": point["2. "+acme+": sale"]}, rates)
	same(t, "billing", column(f.rows(t, "templates", "Declared against billed category", sale), "Template", "Marketing"), row{acme + ": sale": 700.0, "rival: sale": 2500.0})
	worst := f.rows(t, "overview", "Worst campaigns", sale)[0]
	same(t, "what the link takes", []any{worst["Owner"], worst["Name"]}, []any{acme, "sale"})

	// The two send 6000 together, 2800 of them capped. No panel may say so.
	for _, filter := range []string{"campaign", "template"} {
		refused := 0
		f.eachQuery(func(dashboard grafana.Dashboard, query grafana.Query) {
			frame, err := f.Plugin.Open(t.Context(), dashboard, query, f.last(time.Hour, filter, "sale"))
			if err != nil && query.Kind == "panel" && strings.Contains(err.Error(), "Choose a business") {
				refused++
			} else if err != nil {
				t.Errorf("%s, %s: %v", dashboard.UID, query, err)
			}
			for _, r := range rowsOf(frame) {
				for name, value := range r {
					if slices.Contains([]any{6000.0, 2800.0, 2800.0 / 6000}, value) {
						t.Errorf("%s, %s adds up %s to %v", dashboard.UID, query, name, value)
					}
				}
			}
		})
		between(t, "panels that refuse", float64(refused), 10, 40)
	}

	for want, chosen := range map[float64]map[string][]string{
		1000: {"campaign": {"sale"}, "business": {acme}},
		5000: {"campaign": {"sale"}, "account": {"rival-big"}},
		6000: {"campaign": {"sale"}, "business": {acme, "rival"}},
		200:  {"campaign": {"welcome"}},
	} {
		same(t, fmt.Sprint("asked for as ", chosen), f.figure(t, "campaign", "Attempted", grafana.View{From: sale.From, To: sale.To, Chosen: chosen}), want)
	}
	same(t, "one business's names", values(f.rows(t, "overview", "Worst campaigns", f.last(time.Hour, "business", acme)), "Campaign"), []any{"sale", "welcome"})
}

func (f *fleet) fleetPage(t *testing.T) {
	view := f.last(day)
	worst := values(f.rows(t, "fleet", "Worst now", view), "Business")
	same(t, "worst now", worst[:3], []any{"rival", "rival-small", acme})
	same(t, "all but the tiny one", len(worst), 199)
	worse := f.rows(t, "fleet", "Worse than their usual", view)
	same(t, "worse than usual", values(worse, "Owner"), []any{acme, "rival-raised"})
	same(t, "their verdicts and excess", append(values(worse, "Verdict"), values(worse, "Excess")...), []any{tooHigh, 1.0, 200.0, 280.0})
	same(t, "worse than last week", values(f.rows(t, "fleet", "Worse than last week", view), "Business"), []any{"rival-slow", acme, "rival-raised"})

	view = f.last(day, "business", acme)
	same(t, "a filtered table", values(f.rows(t, "fleet", "Worst now", view), "Business"), []any{acme})
	for panel, want := range map[string]float64{"Businesses sending": 200, "Businesses judged": 199, "Over their usual": 2, "Platform incident": critical} {
		same(t, panel, f.figure(t, "fleet", panel, view), want)
	}
	points, lastHour := f.rows(t, "fleet", "Is it everybody?", view), f.end.Add(-time.Hour)
	same(t, "verdicts", points[len(points)-1], row{"Time": lastHour, "Too high": 1.0, "Raised": 1.0, "Normal": 197.0, "Not judged": 1.0})
	points = f.rows(t, "fleet", "The median business", view)
	same(t, "the median rate", points[len(points)-1]["Rate"], 0.12)
	between(t, "the median expectation", points[len(points)-1]["Expected"], 0.099, 0.101)
	same(t, "a silent hour's median", points[1]["Rate"], nil)
}

func (f *fleet) aPlatformIncidentPagesOnce(t *testing.T) {
	words, said := readRules(t)[pipeline.RuleCappedRateSpike].Annotations, map[string][]string{}
	for _, i := range f.firing(t, f.end)[pipeline.RuleCappedRateSpike] {
		sentence, _, _ := strings.Cut(expand(t, words["description"], i), " have")
		said[i.Labels["alert_id"]] = []string{i.Labels["business"], sentence, expand(t, words["dashboard_url"], i)}
	}
	during := fmt.Sprintf("?from=%d&to=now", f.end.Add(-50*time.Minute).UnixMilli())
	same(t, "pages", said, map[string][]string{
		"storm":       {"", "7 messages of many accounts", "https://grafana.example/d/capwatch-fleet" + during},
		"rival-alone": {"rival", "7 messages of campaign sale (rival)", "https://grafana.example/d/capwatch-campaign" + during + "&var-account=rival-big&var-campaign=sale"},
	})
	same(t, "marks", len(f.rows(t, "overview", "Pages", f.last(day))), 2)
	same(t, "the fleet's alerts", values(f.rows(t, "fleet", "Alerts", f.last(day)), "About"), []any{"rival: sale", "many accounts"})
	same(t, "a member's alerts", values(f.rows(t, "overview", "Alerts", f.last(day, "business", "rival-raised")), "About"), []any{"many accounts", "rival-raised"})
}
