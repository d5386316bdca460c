package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"capwatch/internal/dev/compat"
	"capwatch/internal/feature/doctor"
	"capwatch/pipeline"
)

// TestReleasedDataSetsUpgrade starts today's serve on the data folder of each
// released schema, and expects the answers that its own release gave.
func TestReleasedDataSetsUpgrade(t *testing.T) {
	t.Parallel()
	record := compat.Open(t)
	newest := filepath.Join(record.Dir, compat.DataSet(t))
	if _, missing := os.Stat(newest); record.Replace || record.Add && missing != nil {
		makeDataSet(t, newest)
	} else if missing != nil {
		t.Errorf("there is no data set for %s; run `make freeze`", compat.DataSet(t))
	}
	sets, _ := filepath.Glob(filepath.Join(record.Dir, "schema-*"))
	for _, set := range sets {
		t.Run(filepath.Base(set), func(t *testing.T) { upgrade(t, set) })
	}
}

func upgrade(t *testing.T, set string) {
	data := t.TempDir()
	shell(t, "tar", "-xzf", filepath.Join(set, setArchive), "-C", data)
	_, env := serve(t, data, longRetention()...)
	if got := column(t, env, "SELECT max(version_id) FROM schema_versions"); got[0] != strconv.Itoa(compat.SchemaVersion(t)) {
		t.Errorf("the database is at version %s", got[0])
	}
	compareAnswers(t, env, set, "after the upgrade")

	// Meta repeats a status for days, so a repeat must join the message that the old release stored.
	// The new message shows that the old broker files take records, and when aggregate has caught up.
	fresh := filepath.Join(t.TempDir(), "fresh.jsonl")
	if err := os.WriteFile(fresh, []byte(cappedBody("wamid.fresh")), 0o600); err != nil {
		t.Fatal(err)
	}
	repeated := "SELECT count() FROM facts WHERE id != 'wamid.fresh'"
	before := column(t, env, repeated)[0]
	capwatch(t, env, "import", filepath.Join(set, setRepeats), fresh)
	eventually(t, "the repeats are stored and the new message is counted", func() bool {
		return column(t, env, repeated)[0] != before && capwatch(t, env, "report", "--from", "1d", "--format", "json").report(t).Totals.Capped == 1
	})
	compareAnswers(t, env, set, "after repeats")
}

func compareAnswers(t *testing.T, env []string, set, when string) {
	t.Helper()
	for name, answer := range answers(t, env, set) {
		var stored, current any
		readJSON(t, filepath.Join(set, name), &stored)
		if err := json.Unmarshal([]byte(answer), &current); err != nil {
			t.Fatalf("%v\n%s", err, answer)
		}
		allowForLaterRules(stored, current)
		if diff := cmp.Diff(stored, onlyKeysOf(stored, current)); diff != "" {
			t.Errorf("%s, %s differs (-released +now):\n%s", when, name, diff)
		}
	}
}

// allowForLaterRules takes out of current what is not stored, but worked out by rules that a later release has bettered.
func allowForLaterRules(stored, current any) {
	old, _ := stored.(map[string]any)
	now, _ := current.(map[string]any)
	if summary, ok := now["summary"].(map[string]any); ok && summary["expected_rate"] != nil {
		summary["expected_rate"] = old["summary"].(map[string]any)["expected_rate"] // a forecast, which must only still be there
	}
	// Repeats have the history judged again, in which a rule that the release lacked may find more.
	rule := func(alert any) any { return alert.(map[string]any)["rule"] }
	if alerts, ok := now["alerts"].([]any); ok && !slices.ContainsFunc(old["alerts"].([]any), func(a any) bool { return rule(a) == pipeline.RuleMetaNotice }) {
		now["alerts"] = slices.DeleteFunc(alerts, func(a any) bool { return rule(a) == pipeline.RuleMetaNotice })
	}
}

// onlyKeysOf drops from current the keys that a later release has added.
func onlyKeysOf(stored, current any) any {
	switch current := current.(type) {
	case map[string]any:
		object, _ := stored.(map[string]any)
		for key, value := range current {
			if old, known := object[key]; known {
				current[key] = onlyKeysOf(old, value)
			} else {
				delete(current, key)
			}
		}
	case []any:
		list, _ := stored.([]any)
		for i := range min(len(list), len(current)) {
			current[i] = onlyKeysOf(list[i], current[i])
		}
	}
	return current
}

// A later release need not read the broker's files, so a clean stop must leave nothing only there.
func TestACleanStopOfServeDrainsTheBroker(t *testing.T) {
	t.Parallel()
	const messages = 12
	data, backlog := t.TempDir(), filepath.Join(t.TempDir(), "backlog.jsonl")
	var bodies strings.Builder
	for i := range messages {
		fmt.Fprintln(&bodies, cappedBody(fmt.Sprint("wamid.", i)))
	}
	if err := os.WriteFile(backlog, []byte(bodies.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	// Ingest holds the records for seconds, and is given no time to store them as it stops.
	server, env := serve(t, data, "CAPWATCH_INGEST_FLUSH_INTERVAL=4s", "CAPWATCH_INGEST_STOP_TIMEOUT=1ns")
	capwatch(t, env, "import", backlog)
	if err := server.signal(syscall.SIGTERM); err != nil || !strings.Contains(server.output(), "The broker is drained") {
		t.Fatalf("the stop was not clean: %v", err)
	}

	if err := os.RemoveAll(filepath.Join(data, "kafka")); err != nil {
		t.Fatal(err)
	}
	_, env = serve(t, data)
	if got := column(t, env, "SELECT uniqExact(id) FROM facts"); got[0] != strconv.Itoa(messages) {
		t.Errorf("%s of %d messages were stored before the stop", got[0], messages)
	}
	// The new broker counts its offsets from zero again.
	importCapped(t, env, "later")
	awaitCapped(t, env, messages+50)
	expectRecords(t, env, doctor.Passed)
}
