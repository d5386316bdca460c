package audience_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/feature/audience"
	"capwatch/pipeline"
)

// clients takes pairs of an account and its business.
func clients(pairs ...string) *business.Directory {
	var listings []business.Listing
	for i := 0; i < len(pairs); i += 2 {
		listings = append(listings, business.Listing{Account: pairs[i], Business: pairs[i+1]})
	}
	return business.NewDirectory(listings...)
}

func twoClients() *business.Directory { return clients("a1", "acme", "a2", "acme", "b1", "bolt") }

// as returns the world as one business sees it. No name stands for the operator.
func (w *world) as(directory *business.Directory, name string) *world {
	seen := *w
	seen.scope = testenv.Must(directory.Scope(name, ""))(w)
	return &seen
}

func from(account string, fact pipeline.Fact) pipeline.Fact {
	fact.Account, fact.Number = account, "number of "+account
	return fact
}

func (w *world) byHand(stop bool, who pipeline.Contact) {
	w.Helper()
	testenv.Must(peopledb.New(w.db).In(w.scope).RecordByHand(w.Context(), []pipeline.Contact{who}, stop, nil))(w)
}

func TestNothingAboutAPersonCrossesToAnotherBusiness(t *testing.T) {
	const stopped, capped, moved, newPhone, limited = "919812345601", "919812345602", "919812345603", "919812345604", "919812345605"
	w := newWorld(t)
	w.policy.PerDay = 1
	w.prefer(byPhone(stopped), "stop", "a1", 5)
	w.prefer(byPhone(moved), "stop", "a1", 5)
	w.prefer(byPhone(moved), "stop", "b1", 5)
	w.store(pipeline.Batch{
		Facts: []pipeline.Fact{
			from("a2", status("m1", byPhone(capped), "failed", 131049, w.ago(2))),
			sendRecord("m2", byPhone(limited), pipeline.Labels{Category: "marketing"}, w.ago(2)),
			from("b1", status("m2", pipeline.Contact{}, "delivered", 0, w.ago(2))),
		},
		Inbound: []pipeline.InboundMessage{
			{Sender: pipeline.Sender{Account: "b1"}, Contact: byPhone(capped), Type: "text", Time: w.ago(1)},
			{Sender: pipeline.Sender{Account: "b1"}, Contact: byPhone(newPhone), Previous: byPhone(moved), Type: "system", Time: w.ago(1)},
		}})

	w.as(twoClients(), "acme").expect(stopped, "opted_out", capped, "capped", newPhone, "clear", limited, "clear")
	w.as(twoClients(), "bolt").expect(stopped, "clear", capped, "service_window", newPhone, "opted_out", limited, "own_limit")
	w.expect(stopped, "opted_out", capped, "service_window", newPhone, "opted_out", limited, "own_limit")

	afterMove := clients("a1", "bolt", "a2", "acme", "b1", "bolt")
	w.as(afterMove, "acme").expect(stopped, "clear", capped, "capped")
	w.as(afterMove, "bolt").expect(stopped, "opted_out", capped, "service_window")
	w.as(clients("a1", "acme"), "a2").expect(stopped, "clear", capped, "capped")

	if _, err := w.as(twoClients(), "bolt").advisor().Explain(t.Context(), "m1", ""); err == nil || !strings.Contains(err.Error(), "no stored message") {
		t.Errorf("another business's message is explained: %v", err)
	}
}

func TestAVerdictNeedsABusinessThatExists(t *testing.T) {
	w := newWorld(t)
	w.store(pipeline.Batch{Facts: []pipeline.Fact{from("a1", status("m1", byPhone("919812345601"), "sent", 0, w.ago(2)))}})
	for _, name := range []string{"", "acmee", "it's"} {
		_, err := w.as(twoClients(), name).advisor().Check(t.Context(), []audience.Recipient{audience.ParseRecipient("919812345601", "")}, audience.Plan{})
		if _, wrong := errors.AsType[*business.WrongScope](err); !wrong {
			t.Errorf("%q: %v", name, err)
		}
	}
	for name, idle := range map[string]bool{"acme": false, "bolt": true} {
		if got := w.as(twoClients(), name).check(audience.Plan{}, "919812345609").Summary.Caveats; got.Has(caveat.NoHistory) != idle {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestConsentByHandIsForOneBusinessOrForAll(t *testing.T) {
	const one, all = "919812345601", "919812345602"
	w := newWorld(t)
	acme, bolt := w.as(twoClients(), "acme"), w.as(twoClients(), "bolt")
	acme.byHand(true, byPhone(one))
	w.byHand(true, byPhone(all))
	acme.expect(one, "opted_out", all, "opted_out")
	bolt.expect(one, "clear", all, "opted_out")

	bolt.byHand(false, byPhone(one))
	bolt.byHand(false, byPhone(all))
	w.prefer(byPhone(one), "resume", "", -1)
	acme.expect(one, "opted_out", all, "opted_out")
	bolt.expect(all, "clear")

	w.prefer(byPhone(one), "resume", "a2", -1)
	acme.expect(one, "clear")

	// Erasing must not take one business's resume for everybody's.
	w.as(twoClients(), "").erase(byPhone(all))
	acme.expect(all, "opted_out")
}

func TestAnErasedOptOutStaysWithItsBusiness(t *testing.T) {
	const digits, userID = "919812345601", "IN.111111"
	both := pipeline.Contact{Phone: digits, UserID: userID}
	w := newWorld(t)
	acme, bolt := w.as(twoClients(), "acme"), w.as(twoClients(), "bolt")
	w.prefer(both, "stop", "a1", 10)
	w.store(pipeline.Batch{
		Facts: []pipeline.Fact{
			sendRecord("m1", both, pipeline.Labels{}, w.ago(3)), from("a1", status("m1", both, "sent", 0, w.ago(3))),
			sendRecord("m2", byPhone(digits), pipeline.Labels{}, w.ago(3)), from("b1", status("m2", both, "failed", 131049, w.ago(3))),
		},
		Inbound: []pipeline.InboundMessage{
			{Sender: pipeline.Sender{Account: "a1"}, Contact: both, Type: "text", Time: w.ago(30)},
			{Sender: pipeline.Sender{Account: "a1"}, Contact: both, Type: "text", Time: w.ago(31)},
			{Sender: pipeline.Sender{Account: "b1"}, Contact: both, Type: "text", Time: w.ago(30)},
		}})

	acme.erase(byPhone(digits))
	acme.expect(digits, "opted_out", userID, "opted_out")
	bolt.expect(digits, "capped", userID, "capped")
	for table, want := range map[string]uint64{"facts": 2, "inbound_messages": 1, "preferences": 0, "person_preferences": 0,
		"person_links WHERE account != 'b1'": 0, "(SELECT DISTINCT * EXCEPT delay FROM person_facts)": 3} {
		if got := w.rowsIn(table); got != want {
			t.Errorf("%s has %d rows, want the other business's %d", table, got, want)
		}
	}

	for _, who := range []*world{bolt, acme, w.as(twoClients(), "")} {
		who.erase(byPhone(digits))
		acme.expect(digits, "opted_out", userID, "opted_out")
		bolt.expect(digits, "clear", userID, "clear")
	}
	if rows := w.rowsIn("facts") + w.rowsIn("person_facts") + w.rowsIn("person_links") + w.rowsIn("inbound_messages"); rows != 0 {
		t.Errorf("%d rows are left", rows)
	}
	w.as(clients("a1", "bolt"), "bolt").expect(digits, "opted_out")

	// As an earlier release wrote it.
	w.must(w.sql.Exec(t.Context(), "INSERT INTO erased_opt_outs (erasure, key_id, hash, time, account) SELECT 7, key_id, hash, time, account FROM erased_opt_outs"))
	bolt.expect(digits, "opted_out")
	for _, who := range []*world{acme, w.as(twoClients(), "")} {
		w.prefer(byPhone(digits), "resume", "a1", 1)
		who.erase(byPhone(digits))
		bolt.expect(digits, "opted_out")
	}
	w.prefer(byPhone(digits), "resume", "b1", 1)
	bolt.expect(digits, "clear")
	acme.expect(digits, "opted_out")
}

func TestTextsAreInTheClientsZone(t *testing.T) {
	w := newWorld(t)
	w.store(pipeline.Batch{Facts: []pipeline.Fact{from("a1", status("m1", byPhone("919812345601"), "failed", 131049, w.ago(2)))}})
	zone := testenv.Must(time.LoadLocation("Asia/Kolkata"))(t)
	acme := w.as(business.NewDirectory(business.Listing{Account: "a1", Business: "acme", Zone: zone}), "acme")
	var texts [3]strings.Builder
	w.must(acme.check(audience.Plan{}, "919812345601").WriteText(&texts[0]))
	w.must(testenv.Must(acme.advisor().Explain(t.Context(), "m1", ""))(t).WriteText(&texts[1]))
	w.must(testenv.Must(acme.advisor().Suppressions(t.Context(), time.Time{}))(t).WriteText(&texts[2]))
	for i := range texts {
		if until := w.ago(2-24-5.5).Format(time.DateTime) + " Asia/Kolkata"; !strings.Contains(texts[i].String(), until) {
			t.Errorf("want %s in\n%s", until, &texts[i])
		}
	}
}

func TestAnUpgradeGivesStoredLinksTheirAccounts(t *testing.T) {
	const moved, newPhone, linked, userID, unsourced, otherID = "919812345601", "919812345602", "919812345603", "IN.3", "919812345604", "IN.4"
	dsn := testenv.ClickHouse(t)
	old := testenv.Must(store.New(store.Config{DSN: dsn}))(t)
	defer old.Close()
	target := testenv.OnServer(old.Target)
	statements := []string{target.CreateDatabase()}
	for _, migration := range target.Migrations()[:8] { // up to schema 7
		statements = append(statements, migration.Statements...)
	}
	statements = append(statements,
		"INSERT INTO inbound_messages (time, account, person, type, previous_person) VALUES (now(), 'b1', "+newPhone+", 'system', "+moved+")",
		`INSERT INTO facts (time, id, kind, person, user_id, labels) VALUES (now(), 'm1', 2, `+linked+`, '`+userID+`', '{"account":"b1"}')`,
		// The message that made this link has expired.
		"INSERT INTO person_links (person, other) SELECT bitOr(xxh3('"+otherID+"'), 0x8000000000000000), "+unsourced)
	for i, statement := range statements {
		if err := old.ExecEverywhere(t.Context(), map[bool]string{true: target.Database}[i > 0], statement); err != nil {
			t.Fatalf("%v\n%s", err, statement)
		}
	}

	w := worldAt(t, dsn)
	for _, stopped := range []string{moved, linked, unsourced} {
		w.prefer(byPhone(stopped), "stop", "a1", 1)
		w.prefer(byPhone(stopped), "stop", "b1", 1)
	}
	w.as(twoClients(), "acme").expect(newPhone, "clear", userID, "clear", otherID, "opted_out")
	w.as(twoClients(), "bolt").expect(newPhone, "opted_out", userID, "opted_out", otherID, "opted_out")
}
