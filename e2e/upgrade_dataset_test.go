package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"capwatch/internal/feature/sim"
)

// A data set is a stopped serve's folder, some input, and the answers that it gave.
// Its traffic is already older than every default retention, and is asked about
// by date, so nothing in it depends on the day that the test runs.
const (
	setArchive  = "data.tar.gz"
	setAudience = "audience.csv"
	setRepeats  = "repeats.jsonl"
	setEnd      = "2024-03-06T12:00:00Z"
)

const (
	erasedPhone = "919812340000"
	stopBody    = `{"object":"whatsapp_business_account","entry":[{"id":"7700","changes":[{"field":"user_preferences","value":{` +
		`"metadata":{"phone_number_id":"8800"},"user_preferences":[{"wa_id":"` + erasedPhone + `","category":"marketing_messages","value":"stop","timestamp":1709640000}]}}]}]}`
)

// longRetention leaves the tables their TTLs, as in production, but none bites before 2048.
func longRetention() []string {
	return []string{
		"CAPWATCH_RETENTION_FACTS=9000d", "CAPWATCH_RETENTION_WINDOWS=9000d", "CAPWATCH_RETENTION_HOURLY=10000d",
		"CAPWATCH_API_ADDR=127.0.0.1:0",
	}
}

// answers asks the questions whose answers a data set keeps, by file name.
func answers(t *testing.T, env []string, set string) map[string]string {
	t.Helper()
	// The report reads stored windows, so the fold of the facts is asked apart.
	folded, _ := json.Marshal(column(t, env, `SELECT concatWithSeparator('|', campaign, template, category,
		sum(attempted), sum(delivered), sum(read), sum(failed), sum(capped)) AS line
		FROM messages WHERE time <= parseDateTimeBestEffort('`+setEnd+`') GROUP BY campaign, template, category ORDER BY line`))
	return map[string]string{
		"report.json":    capwatch(t, env, "report", "--from", "2024-03-01T00:00:00Z", "--to", "2024-03-07T00:00:00Z", "--format", "json").stdout,
		"minutes.json":   capwatch(t, env, "report", "--from", "2024-03-06T11:15:10Z", "--to", "2024-03-06T11:20:30Z", "--format", "json").stdout,
		"preflight.json": capwatch(t, env, "preflight", filepath.Join(set, setAudience), "--at", setEnd, "--format", "json").stdout,
		"messages.json":  string(folded) + "\n",
	}
}

// makeDataSet touches set only once the new one has proved true to the simulator.
func makeDataSet(t *testing.T, set string) {
	input, data, made := t.TempDir(), t.TempDir(), t.TempDir()
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(made, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	capwatch(t, nil, "simulate", "--out", input, "--days", "3", "--scale", "0.1", "--end", setEnd)
	var truth sim.Tally
	readJSON(t, filepath.Join(input, sim.TruthFile), &truth)
	webhooks := filepath.Join(input, sim.WebhooksFile)

	server, env := serve(t, data, append(longRetention(), "CAPWATCH_TEMPLATES_FILE="+filepath.Join(input, "templates.csv"))...)
	capwatch(t, env, "import", webhooks, "--sends", filepath.Join(input, sim.SendsFile))
	eventually(t, "the counts are true and the incident is over", func() bool {
		got := capwatch(t, env, "report", "--from", "2024-03-01", "--to", "2024-03-07", "--format", "json").report(t)
		return differences(truth, got) == "" && len(pages(got.Alerts)) == 1 && pages(got.Alerts)[0].ResolvedAt != nil
	})

	// An erased opt-out is only a hash, which no later release could make again.
	stop := strings.NewReader(stopBody)
	if r := finish(t, command(t, env, "capwatch", "import", "-"), stop); r.status != 0 {
		t.Fatal(r.stderr)
	}
	eventually(t, "the opt-out is stored", func() bool {
		return len(column(t, env, "SELECT 1 FROM person_preferences WHERE person = "+erasedPhone)) > 0
	})
	capwatch(t, env, "erase", "+"+erasedPhone)

	audience := []string{"+" + erasedPhone}
	for _, people := range []string{"capped AND country = 'IN' AND campaign = '" + sim.BadCampaign + "'", "error_code = 131050", "error_code = 131026", "country = 'US'", "read AND country = 'IN'"} {
		audience = append(audience, column(t, env, "SELECT DISTINCT concat('+', phone) AS p FROM messages WHERE phone != '' AND "+people+" ORDER BY p LIMIT 2")...)
	}
	write(setAudience, "phone\n"+strings.Join(audience, "\n")+"\n")
	write(setRepeats, shell(t, "sh", "-c", `gzip -dc "$0" | grep '"statuses"' | tail -n 20`, webhooks))
	given := answers(t, env, made)
	for name, answer := range given {
		write(name, answer)
	}
	for _, verdict := range []string{`"send"`, `"wait"`, `"never"`} {
		if !strings.Contains(strings.ReplaceAll(given["preflight.json"], " ", ""), `"verdict":`+verdict) {
			t.Fatalf("nobody in the audience has the verdict %s", verdict)
		}
	}
	if err := server.signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}

	// The rest is written afresh at each start, and holds a password and the maker's paths.
	shell(t, "tar", "-czf", filepath.Join(made, setArchive), "-C", data, "clickhouse/data", "kafka")
	if err := os.RemoveAll(set); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(set, os.DirFS(made)); err != nil {
		t.Fatal(err)
	}
}

func shell(t *testing.T, program string, args ...string) string {
	t.Helper()
	r := finish(t, exec.Command(program, args...), nil)
	if r.status != 0 {
		t.Fatalf("%s %v: %s", program, args, r.stderr)
	}
	return r.stdout
}
