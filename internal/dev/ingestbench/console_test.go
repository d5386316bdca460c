package ingestbench

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/app/api"
	"capwatch/internal/app/process"
	"capwatch/internal/base/settings"
	"capwatch/internal/dev/testenv"
	"capwatch/pipeline"
)

// BenchmarkConsole asks for each page over BenchmarkPipeline's history. Run it with -benchtime 1x.
func BenchmarkConsole(b *testing.B) {
	server, log := startServer(b), slog.New(slog.DiscardHandler)
	for _, messages := range sizes(b) {
		s := newSite(b, server, "console", messages, 1)
		s.restart()
		b.Run(fmt.Sprint(messages, "/import"), func(b *testing.B) { s.measure(b, s.settle) })
		config := settings.Defaults[api.ServiceConfig]()
		listener := testenv.Must(api.Listen(b.Context(), api.Config{Addr: "127.0.0.1:0"}, false, log))(b)
		go func() { _ = api.Run(b.Context(), config, s.db, listener, new(process.Readiness), log) }()

		const ofLargest = " FROM counts_hourly WHERE campaign != '(unknown)' AND time > %d - 86400 GROUP BY account, campaign ORDER BY sum(attempted) DESC LIMIT 1"
		largest := func(column string) string {
			return s.column(fmt.Sprintf("SELECT toString("+column+")"+ofLargest, historyEnd.Unix()))[0]
		}
		since := testenv.Must(time.Parse(time.DateTime, largest("min(time)")))(b)
		alert := pipeline.Alert{ID: "a", Rule: pipeline.RuleCappedRateSpike, State: pipeline.StateFiring, Account: largest("account"),
			Scope: pipeline.ScopeCampaign, Name: largest("campaign"), Since: since, FiredAt: since, LastBadAt: since.Add(time.Hour)}
		s.must(aggregatedb.New(s.db).SaveAlerts(b.Context(), []pipeline.Alert{alert}))
		message := s.column(fmt.Sprintf("SELECT id FROM facts WHERE time > %d - 86400 LIMIT 1", historyEnd.Unix()))[0]

		for _, page := range [][3]string{
			{"now", "/"}, {"alert", "/alerts/a"}, {"look_up", "/lookup", url.Values{"subject": {message}}.Encode()},
			{"campaign", "/campaign?name=" + url.QueryEscape(alert.Name)}, {"week", "/week"},
		} {
			b.Run(fmt.Sprint(messages, "/", page[0]), func(b *testing.B) { measurePage(b, api.Address(listener)+page[1], page[2]) })
		}
	}
}

// measurePage reloads a page that shows its progress until it is whole. One that is quick, it asks for five times.
func measurePage(b *testing.B, address, form string) {
	var answers []float64
	var counted, whole time.Duration
	for began := time.Now(); whole == 0 || len(answers) < 5; {
		method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[form == ""]
		request := testenv.Must(http.NewRequestWithContext(b.Context(), method, address, strings.NewReader(form)))(b)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		asked := time.Now()
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			b.Fatal(err)
		}
		text := testenv.Must(io.ReadAll(response.Body))(b)
		answers = append(answers, time.Since(asked).Seconds())
		_ = response.Body.Close()
		if counted == 0 && (response.StatusCode == http.StatusOK || strings.Contains(string(text), "of all categories")) {
			counted = time.Since(began)
		}
		switch {
		case response.StatusCode == http.StatusAccepted:
			time.Sleep(time.Second)
		case response.StatusCode != http.StatusOK:
			b.Fatalf("%s\n%s", response.Status, text)
		case whole == 0:
			whole = time.Since(began)
		}
	}
	slices.Sort(answers)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(answers[len(answers)/2], "median-answer-s")
	b.ReportMetric(counted.Seconds(), "until-counts-s")
	b.ReportMetric(whole.Seconds(), "until-whole-s")
}
