package console

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"capwatch/internal/domain/caveat"
	"capwatch/internal/feature/report"
	"capwatch/pipeline"
)

func TestASlowScorecardShowsItsCountsMeanwhile(t *testing.T) {
	from := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	counted := &report.Report{
		Campaign: "sale", From: from, To: from.AddDate(0, 0, 7), Totals: pipeline.Counts{Attempted: 3000, Failed: 830, Capped: 800},
		Caveats: caveat.List{{Kind: caveat.FailuresWithoutCode, Count: 30, Text: "Some failures have no reason."}},
		By: map[string][]report.Row{
			"segment": {
				{Name: "active", Counts: pipeline.Counts{Attempted: 2000, Failed: 200, Capped: 200}},
				{Name: "<dormant>", Counts: pipeline.Counts{Attempted: 1000, Failed: 630, Capped: 600}, Unread: 30},
			},
			"template": {{Name: "the_only_one", Counts: pipeline.Counts{Attempted: 3000, Failed: 830, Capped: 800}}},
		},
	}
	c, noted := New(Config{}, nil), make(chan struct{})
	ask := func() *httptest.ResponseRecorder {
		answer := httptest.NewRecorder()
		v := &visit{w: answer, r: httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/campaign", nil), ctx: t.Context(), console: c}
		err := await(v, "sale", taskOptions{key: "card"}, func(_ context.Context, work *task) (int, error) {
			work.progress.Store(&progress{known: newFirstCounts(counted)})
			close(noted)
			<-t.Context().Done()
			return 0, nil
		}, func(int, error) error { return errors.New("the work is not over") })
		if err != nil {
			t.Fatal(err)
		}
		return answer
	}
	ask()
	<-noted
	answer := ask()
	rest := answer.Body.String()
	if answer.Code != http.StatusAccepted || strings.Contains(rest, "the_only_one") {
		t.Errorf("%d:\n%s", answer.Code, rest)
	}
	for _, want := range []string{
		"Some failures have no reason.", "3,000 messages", "at least 26.6%", "failures.csv?from=2026-03-02&amp;name=sale&amp;to=2026-03-08",
		"&lt;dormant&gt;", "at least 60%", "active", "10.0%",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", want, answer.Body)
		}
	}
}
