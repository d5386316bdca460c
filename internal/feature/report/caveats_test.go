package report_test

import (
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"strings"
	"testing"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/adapter/store/ingestdb"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/feature/report"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type site struct {
	*testing.T
	db *store.Store
}

func newSite(t *testing.T, dsn string) site {
	db, err := store.Open(t.Context(), store.Config{DSN: dsn}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	return site{t, db}
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// ingest stores one status for each of some messages of a campaign, with its receipt.
func (s site) ingest(campaign string, first, last int, status string, code uint32, age time.Duration) {
	s.Helper()
	at, kind := time.Now().Add(-age), pipeline.KindOf(status)
	batch := pipeline.Batch{Receipts: []pipeline.Receipt{{Touched: []time.Time{at.Truncate(time.Hour)}}}}
	if kind.Opens() {
		batch.Receipts[0].Opened = []time.Time{at.Truncate(time.Minute)}
	}
	for i := first; i <= last; i++ {
		batch.Facts = append(batch.Facts, pipeline.Fact{MessageID: fmt.Sprint(campaign, i), Kind: kind, Status: status, Code: code, Time: at,
			Labels: pipeline.Labels{Campaign: campaign}})
	}
	s.must(ingestdb.New(s.db).Insert(s.Context(), &batch))
}

func (s site) settle() { s.must(aggregate.Settle(s.Context(), aggregatedb.New(s.db))) }

type counts = map[caveat.Kind]int64

// expect checks the caveats of the last two days, and returns the report's text.
func (s site) expect(campaign string, want counts) string {
	s.Helper()
	span := aggregate.Span{From: time.Now().Add(-48 * time.Hour), To: time.Now().Add(time.Hour)}
	r, err := report.Of(s.Context(), reportdb.New(s.db), report.Scope{Span: span, Campaign: campaign})
	s.must(err)
	got := counts{}
	for _, c := range r.Caveats {
		got[c.Kind] = c.Count
	}
	if !maps.Equal(got, want) || r.Caveats == nil {
		s.Errorf("got %+v, want %v", r.Caveats, want)
	}
	var text strings.Builder
	s.must(r.WriteText(&text))
	return text.String()
}

func TestWhatWasNotUnderstoodComesFirst(t *testing.T) {
	for name, dsn := range map[string]func(testing.TB) string{"native": testenv.ClickHouse, "http": testenv.ClickHouseHTTP} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, dsn(t))
			s.ingest("exact", 1, 10, "failed", 131026, time.Hour)
			s.ingest("exact", 1, 10, "queued", 0, time.Hour)
			s.ingest("floor", 1, 3, "failed", 131049, time.Hour)
			s.ingest("floor", 4, 10, "failed", 7777, time.Hour)
			s.ingest("blind", 1, 6, "failed", 0, time.Hour)
			s.ingest("blind", 6, 6, "delivered", 0, time.Hour)
			s.ingest("blind", 7, 9, "zugestellt", 0, time.Hour)
			s.ingest("blind", 7, 9, "zugestellt", 0, time.Hour)
			s.ingest("blind", 9, 10, "gelesen", 0, time.Hour)
			s.ingest("blind", 11, 11, "veraltet", 0, 99*time.Hour)
			s.settle()

			text := s.expect("", counts{caveat.FailuresWithoutCode: 12, caveat.UnknownStatus: 4})
			for _, want := range []string{
				`^Read this first`, `know:\s+7777\.`, `"zugestellt",\s+"gelesen"\.`, `capped +3 at least 11\.5%`, `Alerts\n +Cannot tell`,
				`floor +10 +3 +at least 30%`, `blind +6 +0 +unknown`, `exact +10 +0 +0\.0%`,
			} {
				if !regexp.MustCompile(want).MatchString(text) {
					t.Errorf("no %s in:\n%s", want, text)
				}
			}
			if text := s.expect("blind", counts{caveat.FailuresWithoutCode: 5, caveat.UnknownStatus: 4}); !regexp.MustCompile(`capped +0 unknown`).MatchString(text) {
				t.Errorf("a floor of zero is shown as:\n%s", text)
			}
			if text := s.expect("exact", counts{}); !strings.HasPrefix(text, "WhatsApp messages") || !strings.Contains(text, "  None.") {
				t.Errorf("with nothing to doubt:\n%s", text)
			}
		})
	}
}

func TestStillCountingLastsUntilTheWindowsHoldEverything(t *testing.T) {
	s := newSite(t, testenv.ClickHouse(t))
	s.expect("", counts{})
	s.ingest("fresh", 1, 5, "sent", 0, 0)
	s.ingest("export", 1, 200, "delivered", 0, 30*time.Hour)
	if text := s.expect("", counts{caveat.StillCounting: 205}); strings.Contains(text, "There are none") {
		t.Errorf("before any is counted:\n%s", text)
	}
	s.settle()

	// Steady traffic is always a moment ahead of the windows, and brings repeats, late reads and a few stragglers.
	s.must(aggregatedb.New(s.db).SaveHeartbeat(t.Context(), aggregatedb.Heartbeat{WebhooksLag: new(int64(900)), SendsLag: new(int64(0)), LagSeconds: new(float32(2))}))
	s.ingest("fresh", 6, 50, "sent", 0, 0)
	s.ingest("export", 1, 201, "delivered", 0, 30*time.Hour)
	s.ingest("export", 1, 100, "read", 0, 20*time.Hour)
	s.expect("", counts{})

	s.ingest("import", 1, 50, "failed", 131049, 10*time.Hour)
	s.expect("", counts{caveat.StillCounting: 51})
	s.settle()
	s.expect("", counts{})

	time.Sleep(time.Second) // heartbeats are dated to the second
	s.must(aggregatedb.New(s.db).SaveHeartbeat(t.Context(), aggregatedb.Heartbeat{WebhooksLag: new(int64(900)), SendsLag: new(int64(1)), LagSeconds: new(float32(60))}))
	s.expect("", counts{caveat.StillCounting: 901})
}

func TestACampaignPastTheLimitOfLabelsIsNotSaidToBeEmpty(t *testing.T) {
	s := newSite(t, testenv.ClickHouse(t))
	age := time.Since(time.Now().Truncate(24 * time.Hour).Add(-time.Hour))
	s.ingest("large", 1, 5, "sent", 0, age)
	s.ingest("small", 1, 3, "failed", 131049, age)
	s.must(aggregate.Settle(t.Context(), aggregatedb.New(s.db).WithLabels(aggregatedb.Labels{Limit: 1})))
	if text := s.expect("small", counts{caveat.TooManyLabels: 3}); !strings.HasPrefix(text, "Read this first") {
		t.Errorf("it says:\n%s", text)
	}
	var failures int
	s.must(reportdb.New(s.db).Failures(t.Context(), aggregate.Span{From: time.Now().Add(-48 * time.Hour), To: time.Now()}, "small",
		func(reportdb.Failure) error { failures++; return nil }))
	if failures != 3 {
		t.Errorf("%d failures are listed", failures)
	}
}
