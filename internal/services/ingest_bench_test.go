package services_test

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"capwatch/internal/sim"
	"capwatch/internal/testenv"
)

const serverCPU = "SELECT sum(value) FROM system.events WHERE event IN ('UserTimeMicroseconds', 'SystemTimeMicroseconds')"

// BenchmarkIngest times the built ingest from its start until it has committed a
// backlog of over a million statuses, one to a record. The broker and ClickHouse
// share the machine, and inserts are synced.
//
//	go test ./internal/services -run '^$' -bench Ingest -benchtime 3x
func BenchmarkIngest(b *testing.B) {
	binary, topics := testenv.Build(b, "./cmd/ingest"), testenv.Kafka(b)
	statuses := produce(b, topics, sim.Scenario{Seed: 1, End: time.Now(), Mess: sim.Mess{SlowPhones: 0.02}, People: 200_000, Streams: []sim.Stream{
		campaign("winter_sale", sim.CallbackJSON, 40, 8000), campaign("back_in_stock", sim.CallbackPairs, 40, 8000),
	}})
	for _, protocol := range []struct {
		name     string
		database func(testing.TB) string
	}{{"native", testenv.ClickHouse}, {"http", testenv.ClickHouseHTTP}} {
		b.Run(protocol.name, func(b *testing.B) {
			var cpu time.Duration
			var serverMicroseconds int
			var peakMB float64
			for b.Loop() {
				b.StopTimer()
				topics.Group = fmt.Sprint("bench_", time.Now().UnixNano())
				dsn := protocol.database(b)
				openStore(b, dsn)
				serverMicroseconds -= count(b, dsn, serverCPU)
				ingest := exec.CommandContext(b.Context(), binary)
				ingest.Env = append(append(os.Environ(), testenv.KafkaEnv(topics)...), "CAPWATCH_CLICKHOUSE_DSN="+dsn, "CAPWATCH_LOG_LEVEL=warn")
				ingest.Stderr = os.Stderr

				b.StartTimer()
				if err := ingest.Start(); err != nil {
					b.Fatal(err)
				}
				awaitDrained(b, topics)
				b.StopTimer()

				serverMicroseconds += count(b, dsn, serverCPU)
				peakMB = max(peakMB, peakMemoryMB(ingest.Process.Pid))
				_ = ingest.Process.Signal(syscall.SIGTERM)
				if err := ingest.Wait(); err != nil {
					b.Fatal(err)
				}
				cpu += ingest.ProcessState.UserTime() + ingest.ProcessState.SystemTime()
				if stored := count(b, dsn, "SELECT count() FROM facts"); stored != statuses {
					b.Fatalf("stored %d of %d statuses", stored, statuses)
				}
				b.StartTimer()
			}
			total := float64(statuses * b.N)
			b.ReportMetric(total/b.Elapsed().Seconds(), "statuses/s")
			b.ReportMetric(float64(cpu.Microseconds())/total, "ingest-cpu-µs/status")
			b.ReportMetric(float64(serverMicroseconds)/total, "clickhouse-cpu-µs/status")
			if runtime.GOOS == "linux" {
				b.ReportMetric(peakMB, "ingest-peak-MB")
			}
		})
	}
}

// peakMemoryMB reads /proc, because a child's rusage starts from its parent's peak.
func peakMemoryMB(pid int) (mb float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(rest, &mb)
	return mb / 1024
}
