package e2e

import (
	"net"
	"strings"
	"testing"
)

// closedAddress is a loopback port that was this test's a moment ago.
func closedAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func TestEachMistakeGetsOneLineThatSaysWhatToDo(t *testing.T) {
	t.Parallel()
	nowhere := closedAddress(t)
	away := []string{"CAPWATCH_KAFKA_BROKERS=" + nowhere, "CAPWATCH_CLICKHOUSE_DSN=clickhouse://app:s3cret@" + nowhere + "/db"}
	for name, c := range map[string]struct {
		env    []string
		call   string
		status int
		says   string
	}{
		"missing file":           {nil, "capwatch replay absent.jsonl", 1, "absent.jsonl"},
		"missing catalogue":      {nil, "capwatch replay - --templates absent.csv", 1, "absent.csv"},
		"no file":                {nil, "capwatch replay", 2, "name a file"},
		"unknown format":         {nil, "capwatch report --format xml", 2, "--format"},
		"unreadable time":        {nil, "capwatch report --from 03/04/2026", 2, "2026-12-01"},
		"backwards period":       {nil, "capwatch report --from 1d --to 2d", 2, "--from"},
		"no database":            {nil, "capwatch report", 1, "CAPWATCH_CLICKHOUSE_DSN"},
		"no brokers":             {away[1:], "ingest", 1, "CAPWATCH_KAFKA_BROKERS"},
		"wrong duration":         {append([]string{"CAPWATCH_RETENTION_FACTS=90"}, away...), "aggregate", 1, "CAPWATCH_RETENTION_FACTS"},
		"wrong sensitivity":      {[]string{"CAPWATCH_SENSITIVITY=11"}, "capwatch replay -", 1, "CAPWATCH_SENSITIVITY"},
		"database away":          {away, "capwatch report", 1, "CAPWATCH_CLICKHOUSE_DSN"},
		"broker away, import":    {away, "capwatch import -", 1, "CAPWATCH_KAFKA_BROKERS"},
		"broker away, ingest":    {away, "ingest", 1, "CAPWATCH_KAFKA_BROKERS"},
		"broker away, aggregate": {away, "aggregate", 1, "CAPWATCH_KAFKA_BROKERS"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(c.call)
			r := finish(t, command(t, c.env, words[0], words[1:]...), nil)
			if r.status != c.status || r.stdout != "" || strings.Count(r.stderr, "\n") != 1 || !strings.Contains(r.stderr, c.says) || strings.Contains(r.stderr, "s3cret") {
				t.Errorf("want status %d and one line with %q; got %+v", c.status, c.says, r)
			}
			t.Log(r.stderr)
		})
	}
}
