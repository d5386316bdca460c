package ingestbench

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"capwatch/internal/adapter/embedded"
	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/base/settings"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/domain/business"
	"capwatch/pipeline/aggregate"
)

// site is a database and its aggregator, on the made-up traffic's clock.
type site struct {
	b          *testing.B
	dsn        string
	db         *store.Store
	sql        driver.Conn
	source     string              // the table that holds all the traffic
	accounts   *business.Directory // nil for one account
	aggregator *aggregate.Aggregator
	now        time.Time
	rested     time.Duration // skipped by the sweeps' clock
	batches    int
}

// newSite returns a new database that holds the history's facts and no windows.
func newSite(b *testing.B, server *embedded.ClickHouse, name string, messages, accounts int) *site {
	s := &site{b: b, dsn: server.DSN(name), now: historyEnd}
	s.connect(server.DSN(""))
	s.exec("CREATE DATABASE IF NOT EXISTS kept")
	s.exec("DROP DATABASE IF EXISTS " + name + " SYNC")
	var err error
	s.db, err = store.Open(b.Context(), store.Config{DSN: s.dsn}, slog.New(slog.DiscardHandler))
	s.must(err)
	b.Cleanup(s.db.Close)
	s.connect(s.dsn)
	s.must(aggregatedb.New(s.db).ApplyPolicy(b.Context(), settings.Defaults[aggregate.Policy]().Forever()))

	// Kept facts serve only a table of the same definition.
	definition := s.number("SELECT cityHash64(groupArray((name, type, compression_codec))) FROM system.columns WHERE database = currentDatabase() AND table = 'facts'")
	s.source = fmt.Sprintf("kept.traffic_%d_%d_%.0f_%x", messages, *burstRate, burstLength.Minutes(), definition)
	if accounts > 1 {
		s.source += fmt.Sprint("_", accounts)
		var listings []business.Listing
		for i := range accounts {
			listings = append(listings, business.Listing{Account: fmt.Sprint(770000000000101 + i), Business: fmt.Sprint("client_", i/2)})
		}
		s.accounts = business.NewDirectory(listings...)
		s.must(aggregatedb.New(s.db).SaveBusinesses(b.Context(), s.accounts))
	}
	if s.number("SELECT count() FROM system.tables WHERE concat(database, '.', name) = '"+s.source+"'") == 0 {
		s.exec("CREATE OR REPLACE TABLE kept.unfinished AS facts")
		for _, statement := range trafficInserts("kept.unfinished", messages, accounts) {
			s.exec(statement)
		}
		s.exec("RENAME TABLE kept.unfinished TO " + s.source)
	}
	s.awaitMerges()
	for _, week := range s.column(fmt.Sprintf("SELECT DISTINCT _partition_id FROM %s WHERE time < %d", s.source, historyEnd.Unix())) {
		s.exec(fmt.Sprintf("ALTER TABLE facts ATTACH PARTITION ID '%s' FROM %s", week, s.source))
	}
	s.awaitMerges()
	return s
}

func (s *site) connect(dsn string) {
	options, err := clickhouse.ParseDSN(dsn)
	s.must(err)
	options.ReadTimeout = time.Hour
	conn, err := clickhouse.Open(options)
	s.must(err)
	s.b.Cleanup(func() { _ = conn.Close() })
	s.sql = conn
}

func (s *site) restart() {
	s.aggregator = aggregate.New(aggregatedb.New(s.db), settings.Defaults[aggregate.Policy](), time.Now())
	s.tick()
}

// store stands in for ingest. facts is a table expression.
func (s *site) store(facts string) {
	const partition = 100 // none that the topic has
	s.batches++
	s.exec(fmt.Sprintf("INSERT INTO facts SELECT * REPLACE (%d AS kafka_partition, %d AS kafka_offset) FROM %s", partition, s.batches, facts))
	s.exec(fmt.Sprintf(`INSERT INTO receipts (topic, kafka_partition, first_offset, statuses, sends, opened, touched)
		SELECT 'made up', %d, %d, countIf(kind != 1), countIf(kind = 1),
			groupUniqArrayIf(toStartOfMinute(time), kind IN (1, 2, 16)), groupUniqArray(toStartOfHour(time)) FROM %s`, partition, s.batches, facts))
	s.awaitMerges()
}

// receive stores the burst's facts that arrive until then, and moves the clock there.
func (s *site) receive(until time.Time) {
	s.store(fmt.Sprintf("(SELECT * FROM %s WHERE time >= %d AND time >= %d - 240 AND time < %[4]d AND %[5]s >= %[3]d AND %[5]s < %[4]d)",
		s.source, burstStart.Unix(), s.now.Unix(), until.Unix(), arrival))
	s.now = until
}

func (s *site) tick() { s.must(s.aggregator.Tick(s.b.Context(), s.now)) }

// sweep does the sweeps that are due, and reports whether there were any. They take their real time.
func (s *site) sweep() (swept bool) {
	started := time.Now()
	defer func() { s.rested += time.Since(started) }()
	for {
		worked, err := s.aggregator.Sweep(s.b.Context(), func() time.Time { return s.now.Add(s.rested + time.Since(started)) })
		s.must(err)
		if !worked {
			return swept
		}
		swept = true
	}
}

// settle waits until a full pass is due, does it, and lets its merges end.
func (s *site) settle() {
	s.tick()
	s.rested += time.Hour
	s.sweep()
	s.awaitMerges()
}

func (s *site) measure(b *testing.B, work func()) time.Duration {
	used := testenv.Measure(b, work)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(used.Wall.Seconds(), "s")
	b.ReportMetric(used.CPU.Seconds(), "cpu-s")
	b.ReportMetric(float64(used.PeakBytes)/1e6, "peak-MB")
	return used.CPU
}

func (s *site) expectAllCounted() {
	for measure, kinds := range map[string]string{"attempted": "2, 4, 8, 16", "read": "8"} {
		if got, want := s.number("SELECT sum("+measure+") FROM counts_hourly"), s.distinct(kinds); got != want {
			s.b.Fatalf("the windows hold %d %s messages, and the facts %d", got, measure, want)
		}
	}
}

// distinct counts the messages that have a fact of these kinds, a part of the keys at a time.
func (s *site) distinct(kinds string) (messages uint64) {
	const parts = 8
	for part := range parts {
		messages += s.number(fmt.Sprintf("SELECT uniqExact(key) FROM facts WHERE kind IN (%s) AND key %% %d = %d", kinds, parts, part))
	}
	return messages
}

func (s *site) awaitMerges() {
	for s.number("SELECT count() FROM system.merges") > 0 {
		time.Sleep(100 * time.Millisecond)
	}
}

func (s *site) exec(statement string) { s.must(s.sql.Exec(s.b.Context(), statement)) }

func (s *site) number(query string) (n uint64) {
	s.must(s.sql.QueryRow(s.b.Context(), query).Scan(&n))
	return n
}

func (s *site) column(query string) (values []string) {
	s.must(s.sql.QueryRow(s.b.Context(), "SELECT groupArray(*) FROM ("+query+")").Scan(&values))
	return values
}

func (s *site) must(err error) {
	s.b.Helper()
	if err != nil {
		s.b.Fatal(err)
	}
}
