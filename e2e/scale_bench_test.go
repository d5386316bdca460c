package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"capwatch/internal/dev/peoplebench"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/feature/sim"
)

var shopScale = flag.Int("scale", 5, "the simulated week's scale for BenchmarkDisk, and the smaller of BenchmarkReplay's two")

// simulateWeek returns the arguments that name a simulated week's files, and its true counts.
func simulateWeek(b *testing.B, scale int) (input []string, catalogue string, truth sim.Tally) {
	dir := b.TempDir()
	runToEnd(b, nil, "simulate", "--out", dir, "--scale", fmt.Sprint(scale))
	text, err := os.ReadFile(filepath.Join(dir, sim.TruthFile))
	if err == nil {
		err = json.Unmarshal(text, &truth)
	}
	if err != nil {
		b.Fatal(err)
	}
	return []string{filepath.Join(dir, sim.WebhooksFile), "--sends", filepath.Join(dir, sim.SendsFile)}, filepath.Join(dir, sim.TemplatesFile), truth
}

// runToEnd is capwatch with no limit of time.
func runToEnd(b *testing.B, env []string, args ...string) result {
	var stderr bytes.Buffer
	cmd := command(b, env, "capwatch", args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		b.Fatalf("capwatch %v: %v\n%s", args, err, &stderr)
	}
	return result{stdout: string(stdout)}
}

// BenchmarkReplay replays a week, and then one with ten times the traffic.
// CPU and memory are of all processes. Run it with -benchtime 1x.
func BenchmarkReplay(b *testing.B) {
	var first testenv.Usage
	for _, times := range []int{1, 10} {
		b.Run(fmt.Sprintf("%dx", times), func(b *testing.B) {
			input, catalogue, truth := simulateWeek(b, times**shopScale)
			var replayed result
			used := testenv.Measure(b, func() {
				replayed = runToEnd(b, nil, slices.Concat([]string{"replay", "--format", "json", "--templates", catalogue}, input)...)
			})
			if diff := differences(truth, replayed.report(b)); diff != "" {
				b.Fatalf("counts (-true +reported):\n%s", diff)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(truth.Totals.Attempted), "messages")
			b.ReportMetric(used.Wall.Seconds(), "s")
			b.ReportMetric(used.CPU.Seconds(), "cpu-s")
			b.ReportMetric(float64(used.PeakBytes)/1e6, "peak-MB")
			if times == 1 {
				first = used
			} else if first.Wall > 0 {
				b.ReportMetric(used.Wall.Seconds()/first.Wall.Seconds(), "times-the-time")
				b.ReportMetric(used.CPU.Seconds()/first.CPU.Seconds(), "times-the-cpu")
			}
		})
	}
}

// BenchmarkDisk imports a week into `capwatch serve`, and gives each table's bytes
// a message. Replaced windows are merged away first; other parts stay as they are.
func BenchmarkDisk(b *testing.B) {
	input, _, truth := simulateWeek(b, *shopScale)
	_, env := serve(b, b.TempDir())
	runToEnd(b, env, append([]string{"import"}, input...)...)
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	const setting = "CAPWATCH_CLICKHOUSE_DSN="
	options, err := clickhouse.ParseDSN(env[slices.IndexFunc(env, func(s string) bool { return strings.HasPrefix(s, setting) })][len(setting):])
	must(err)
	db := clickhouse.OpenDB(options)
	defer db.Close()
	eventually(b, "every message is counted", func() bool {
		var attempted, read int64
		must(db.QueryRow("SELECT sum(attempted), sum(read) FROM counts_hourly").Scan(&attempted, &read))
		return attempted == truth.Totals.Attempted && read == truth.Totals.Read
	})
	for _, table := range []string{"windows", "windows_hourly"} {
		_, err := db.Exec("OPTIMIZE TABLE " + table + " FINAL")
		must(err)
	}
	var tables map[string]uint64
	must(db.QueryRow("SELECT sumMap(map(table, bytes_on_disk)) FROM system.parts WHERE active AND database = currentDatabase()").Scan(&tables))
	var all float64
	for table, size := range tables {
		each := float64(size) / float64(truth.Totals.Attempted)
		if all += each; each >= 0.5 {
			b.ReportMetric(each, "B/message-in-"+table)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(truth.Totals.Attempted), "messages")
	b.ReportMetric(all, "B/message")
}

// BenchmarkSecondWorld scores replay on two logs of nine shops over six weeks, from a simulator that is not ours.
func BenchmarkSecondWorld(b *testing.B) {
	var score peoplebench.Score
	for _, world := range []string{"strict", "lenient"} {
		var truth struct{ Incidents []peoplebench.Incident }
		readJSON(b, testenv.Shared(b, "data/six-weeks/"+world+".truth.json"), &truth)
		replayed := capwatch(b, nil, "replay", testenv.Shared(b, "data/six-weeks/"+world+".jsonl.gz"), "--format", "json")
		score.Add(truth.Incidents, replayed.report(b).Alerts, 9*6)
	}
	b.Log("\n", score.String())
}
