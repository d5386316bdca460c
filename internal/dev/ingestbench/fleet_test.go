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
				b.Run("report/unsettled", func(b *testing.B) { s.report(b, "client_500", 7) })
				s.settle()
				for _, client := range []string{"client_0", "client_500"} {
					for _, days := range []int{7, 30} {
						b.Run(fmt.Sprintf("report/%s/%dd", client, days), func(b *testing.B) {
							counted, from := s.report(b, client, days)
							const folded = "SELECT count() FROM settled_messages WHERE attempted AND time >= %d AND account IN (SELECT account FROM businesses WHERE business = '%s')"
							if want := s.number(fmt.Sprintf(folded, from.Unix(), client)); counted != int64(want) {
								b.Fatalf("the report has %d of %d messages", counted, want)
							}
						})
					}
				}
			})
		}
	}
}

// report measures one client's report, with its caveats.
func (s *site) report(b *testing.B, client string, days int) (messages int64, from time.Time) {
	db := reportdb.New(s.db).In(testenv.Must(s.accounts.Scope(client, ""))(b))
	span := aggregate.Span{From: s.now.Truncate(time.Minute).AddDate(0, 0, -days), To: s.now.Add(time.Hour)}
	var took []time.Duration
	for range 5 {
		started := time.Now()
		messages = testenv.Must(report.Read(b.Context(), db, span))(b).Totals.Attempted
		took = append(took, time.Since(started))
	}
	slices.Sort(took)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took[len(took)/2].Seconds(), "median-s")
	b.ReportMetric(float64(messages), "messages")
	return messages, span.From
}
