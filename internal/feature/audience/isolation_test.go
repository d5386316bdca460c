package audience_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/feature/audience"
	"capwatch/internal/feature/categoryaudit"
	"capwatch/internal/feature/report"
	"capwatch/internal/feature/scorecard"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// sharedPeople is how many phones and user ids all clients draw from, so that they meet on nearly every one.
const sharedPeople = 24

func sharedPhone(n int) string {
	if n%8 == 0 {
		return fmt.Sprint(12125550100 + n)
	}
	return fmt.Sprint(919812345600 + n)
}

func sharedUserID(n int) string { return fmt.Sprint("IN.", 700000+n) }

// accountTraffic is one account's days, with the same names of campaigns and templates as every other's.
func accountTraffic(seed uint64, account string, now time.Time) (batch pipeline.Batch) {
	r := rand.New(rand.NewPCG(seed, uint64(account[0])<<8|uint64(account[1])))
	pick := func(words ...string) string { return words[r.IntN(len(words))] }
	someone := func() pipeline.Contact {
		n := r.IntN(sharedPeople)
		return []pipeline.Contact{byPhone(sharedPhone(n)), byPhone(sharedPhone(n)), byUser(sharedUserID(n)), {Phone: sharedPhone(n), UserID: sharedUserID(n)}}[r.IntN(3+r.IntN(4)/3)]
	}
	// No limit of time ends within the half hour after now, so the clock may move between two answers.
	sometime := func() time.Time {
		return now.Add(-time.Duration(r.IntN(90))*time.Hour - time.Duration(300+r.IntN(1200))*time.Second)
	}
	sender := pipeline.Sender{Account: account}
	for i := range 70 {
		id, who, at := fmt.Sprint(account, "-", i), someone(), sometime()
		labels := pipeline.Labels{Template: pick("sale", "order"), Campaign: pick("winter", "daily"), Segment: pick("new", "old")}
		word, code := pick("sent", "delivered", "read", "failed", "failed", "bounced"), uint32(0)
		if word == "failed" {
			code = []uint32{131049, 131049, 131049, 131026, 0, 131049, 131049, 131050}[r.IntN(8)]
		}
		outcome := from(account, status(id, who, word, code, at))
		switch r.IntN(3) {
		case 0:
			outcome.Labels = labels
		case 1:
			outcome.Contact = pipeline.Contact{}
			fallthrough
		default: // a send record names no account
			batch.Facts = append(batch.Facts, sendRecord(id, pipeline.Contact{Phone: who.Phone}, labels, at))
		}
		batch.Facts = append(batch.Facts, outcome)
	}
	for range 5 {
		batch.Inbound = append(batch.Inbound, pipeline.InboundMessage{Sender: sender, Contact: someone(), Type: "text", Time: sometime()})
		batch.Preferences = append(batch.Preferences, pipeline.Preference{Sender: sender, Contact: someone(), Time: sometime(),
			Value: pick("stop", "resume"), Source: pick("meta", "reply", "manual")})
		batch.Clicks = append(batch.Clicks, pipeline.LinkClick{Sender: sender, Time: sometime()})
	}
	batch.Inbound = append(batch.Inbound, pipeline.InboundMessage{Sender: sender, Contact: someone(), Previous: someone(), Type: "system", Time: sometime()})
	batch.Templates = []pipeline.TemplateEvent{{Account: account, Template: "order", Time: sometime(), Change: pipeline.TemplateListed,
		Value: map[byte]string{'a': "utility", 'b': "marketing", 'c': "authentication"}[account[0]]}}
	return batch
}

func (w *world) settle() {
	w.must(aggregatedb.New(w.db).SaveBusinesses(w.Context(), w.scope.Directory))
	w.must(aggregate.Settle(w.Context(), aggregatedb.New(w.db)))
}

var timeOfAsking = regexp.MustCompile(`"(at|next_since)": "[^"]*"`)

// answers asks everything that can be asked about the world's scope.
func (w *world) answers() map[string]string {
	ctx, answers := w.Context(), map[string]string{}
	note := func(name string) func(any, error) {
		return func(answer any, err error) {
			answers[name] = fmt.Sprint(timeOfAsking.ReplaceAllString(string(testenv.Must(json.MarshalIndent(answer, "", " "))(w)), ""), err)
		}
	}
	var everyone []string
	for n := range sharedPeople {
		everyone = append(everyone, "+"+sharedPhone(n), sharedUserID(n))
	}
	advisor := w.advisor()
	note("preflight")(w.check(audience.Plan{Template: "sale"}, everyone...), nil)
	note("preflight of a utility template")(w.check(audience.Plan{Template: "order", At: w.ago(20)}, everyone...), nil)
	note("suppressions")(advisor.Suppressions(ctx, time.Time{}))
	for _, subject := range append(everyone[:6:6], "a1-3", "b1-3") {
		note("explain " + subject)(advisor.Explain(ctx, subject, ""))
	}

	db, span := reportdb.New(w.db).In(w.scope), aggregate.Span{From: w.ago(48), To: w.now}
	note("report")(report.Read(ctx, db, span))
	note("campaign")(report.Of(ctx, db, report.Scope{Span: span, Campaign: "winter"}))
	note("audit")(categoryaudit.Read(ctx, db, span, nil))
	var failures, card strings.Builder
	w.must(report.WriteFailures(ctx, db, span, "winter", "csv", &failures))
	w.must(testenv.Must(scorecard.Read(ctx, db, scorecard.Options{Period: span, Zone: time.UTC}))(w).WriteHTML(&card))
	answers["failures"], answers["scorecard"], answers["retries"] = failures.String(), card.String(), fmt.Sprint(w.retries())
	return answers
}

func (w *world) retries() (retries uint64) {
	w.must(w.sql.QueryRow(w.Context(), "SELECT sum(retries) FROM counts_hourly WHERE "+reportdb.New(w.db).In(w.scope).InScope("account")).Scan(&retries))
	return retries
}

func TestABusinessGetsTheSameAnswersWithAndWithoutTheOthers(t *testing.T) {
	for seed, accounts := range [][]string{{"a1", "a2"}, {"b1"}, {"c1"}} {
		t.Run(fmt.Sprint(accounts), func(t *testing.T) {
			alone, together := newWorld(t), newWorld(t)
			expectIsolation(t, uint64(seed), accounts, alone, together)
		})
	}
}

func TestBusinessesStayApartOnTwoShards(t *testing.T) {
	testenv.SkipIfQuick(t)
	nodes := testenv.StartCluster(t, 2, nil)
	expectIsolation(t, 7, []string{"a1", "a2"}, newWorld(t), worldIn(t, nodes.DSN("admin", "fleet", nodes.Hosts...), testenv.ClusterName))
}

func expectIsolation(t *testing.T, seed uint64, own []string, alone, together *world) {
	directory := twoClients()
	alone.policy.PerDay = 2
	together.now, together.policy = alone.now, alone.policy
	for _, account := range []string{"a1", "a2", "b1", "c1"} {
		together.store(accountTraffic(seed, account, alone.now))
		if slices.Contains(own, account) {
			alone.store(accountTraffic(seed, account, alone.now))
		}
	}
	together.settle()
	mixed := together.answers()

	alone, together = alone.as(directory, directory.Of(own[0])), together.as(directory, directory.Of(own[0]))
	alone.settle()
	want := alone.answers()
	for _, name := range []string{"preflight", "suppressions", "report", "failures", "scorecard", "retries"} {
		if mixed[name] == want[name] {
			t.Errorf("%s is the same with no accounts file, so the test shows nothing of it", name)
		}
	}

	other := together.as(directory, map[bool]string{true: "acme", false: "bolt"}[own[0] == "b1"])
	for n := range 4 {
		other.byHand(n%2 == 0, byPhone(sharedPhone(n)))
	}
	other.erase(byPhone(sharedPhone(1)), byPhone(sharedPhone(2)), byUser(sharedUserID(3)))
	together.settle()
	if diff := cmp.Diff(want, together.answers()); diff != "" {
		t.Errorf("alone (-) and with the others (+):\n%s", diff)
	}
}

func TestAMovedAccountsRetriesAreFoundAgain(t *testing.T) {
	w := newWorld(t)
	who := byPhone("919812345601")
	w.store(pipeline.Batch{Facts: []pipeline.Fact{
		from("a1", status("m1", who, "failed", 131049, w.ago(50))), from("a2", status("m2", who, "sent", 0, w.ago(40))),
		from("b1", status("m3", who, "sent", 0, w.ago(30))), from("b1", status("m4", who, "sent", 0, w.ago(29))),
	}})
	db := aggregatedb.New(w.db)
	aggregator, clock := aggregate.New(db, aggregate.Policy{Lateness: 30 * day}, w.now), w.now
	for _, step := range []struct {
		world *world
		want  uint64
	}{{w, 3}, {w.as(twoClients(), ""), 1}, {w.as(clients("a1", "b1"), ""), 2}, {w.as(clients(), ""), 0}, {w, 3}} {
		w.must(db.SaveBusinesses(t.Context(), step.world.scope.Directory))
		w.must(aggregator.Tick(t.Context(), w.now))
		clock = clock.Add(time.Hour)
		for testenv.Must(aggregator.Sweep(t.Context(), func() time.Time { return clock }))(t) {
		}
		settled := w.retries()
		span := aggregate.Span{From: w.ago(60).Truncate(time.Hour), To: w.now.Truncate(time.Hour)}
		w.must(db.Recompute(t.Context(), span))
		w.must(db.RollUp(t.Context(), span))
		if settled != step.want || w.retries() != step.want {
			t.Errorf("a pass finds %d retries and a tick %d, want %d", settled, w.retries(), step.want)
		}
	}
}
