package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
)

func TestAlertsTestTriesEveryRouteAndFailsIfOneDoes(t *testing.T) {
	bodies := make(chan string, 20)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
		if r.URL.Path == "/s3cret/gone" {
			http.Error(w, "no such hook: "+r.URL.Path, http.StatusNotFound)
		}
	}))
	defer server.Close()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "whatsapp.alerts"))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	run := func() (string, error) {
		var out strings.Builder
		err := alertsTestCommand{Severity: "critical"}.Run(t.Context(), console{Stdout: &out, Stderr: &out})
		return out.String(), err
	}
	t.Setenv("CAPWATCH_KAFKA_BROKERS", "")
	if _, err := run(); err == nil {
		t.Error("with no route, a trial must not pass")
	}

	t.Setenv("CAPWATCH_KAFKA_BROKERS", cluster.ListenAddrs()[0])
	for _, route := range []string{"ALERT_WEBHOOK", "ALERT_GOOGLE_CHAT", "ALERT_TEAMS", "ALERT_DISCORD", "ALERTMANAGER"} {
		t.Setenv("CAPWATCH_"+route+"_URL", server.URL+"/s3cret")
	}
	if out, err := run(); err != nil || strings.Count(out, "200 OK") != 5 || !strings.Contains(out, "ok      kafka") {
		t.Fatalf("%v\n%s", err, out)
	}
	for range 5 {
		if body := <-bodies; !strings.Contains(body, "TRIAL, not an incident") {
			t.Errorf("not marked as a trial: %s", body)
		}
	}

	t.Setenv("CAPWATCH_ALERT_TEAMS_URL", server.URL+"/s3cret/gone")
	out, err := run()
	const want = "FAILED  teams: the receiver answered 404 Not Found; check CAPWATCH_ALERT_TEAMS_URL"
	if err == nil || !strings.Contains(out, want) || strings.Count(out, "200 OK") != 4 || strings.Contains(out, "s3cret") {
		t.Errorf("%v\n%s", err, out)
	}
}
