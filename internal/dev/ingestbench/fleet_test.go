package ingestbench

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/feature/report"
	"capwatch/pipeline/aggregate"
)

// BenchmarkFleet spreads BenchmarkPipeline's traffic over 2,000 accounts in 1,000 businesses, and
// then gives it all to one account. Run it with -benchtime 1x.
func BenchmarkFleet(b *testing.B) {
	server := startServer(b)
	for _, messages := range sizes(b) {
		for _, accounts := range []int{2000, 1} {
			b.Run(fmt.Sprintf("%d/accounts=%d", messages, accounts), func(b *testing.B) {
				s := newSite(b, server, "fleet_"+strconv.Itoa(accounts), messages, accounts)
				s.restart()
				b.Run("import", func(b *testing.B) { s.measure(b, s.settle) })
				s.expectAllCounted()
				s.now = burstStart
				b.Run("burst/live", s.ticks)
				if accounts == 1 {
					return
				}
				s.settle()
				for _, client := range []string{"client_0", "client_500"} {
					for _, days := range []int{7, 30} {
						b.Run(fmt.Sprintf("report/%s/%dd", client, days), func(b *testing.B) { s.report(b, client, days) })
					}
				}
			})
		}
	}
}

// report measures one client's report, with its caveats, and checks it against the folded messages.
func (s *site) report(b *testing.B, client string, days int) {
	db := reportdb.New(s.db).In(testenv.Must(s.accounts.Scope(client, ""))(b))
	span := aggregate.Span{From: s.now.Truncate(time.Minute).AddDate(0, 0, -days), To: s.now.Add(time.Hour)}
	want := s.number(fmt.Sprintf("SELECT count() FROM settled_messages WHERE attempted AND time >= %d AND %s", span.From.Unix(), db.InScope("account")))
	var took []time.Duration
	for range 5 {
		started := time.Now()
		r := testenv.Must(report.Read(b.Context(), db, span))(b)
		took = append(took, time.Since(started))
		if r.Totals.Attempted != int64(want) {
			b.Fatalf("the report has %d of %d messages", r.Totals.Attempted, want)
		}
	}
	slices.Sort(took)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took[len(took)/2].Seconds(), "median-s")
	b.ReportMetric(float64(want), "messages")
}
