package ingestbench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"capwatch/internal/adapter/embedded"
	"capwatch/internal/base/settings"
	"capwatch/internal/dev/testenv"
)

var (
	historySizes = flag.String("messages", "300000", "the sizes of history for BenchmarkPipeline, joined by commas")
	burstRate    = flag.Int("rate", 2000, "the messages a second of BenchmarkPipeline's burst")
	burstLength  = flag.Duration("burst", 10*time.Minute, "how long that burst lasts")
	keptFolder   = flag.String("keep", "", "a folder in which BenchmarkPipeline keeps its made-up facts for the next run")
)

// BenchmarkPipeline imports 30 days. It then takes one more hour from Kafka to settled windows, as does
// the peer, and goes on to a few late reads, a restart and a burst. CPU and memory are those of
// ClickHouse, the broker, ingest and the aggregator together. Run it with -benchtime 1x.
func BenchmarkPipeline(b *testing.B) {
	server := startServer(b)
	for _, messages := range sizes(b) {
		b.Run(strconv.Itoa(messages), func(b *testing.B) {
			s := newSite(b, server, "ours", messages, 1)
			s.restart()
			b.Run("import", func(b *testing.B) { s.measure(b, s.settle) })

			hour := s.nextHour()
			defer hour.close()
			program := testenv.Build(b, "capwatch/cmd/ingest")
			var ours time.Duration
			b.Run("hour/ingest", func(b *testing.B) { ours += s.measure(b, func() { s.ingest(program, hour) }) })
			s.now = burstStart
			b.Run("hour/settle", func(b *testing.B) {
				ours += s.measure(b, s.settle)
				b.ReportMetric(float64(ours.Microseconds())/(float64(messages)/historyHours), "pipeline-µs/message")
			})
			s.expectAllCounted()

			b.Run("late-reads", s.lateReads)
			b.Run("restart", func(b *testing.B) { s.measure(b, func() { s.restart(); s.settle() }) })
			b.Run("burst/live", s.ticks)
			b.Run("burst/settle", func(b *testing.B) { s.measure(b, s.settle) })
			s.expectAllCounted()

			// It comes last, since the server keeps much of the memory that it takes.
			b.Run("peer", func(b *testing.B) {
				peer := newSite(b, server, "peer", messages, 1)
				b.ReportMetric(peer.measure(b, func() { peer.refresh(hour) }).Seconds()/ours.Seconds(), "over-ours")
				if got, want := peer.number("SELECT sum(messages) FROM peer_rates"), peer.distinct("1, 2, 4, 8, 16"); got != want {
					b.Fatalf("the peer counted %d of %d messages", got, want)
				}
				peer.exec("DROP DATABASE peer SYNC")
			})
		})
	}
}

func startServer(b *testing.B) *embedded.ClickHouse {
	config := testenv.Must(settings.Load[embedded.Config]())(b)
	server := testenv.Must(embedded.StartClickHouse(b.Context(), embedded.Options{Config: config, Dir: *keptFolder, UsersXML: []byte(peerProfile)}))(b)
	b.Cleanup(func() { _ = server.Close() })
	return server
}

func sizes(b *testing.B) (messages []int) {
	for size := range strings.SplitSeq(*historySizes, ",") {
		messages = append(messages, testenv.Must(strconv.Atoi(size))(b))
	}
	return messages
}

// nextHour puts the statuses of the hour after the history on a topic. Some are late reads.
func (s *site) nextHour() *topic {
	query := fmt.Sprintf("SELECT %s FROM %s WHERE time >= %d AND time < %d AND kind != 1 ORDER BY time", asWebhook, s.source, historyEnd.Unix(), burstStart.Unix())
	hour, err := newTopic(s.b.Context(), func(yield func([]byte, int) bool) {
		for _, body := range s.column(query) {
			if !yield([]byte(body), 1) {
				return
			}
		}
	})
	s.must(err)
	return hour
}

func (s *site) ingest(program string, hour *topic) {
	r := &run{bench: &bench{topic: hour, progress: os.Stderr}, group: hour.newGroup(), dsn: s.dsn}
	consumer, err := r.spawn(s.b.Context(), program)
	s.must(err)
	s.awaitCommit(r)
	s.must(consumer.Process.Signal(syscall.SIGTERM))
	s.must(consumer.Wait())
}

// refresh is the peer's work of one hour.
func (s *site) refresh(hour *topic) {
	r := &run{bench: &bench{topic: hour, Options: Options{PeerSettings: BestPeerSettings}}, group: hour.newGroup(), conn: s.sql}
	_, err := startPeer(fullView)(s.b.Context(), r)
	s.must(err)
	s.awaitCommit(r)
	s.exec(hourlyView)
	s.exec("SYSTEM WAIT VIEW peer_rates")
}

// hourlyView does the least that gives a rate: no ranked labels, groups, retries or categories.
const hourlyView = `CREATE MATERIALIZED VIEW peer_rates REFRESH EVERY 1 HOUR ENGINE = MergeTree ORDER BY hour AS
SELECT toStartOfHour(began) AS hour, its_template, its_campaign, its_segment, its_code, count() AS messages,
	countIf(bitAnd(kinds, 12) != 0) AS delivered, countIf(bitAnd(kinds, 8) != 0) AS read, countIf(bitAnd(kinds, 28) = 16) AS failed
FROM (SELECT min(time) AS began, groupBitOr(kind) AS kinds, max(code) AS its_code,
	max(template) AS its_template, max(campaign) AS its_campaign, max(segment) AS its_segment FROM facts GROUP BY key)
GROUP BY hour, its_template, its_campaign, its_segment, its_code
SETTINGS max_bytes_before_external_group_by = 8000000000`

func (s *site) awaitCommit(r *run) {
	for deadline := time.Now().Add(runTimeout); r.topic.committed(r.group) < r.topic.records; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.b.Fatal("the hour was not consumed")
		}
	}
	s.awaitMerges()
}

// lateReads come for messages all over the history, just after a full pass: at the worst moment.
func (s *site) lateReads(b *testing.B) {
	const reads = "SELECT sum(read) FROM counts_hourly"
	before := s.number(reads)
	s.store(fmt.Sprintf(`(SELECT * REPLACE (toDateTime(%d, 'UTC') AS time, 8 AS kind, 'read' AS status) FROM (
		SELECT * FROM %s WHERE kind = 4 AND key %% 100 = 0 AND time < %d ORDER BY key LIMIT 3000))`, s.now.Unix(), s.source, historyEnd.Unix()))
	s.measure(b, func() {
		waited := -s.rested
		for s.tick(); !s.sweep() || s.number(reads) == before; s.rested += time.Second {
			if s.rested+waited > 2*time.Hour {
				b.Fatal("the reads did not show")
			}
		}
		b.ReportMetric((s.rested + waited).Seconds(), "shown-after-s")
		s.awaitMerges()
	})
}

// ticks measures each tick of the burst's last minute, with new facts stored before it, and the quick passes between them.
func (s *site) ticks(b *testing.B) {
	s.receive(burstStart.Add(*burstLength - time.Minute))
	s.settle()
	var took, cpu []time.Duration
	var sweeps time.Duration
	var peak int
	for s.now.Before(burstStart.Add(*burstLength)) {
		s.receive(s.now.Add(3 * time.Second))
		used := testenv.Measure(b, s.tick)
		took, cpu, peak = append(took, used.Wall), append(cpu, used.CPU), max(peak, used.PeakBytes)
		rested := s.rested
		used = testenv.Measure(b, func() { s.sweep() })
		sweeps, peak, s.rested = sweeps+used.CPU, max(peak, used.PeakBytes), rested
	}
	slices.Sort(took)
	slices.Sort(cpu)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took[len(took)/2].Seconds(), "median-s")
	b.ReportMetric(took[len(took)-1].Seconds(), "slowest-s")
	b.ReportMetric(cpu[len(cpu)/2].Seconds(), "median-cpu-s")
	b.ReportMetric(sweeps.Seconds(), "sweeps-cpu-s")
	b.ReportMetric(float64(peak)/1e6, "peak-MB")

	// Some messages of a window that has just closed are still on their way.
	window := fmt.Sprint("SELECT sum(attempted) FROM counts_10s WHERE time = ", s.now.Add(-20*time.Second).Unix())
	if got, sent := s.number(window), uint64(10**burstRate); got < sent*9/10 || got > sent*102/100+10 {
		b.Fatalf("the tick counted %d of a window's %d messages", got, sent)
	}
}
