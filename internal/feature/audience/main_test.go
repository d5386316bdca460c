package audience_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/ingestdb"
	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/base/settings"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/domain/business"
	"capwatch/internal/feature/audience"
	"capwatch/pipeline"
	"capwatch/pipeline/enrich"
	"capwatch/pipeline/suppress"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const day = 24 * time.Hour

// world is a database, and the time that its facts are dated from.
type world struct {
	testing.TB
	db     *store.Store
	sql    driver.Conn
	policy suppress.Policy
	now    time.Time
	scope  business.Scope
}

func newWorld(t testing.TB) *world { return worldAt(t, testenv.ClickHouse(t)) }

func worldAt(t testing.TB, dsn string) *world { return worldIn(t, dsn, "") }

func worldIn(t testing.TB, dsn, cluster string) *world {
	t.Helper()
	w := &world{TB: t, policy: settings.Defaults[suppress.Policy](), now: time.Now().UTC().Truncate(time.Second)}
	options, err := clickhouse.ParseDSN(dsn)
	w.must(err)
	options.ReadTimeout = time.Hour
	w.sql, err = clickhouse.Open(options)
	w.must(err)
	w.db, err = store.Open(t.Context(), store.Config{DSN: dsn, Layout: store.Layout{Cluster: cluster, Unreplicated: cluster != ""}}, slog.New(slog.DiscardHandler))
	w.must(err)
	t.Cleanup(func() { w.db.Close(); _ = w.sql.Close() })
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) ago(hours float64) time.Time {
	return w.now.Add(-time.Duration(hours * float64(time.Hour)))
}

func (w *world) store(batch pipeline.Batch) {
	w.Helper()
	enrich.New(settings.Defaults[enrich.Config](), nil).Enrich(&batch)
	w.must(ingestdb.New(w.db).Insert(w.Context(), &batch))
}

func (w *world) advisor() *audience.Advisor {
	return audience.New(peopledb.New(w.db), w.policy).In(w.scope)
}

func (w *world) check(plan audience.Plan, typed ...string) *audience.Preflight {
	w.Helper()
	recipients := make([]audience.Recipient, len(typed))
	for i, text := range typed {
		recipients[i] = audience.ParseRecipient(text, "")
	}
	answer, err := w.advisor().Check(w.Context(), recipients, plan)
	w.must(err)
	return answer
}

// expect takes pairs of a recipient and the rule that must decide it now.
func (w *world) expect(pairs ...string) {
	w.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := w.check(audience.Plan{}, pairs[i]).Recipients[0]; string(got.Rule) != pairs[i+1] {
			w.Errorf("%s: got %+v, want the rule %s", pairs[i], got, pairs[i+1])
		}
	}
}

func byPhone(digits string) pipeline.Contact { return pipeline.Contact{Phone: digits} }

func byUser(id string) pipeline.Contact { return pipeline.Contact{UserID: id} }

func status(id string, who pipeline.Contact, word string, code uint32, at time.Time) pipeline.Fact {
	return pipeline.Fact{MessageID: id, Contact: who, Status: word, Kind: pipeline.KindOf(word), Code: code, Time: at,
		Sender: pipeline.Sender{Account: "770000000000101", Number: "880000000000202"}}
}

func sendRecord(id string, who pipeline.Contact, labels pipeline.Labels, at time.Time) pipeline.Fact {
	return pipeline.Fact{MessageID: id, Contact: who, Kind: pipeline.KindSend, Labels: labels, Time: at}
}
