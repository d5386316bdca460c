package notify

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"

	"capwatch/pipeline"
)

type memoryLog struct {
	mu       sync.Mutex
	down     bool
	lastSent map[logKey]pipeline.Alert
}

func (l *memoryLog) LastSent(_ context.Context, channel string, _ time.Time) (lastSent []pipeline.Alert, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, alert := range l.lastSent {
		if key.channel == channel {
			lastSent = append(lastSent, alert)
		}
	}
	return lastSent, nil
}

func (l *memoryLog) SaveLastSent(_ context.Context, channel string, alert pipeline.Alert) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down {
		return errors.New("down")
	}
	if l.lastSent == nil {
		l.lastSent = map[logKey]pipeline.Alert{}
	}
	l.lastSent[logKey{channel, alert.ID}] = alert
	return nil
}

type receiver struct {
	mu     sync.Mutex
	refuse func(pipeline.Alert) bool
	got    []string
}

func (r *receiver) channel(repeat time.Duration) Channel {
	return Channel{name: "test", repeat: repeat, send: func(_ context.Context, alert pipeline.Alert, _ *pipeline.Alert) (string, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.refuse != nil && r.refuse(alert) {
			return "", errors.New("refused")
		}
		r.got = append(r.got, alert.ID+" "+alert.Severity+" "+alert.State)
		return "", nil
	}}
}

func (r *receiver) acceptAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refuse = nil
}

func (r *receiver) expect(t *testing.T, want ...string) {
	t.Helper()
	time.Sleep(time.Minute)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if diff := cmp.Diff(want, r.got); diff != "" {
		t.Fatalf("deliveries (-want +got):\n%s", diff)
	}
	r.got = nil
}

func start(t *testing.T, deliveryLog DeliveryLog, stored []pipeline.Alert, channels ...Channel) (outbox *Outbox, stop func()) {
	outbox = NewOutbox(channels, deliveryLog, prometheus.NewRegistry(), slog.New(slog.DiscardHandler))
	if err := outbox.Resume(t.Context(), stored, time.Now()); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { outbox.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return outbox, stop
}

func firing(id, severity string) pipeline.Alert {
	return pipeline.Alert{
		ID: id, Rule: pipeline.RuleCappedRateSpike, State: pipeline.StateFiring, Severity: severity,
		Account: "7700", Scope: pipeline.ScopeCampaign, Name: id, FiredAt: time.Now(),
	}
}

func resolved(alert pipeline.Alert) pipeline.Alert {
	alert.State, alert.ResolvedAt = pipeline.StateResolved, new(time.Now())
	return alert
}

func TestOnlyFiringEscalatingAndResolvingAreNews(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r receiver
		outbox, _ := start(t, new(memoryLog), nil, r.channel(0))
		alert := firing("a", pipeline.SeverityWarning)
		outbox.Post(alert)
		r.expect(t, "a warning firing")

		alert.Attempted, alert.Name = 900, "renamed"
		outbox.Post(alert)
		r.expect(t)

		alert.Severity = pipeline.SeverityCritical
		outbox.Post(alert)
		r.expect(t, "a critical firing")

		outbox.Post(resolved(alert))
		r.expect(t, "a critical resolved")

		outbox.Post(alert) // reopened
		r.expect(t)
		outbox.Post(resolved(alert))
		r.expect(t)

		old := resolved(firing("b", pipeline.SeverityCritical))
		old.Historical = true
		outbox.Post(old)
		r.expect(t)
	})
}

func TestAnIncidentInsideAReceiversOutageIsStillSentInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, other := receiver{refuse: func(pipeline.Alert) bool { return true }}, receiver{}
		outbox, _ := start(t, new(memoryLog), nil, r.channel(0), other.channel(0))
		alert := firing("a", pipeline.SeverityCritical)
		outbox.Post(alert)
		other.expect(t, "a critical firing")
		outbox.Post(resolved(alert))
		other.expect(t, "a critical resolved")
		if pending := outbox.Pending(); pending != 1 {
			t.Fatalf("pending %d, want 1", pending)
		}
		r.acceptAll()
		r.expect(t, "a critical firing", "a critical resolved")
		if pending := outbox.Pending(); pending != 0 {
			t.Fatalf("pending %d, want 0", pending)
		}
	})
}

func TestARefusedAlertDoesNotHoldUpOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := receiver{refuse: func(a pipeline.Alert) bool { return a.ID == "a" }}
		outbox, _ := start(t, new(memoryLog), nil, r.channel(0))
		outbox.Post(firing("a", pipeline.SeverityCritical))
		time.Sleep(time.Second)
		outbox.Post(firing("b", pipeline.SeverityCritical))
		r.expect(t, "b critical firing")
	})
}

func TestARestartDeliversWhatWasOwedAndNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		deliveryLog := new(memoryLog)
		r := receiver{refuse: func(a pipeline.Alert) bool { return a.ID == "pending" }}
		outbox, stop := start(t, deliveryLog, nil, r.channel(0))
		stored := []pipeline.Alert{firing("sent", pipeline.SeverityCritical), firing("pending", pipeline.SeverityCritical)}
		outbox.Post(stored[0])
		outbox.Post(stored[1])
		r.expect(t, "sent critical firing")
		stop()

		r.acceptAll()
		outbox, _ = start(t, deliveryLog, stored, r.channel(0))
		r.expect(t, "pending critical firing")
		outbox.Post(resolved(stored[0]))
		r.expect(t, "sent critical resolved")
	})
}

func TestAPageThatARouteMissedIsDeliveredAfterARestartThoughItHasResolved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		deliveryLog := new(memoryLog)
		r := receiver{refuse: func(pipeline.Alert) bool { return true }}
		outbox, stop := start(t, deliveryLog, nil, r.channel(0))
		page := firing("missed", pipeline.SeverityCritical)
		stored := []pipeline.Alert{resolved(page)}
		outbox.Post(page)
		outbox.Post(stored[0])
		r.expect(t)
		stop()

		r.acceptAll()
		_, stop = start(t, deliveryLog, stored, r.channel(0))
		r.expect(t, "missed critical firing", "missed critical resolved")
		stop()
		start(t, deliveryLog, stored, r.channel(0))
		r.expect(t)

		// A route that is set up afterwards missed nothing.
		start(t, new(memoryLog), stored, r.channel(0))
		r.expect(t, "missed critical resolved")
	})
}

func TestAlertsFlowWhileTheDeliveryLogIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		deliveryLog := &memoryLog{down: true}
		var r receiver
		outbox, _ := start(t, deliveryLog, nil, r.channel(0))
		outbox.Post(firing("blind", pipeline.SeverityCritical))
		r.expect(t, "blind critical firing")

		deliveryLog.mu.Lock()
		deliveryLog.down = false
		deliveryLog.mu.Unlock()
		r.expect(t)
		if lastSent, _ := deliveryLog.LastSent(t.Context(), "test", time.Time{}); len(lastSent) != 1 {
			t.Fatalf("the delivery log has %d deliveries after its outage, want 1", len(lastSent))
		}
	})
}

func TestAForgetfulChannelHearsAgainOnlyWhileFiring(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r receiver
		outbox, _ := start(t, new(memoryLog), nil, r.channel(25*time.Second))
		time.Sleep(time.Until(time.Now().Truncate(25 * time.Second).Add(26 * time.Second)))
		alert := firing("a", pipeline.SeverityCritical)
		outbox.Post(alert)
		r.expect(t, "a critical firing", "a critical firing", "a critical firing")
		outbox.Post(resolved(alert))
		r.expect(t, "a critical resolved")
	})
}

func TestAPlatformAlertFiresFirstAndResolvesLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := receiver{refuse: func(pipeline.Alert) bool { return true }}
		outbox, _ := start(t, new(memoryLog), nil, r.channel(0))
		alerts := []pipeline.Alert{firing("a", pipeline.SeverityWarning), member("b", "d"), firing("c", pipeline.SeverityCritical), platformAlert("d")}
		for _, alert := range alerts {
			outbox.Post(alert)
		}
		r.expect(t)
		for _, alert := range alerts {
			outbox.Post(resolved(alert))
		}
		r.expect(t)
		r.acceptAll()
		r.expect(t, "d critical firing", "c critical firing", "b critical firing", "a warning firing",
			"c critical resolved", "b critical resolved", "a warning resolved", "d critical resolved")

		// It has never paged, so its relapse does.
		outbox.Post(firing("b", pipeline.SeverityCritical))
		r.expect(t, "b critical firing")
	})
}
