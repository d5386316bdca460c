package peopledb

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/zeebo/xxh3"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/adapter/store/ingestdb"
	"capwatch/internal/base/settings"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/person"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
	"capwatch/pipeline/enrich"
	"capwatch/pipeline/phone"
)

// impersonal lists the tables that the batch of a subject leaves without a trace of them.
// A new table either joins this list or is filled by subject.addTo, and so tested.
func impersonal() []string {
	return []string{"account_businesses", "alert_acks", "alert_deliveries", "alert_events", "alert_states", "baselines", "brakes", "mutes",
		"erase_keys", "erased_opt_outs", "error_codes", "heartbeats",
		"label_limits", "link_clicks", "lost_offsets", "policy", "receipts", "schema_versions", "sending_numbers", "settle_progress",
		"template_events", "windows", "windows_hourly"}
}

// subject is a Mexican, whose phone WhatsApp spells in two ways, with an earlier phone and user id.
type subject struct{ national, oldPhone, userID, oldUserID string }

func newSubject(n int) subject {
	return subject{fmt.Sprint(5512345670 + n), fmt.Sprint(919812345670 + n), fmt.Sprint("MX.73737373", n), fmt.Sprint("IN.84848484", n)}
}

func (p subject) contact() []pipeline.Contact { return []pipeline.Contact{{Phone: "52" + p.national}} }

func wamid(recipient string, n int) string {
	return "wamid." + base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "\x1c\x18%c%s\x15\x02\x00\x11\x18\x12%018d\x00", len(recipient), recipient, n))
}

func (p subject) messages() []string {
	return []string{wamid("521"+p.national, 0), wamid(p.userID, 1), wamid(p.oldPhone, 2), wamid("521"+p.national, 3), "SM" + fmt.Sprintf("%x", xxh3.HashString(p.userID))}
}

// traces are the texts by which a row can be told to be theirs.
func (p subject) traces() []string {
	traces := []string{p.national, p.national[:2] + " " + p.national[2:6] + " " + p.national[6:], p.oldPhone, p.userID, p.oldUserID, wamid("521"+p.national, 9)[:30],
		fmt.Sprint(phone.Person("", p.userID)), fmt.Sprint(phone.Person("", p.oldUserID))}
	for _, id := range p.messages() {
		traces = append(traces, id, strconv.FormatUint(xxh3.HashString(id), 10))
	}
	return traces
}

func (p subject) addTo(b *pipeline.Batch, now time.Time) {
	ids, sender := p.messages(), pipeline.Sender{Account: "77", Number: "88"}
	both, old := pipeline.Contact{Phone: "521" + p.national, UserID: p.userID}, pipeline.Contact{Phone: p.oldPhone, UserID: p.oldUserID}
	fact := func(id string, who pipeline.Contact, kind pipeline.Kind, code uint32, daysAgo int) pipeline.Fact {
		return pipeline.Fact{Sender: sender, MessageID: id, Contact: who, Kind: kind, Code: code, Time: now.AddDate(0, 0, -daysAgo)}
	}
	member := fact("wamid.group", both, pipeline.KindRead, 0, 1)
	member.Member = both.Phone
	b.Facts = append(b.Facts, member,
		fact(ids[0], pipeline.Contact{}, pipeline.KindSend, 0, 1), fact(ids[0], both, pipeline.KindFailed, 131049, 1),
		fact(ids[1], pipeline.Contact{UserID: p.userID}, pipeline.KindDelivered, 0, 10),
		fact(ids[2], old, pipeline.KindRead, 0, 40),
		fact(ids[3], pipeline.Contact{}, pipeline.KindSend, 0, 2), // only its id tells whose it is
		// Their one standing stop is in a fact that names nobody.
		fact(ids[4], pipeline.Contact{Phone: "52" + p.national}, pipeline.KindSend, 0, 3), fact(ids[4], pipeline.Contact{}, pipeline.KindFailed, 131050, 3))
	b.Inbound = append(b.Inbound,
		pipeline.InboundMessage{Sender: sender, Contact: both, Previous: old, Type: "system", Time: now.AddDate(0, 0, -20)},
		pipeline.InboundMessage{Sender: sender, Contact: old, Type: "text", Time: now.AddDate(0, 0, -30)})
	b.Preferences = append(b.Preferences,
		pipeline.Preference{Sender: sender, Contact: old, Value: "stop", Source: "meta", Time: now.AddDate(0, 0, -35)},
		pipeline.Preference{Sender: sender, Contact: both, Value: "resume", Source: "meta", Time: now.AddDate(0, 0, -15)})
	b.Accounts = append(b.Accounts, pipeline.AccountEvent{Sender: sender, Field: "errors", Code: uint32(len(b.Accounts)), Time: now, Detail: "Cannot reach +" + p.oldPhone})
	for _, body := range []string{`{"to":"+52 1 ` + p.traces()[1], "To=whatsapp%3A%2B" + p.oldPhone, `{"id":"` + wamid("521"+p.national, 9), `["` + ids[4], p.oldUserID} {
		b.Rejects = append(b.Rejects, pipeline.Reject{Origin: pipeline.Origin{Topic: "t", Offset: int64(len(b.Rejects))}, Time: now, Reason: "malformed JSON", Body: []byte(body)})
	}
}

func storeWith(t *testing.T, dsn string, now time.Time, subjects ...subject) DB {
	t.Helper()
	s := New(testenv.Must(store.Open(t.Context(), store.Config{DSN: dsn}, slog.New(slog.DiscardHandler)))(t))
	t.Cleanup(s.store.Close)
	batch := pipeline.Batch{Facts: []pipeline.Fact{{MessageID: "wamid.group", Kind: pipeline.KindSend, Time: now.AddDate(0, 0, -1)}}}
	for _, p := range subjects {
		p.addTo(&batch, now)
	}
	enrich.New(settings.Defaults[enrich.Config](), nil).Enrich(&batch)
	testenv.Must(0, ingestdb.New(s.store).Insert(t.Context(), &batch))(t)
	testenv.Must(0, aggregate.Settle(t.Context(), aggregatedb.New(s.store)))(t)
	return s
}

func texts(t *testing.T, s DB, query string) (rows []string) {
	t.Helper()
	testenv.Must(0, s.store.Each(t.Context(), query, nil, func(scan store.Scanner) error {
		rows = append(rows, "")
		return scan(&rows[len(rows)-1])
	}))(t)
	slices.Sort(rows)
	return rows
}

// dump reads every column of every table that the database has, masked rows included.
func dump(t *testing.T, s DB) map[string][]string {
	t.Helper()
	const selects = `SELECT concat(table, ' SELECT toString(tuple(', arrayStringConcat(groupArray(concat('"', name, '"')), ', '), ')) FROM ', table)
FROM system.columns WHERE database = currentDatabase()
	AND table IN (SELECT name FROM system.tables WHERE database = currentDatabase() AND engine NOT LIKE '%View') GROUP BY table`
	tables := map[string][]string{}
	for _, line := range texts(t, s, selects) {
		table, query, _ := strings.Cut(line, " ")
		tables[table] = texts(t, s, query+" SETTINGS apply_deleted_mask = 0")
	}
	return tables
}

func (p subject) in(row string) bool {
	return slices.ContainsFunc(p.traces(), func(trace string) bool { return strings.Contains(row, trace) })
}

// expectErased checks that each table has lost the subject's rows, and no others.
func expectErased(t *testing.T, s DB, p subject, before map[string][]string) {
	t.Helper()
	for table, rows := range dump(t, s) {
		if i := slices.IndexFunc(rows, p.in); i >= 0 {
			t.Errorf("%s still holds %s", table, rows[i])
		}
		switch others := slices.DeleteFunc(slices.Clone(before[table]), p.in); {
		case slices.Contains(impersonal(), table):
		case len(others) == len(before[table]):
			t.Errorf("%s held nothing of them: fill it in subject.addTo, or list it in impersonal", table)
		case len(others) == 0 || !slices.Equal(rows, others):
			t.Errorf("other people's rows in %s were\n%s\nand are\n%s", table, strings.Join(others, "\n"), strings.Join(rows, "\n"))
		}
	}
}

func stopsOf(t *testing.T, s DB, contacts ...pipeline.Contact) []erasedStop {
	t.Helper()
	_, persons, err := s.loadAll(t.Context(), contacts, nil)
	return standingStops(&testenv.Must(persons, err)(t)[0], business.Scope{})
}

func TestEraseLeavesNoTraceInAnyTable(t *testing.T) {
	for name, newDatabase := range map[string]func(testing.TB) string{"native": testenv.ClickHouse, "http": testenv.ClickHouseHTTP} {
		t.Run(name, func(t *testing.T) {
			gone, stays, now := newSubject(1), newSubject(2), time.Now().Truncate(time.Second)
			s := storeWith(t, newDatabase(t), now, gone, stays)
			before := dump(t, s)
			want := Erasure{People: 1, OptOuts: 1, Rows: map[string]uint64{}}
			for table, rows := range before {
				for _, row := range rows {
					if gone.in(row) {
						want.Rows[table]++
					}
				}
			}
			for _, dryRun := range []bool{true, false} {
				if !maps.EqualFunc(before, dump(t, s), slices.Equal) {
					t.Error("a dry run changed the database")
				}
				if got := testenv.Must(s.Erase(t.Context(), gone.contact(), nil, dryRun))(t); fmt.Sprint(got) != fmt.Sprint(want) {
					t.Errorf("with dry run %v:\n got %v\nwant %v", dryRun, got, want)
				}
			}
			expectErased(t, s, gone, before)
			commands := texts(t, s, "SELECT command FROM system.mutations WHERE database = currentDatabase()")
			if len(commands) == 0 || slices.ContainsFunc(commands, gone.in) {
				t.Errorf("ClickHouse remembers these statements: %v", commands)
			}

			after := dump(t, s)
			if again := testenv.Must(s.Erase(t.Context(), gone.contact(), nil, false))(t); len(again.Rows) != 0 || again.OptOuts != 1 || !maps.EqualFunc(after, dump(t, s), slices.Equal) {
				t.Errorf("a second run gave %v, and must change nothing", again)
			}
		})
	}
}

// eraseWith calls before ahead of each DELETE, and fails the DELETE if that does.
func eraseWith(ctx context.Context, s DB, p subject, before func() error) error {
	return s.erase(ctx, p.contact(), nil, false, func(ctx context.Context, table, expression string, values []uint64) error {
		if err := before(); err != nil {
			return err
		}
		return s.deleteAmong(ctx, table, expression, values)
	}, &Erasure{Rows: map[string]uint64{}})
}

func TestEraseSurvivesACrashAfterEachDelete(t *testing.T) {
	gone, now := newSubject(1), time.Now().Truncate(time.Second)
	s := storeWith(t, testenv.ClickHouse(t), now, gone, newSubject(2))
	before, crash, deletes := dump(t, s), errors.New("crash"), 0
	everyOther := func() error {
		if deletes++; deletes%2 == 0 {
			return crash
		}
		return nil
	}
	want, runs := []erasedStop{{person.UnixSeconds(now.AddDate(0, 0, -3)), "77", false}}, 0
	for err := crash; err != nil; runs++ {
		if err = eraseWith(t.Context(), s, gone, everyOther); err != nil && !errors.Is(err, crash) || runs > 20 {
			t.Fatal(runs, err)
		}
		if got := stopsOf(t, s, pipeline.Contact{UserID: gone.oldUserID}); !slices.Equal(got, want) {
			t.Fatalf("after run %d their stops are %v, want %v", runs, got, want)
		}
	}
	if runs != len(s.personalTables()) {
		t.Errorf("it took %d runs, want one for each table", runs)
	}
	expectErased(t, s, gone, before)
}

func TestCountsFallWhenADeleteEndsAfterEraseWasKilled(t *testing.T) {
	gone, now := newSubject(1), time.Now().Truncate(time.Second)
	s := storeWith(t, testenv.ClickHouse(t), now, gone, newSubject(2))
	aggregator := aggregate.New(aggregatedb.New(s.store), settings.Defaults[aggregate.Policy](), now)
	// Each round is an hour later, so that no sweep is resting.
	aggregateAll := func() {
		now = now.Add(time.Hour)
		testenv.Must(0, aggregator.Tick(t.Context(), now))(t)
		for testenv.Must(aggregator.Sweep(t.Context(), func() time.Time { return now }))(t) {
		}
	}
	counted := func() string { return texts(t, s, "SELECT toString(sum(attempted)) FROM counts_hourly")[0] }
	killed := errors.New("killed")
	err := s.erase(t.Context(), gone.contact(), nil, false, func(ctx context.Context, table, expression string, values []uint64) error {
		if table != "facts" {
			return nil
		}
		aggregateAll() // it has now heard all that erase will say, and found nothing gone
		return errors.Join(s.deleteAmong(ctx, table, expression, values), killed)
	}, &Erasure{Rows: map[string]uint64{}})
	want := texts(t, s, "SELECT toString(countIf(attempted)) FROM messages")[0]
	if !errors.Is(err, killed) || counted() == want {
		t.Fatalf("erase gave %v, and left no stale count", err)
	}
	for deadline := time.Now().Add(3 * time.Minute); counted() != want; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the windows count %s messages, and the facts %s", counted(), want)
		}
		aggregateAll()
	}
}

func TestAStopThatArrivesDuringAnErasureIsKept(t *testing.T) {
	gone, now := newSubject(1), time.Now().Truncate(time.Second)
	s := storeWith(t, testenv.ClickHouse(t), now, gone, newSubject(2))
	before, arrived := dump(t, s), false
	testenv.Must(0, eraseWith(t.Context(), s, gone, func() error {
		if arrived {
			return nil
		}
		arrived = true
		who := pipeline.Contact{UserID: gone.userID, Person: phone.Person("", gone.userID)}
		return ingestdb.New(s.store).Insert(t.Context(), &pipeline.Batch{Preferences: []pipeline.Preference{{Sender: pipeline.Sender{Account: "99"}, Contact: who, Value: "stop", Time: now}}})
	}))(t)
	if got := stopsOf(t, s, gone.contact()...); len(got) != 2 || !slices.Contains(got, erasedStop{person.UnixSeconds(now), "99", false}) {
		t.Errorf("their stops are %v", got)
	}
	expectErased(t, s, gone, before)
}

func TestRowsExpireAsThePolicySays(t *testing.T) {
	const day = 24 * time.Hour
	now, ctx := time.Now().Truncate(time.Second), t.Context()
	s := storeWith(t, testenv.ClickHouse(t), now.Add(-91*day), newSubject(1))
	// The second subject's facts are up to 88 days old.
	var recent pipeline.Batch
	newSubject(2).addTo(&recent, now.Add(-48*day))
	recent.Rejects = nil
	enrich.New(settings.Defaults[enrich.Config](), nil).Enrich(&recent)
	testenv.Must(0, ingestdb.New(s.store).Insert(ctx, &recent))(t)
	holding := func(p subject) (tables []string) {
		for table, rows := range dump(t, s) {
			if slices.ContainsFunc(rows, p.in) {
				tables = append(tables, table)
			}
		}
		slices.Sort(tables)
		return tables
	}
	await := func(what string, got func() []string, want ...string) {
		t.Helper()
		for deadline := time.Now().Add(3 * time.Minute); !slices.Equal(got(), want); time.Sleep(time.Second) {
			if time.Now().After(deadline) {
				t.Fatalf("%s: got %v, want %v", what, got(), want)
			}
		}
	}
	rejects := func() []string { return texts(t, s, "SELECT body FROM rejects WHERE topic = 'aged'") }
	addReject := func(name string, age time.Duration) {
		testenv.Must(0, s.store.Write(ctx, "rejects (time, topic, body)", [][]any{{time.Now().Add(-age), "aged", name}}))(t)
	}
	everywhere := holding(newSubject(2))

	// ClickHouse would otherwise look at most every four hours.
	testenv.Must(0, s.store.Alter(ctx, "rejects", "MODIFY SETTING merge_with_ttl_timeout = 0"))(t)
	policy := settings.Defaults[aggregate.Policy]()
	addReject("15 days", 15*day)
	addReject("13 days", 13*day)
	testenv.Must(0, aggregatedb.New(s.store).ApplyPolicy(ctx, policy))(t)
	await("rejects that were stored before the policy", rejects, "13 days")
	// Nothing but the clock and the server's own merges takes this one.
	addReject("nearly 14 days", 14*day-3*time.Second)
	await("a reject that comes of age", rejects, "13 days")
	// Their stops and resumes stay, with the links that lead to them. The rejects are new.
	kept := []string{"account_events", "person_links", "person_preferences", "preferences", "rejects"}
	await("tables with someone last seen 91 days ago", func() []string { return holding(newSubject(1)) }, kept...)
	if got := holding(newSubject(2)); !slices.Equal(got, everywhere) {
		t.Errorf("someone seen 48 days ago is in %v, want %v", got, everywhere)
	}

	policy.KeepFacts, policy.KeepRejects = 40*day, 7*day
	testenv.Must(0, aggregatedb.New(s.store).ApplyPolicy(ctx, policy))(t)
	await("rejects under a shorter retention", rejects)
	await("facts under a shorter retention", func() []string { return holding(newSubject(2)) }, kept[:4]...)
}
