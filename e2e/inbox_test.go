package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"capwatch/pipeline"
)

// inbox is an alert webhook.
type inbox struct {
	setting string
	down    atomic.Bool
	refused atomic.Int32

	mu     sync.Mutex
	alerts []pipeline.Alert
	first  map[string]time.Time // when each name was first paged
}

func newInbox(t testing.TB) *inbox {
	in := &inbox{first: map[string]time.Time{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if in.down.Load() {
			in.refused.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		var alert pipeline.Alert
		if err := json.NewDecoder(r.Body).Decode(&alert); err != nil {
			t.Error(err)
		}
		in.mu.Lock()
		defer in.mu.Unlock()
		in.alerts = append(in.alerts, alert)
		if _, seen := in.first[alert.Name]; !seen && alert.Severity == pipeline.SeverityCritical {
			in.first[alert.Name] = time.Now()
		}
	}))
	t.Cleanup(server.Close)
	in.setting = "CAPWATCH_ALERT_WEBHOOK_URL=" + server.URL
	return in
}

func (in *inbox) received() []pipeline.Alert {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.alerts)
}

func (in *inbox) pagedAt(name string) (time.Time, bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	at, paged := in.first[name]
	return at, paged
}
