package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"capwatch/pipeline"
)

// limitedRoute takes some posts in each period, and answers 429 to the rest.
type limitedRoute struct {
	posts  int
	period time.Duration
	// retryAfter gives the header from what is left of the period. nil sends none.
	retryAfter func(left time.Duration) time.Duration

	mu             sync.Mutex
	start, asked   time.Time
	taken          int
	accepted       []string
	lastAt         time.Time
	refused, early int
}

func (r *limitedRoute) channel() Channel {
	return Channel{name: "limited", send: func(_ context.Context, alert pipeline.Alert, _ *pipeline.Alert) (string, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		now := time.Now()
		if now.Before(r.asked) {
			r.early++
		}
		if now.Sub(r.start) >= r.period {
			r.start, r.taken = now, 0
		}
		if r.taken < r.posts {
			r.taken++
			r.accepted, r.lastAt = append(r.accepted, alert.ID), now
			return "", nil
		}
		r.refused++
		busy := &busyError{status: http.StatusTooManyRequests}
		if r.retryAfter != nil {
			busy.wait = r.retryAfter(r.period - now.Sub(r.start))
		}
		r.asked = now.Add(busy.wait)
		return "", busy
	}}
}

func TestARouteGetsAboutWhatItCanBear(t *testing.T) {
	const alerts = 200
	whatIsLeft := func(left time.Duration) time.Duration { return left }
	always := func(wait time.Duration) func(time.Duration) time.Duration {
		return func(time.Duration) time.Duration { return wait }
	}
	for name, r := range map[string]*limitedRoute{
		"one a second":                 {posts: 1, period: time.Second, retryAfter: always(time.Second)},
		"one a second, with no header": {posts: 1, period: time.Second},
		"one a second, with a penalty": {posts: 1, period: time.Second, retryAfter: always(30 * time.Second)},
		"sixty a minute":               {posts: 60, period: time.Minute, retryAfter: whatIsLeft},
		"five in two seconds":          {posts: 5, period: 2 * time.Second, retryAfter: whatIsLeft},
		"one in five seconds":          {posts: 1, period: 5 * time.Second, retryAfter: whatIsLeft},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				outbox, stop := start(t, new(memoryLog), nil, r.channel())
				began, ideal := time.Now(), alerts*r.period/time.Duration(r.posts)
				for i := range alerts {
					outbox.Post(firing(fmt.Sprint(i), pipeline.SeverityCritical))
				}
				time.Sleep(2 * ideal)
				stop()
				took := r.lastAt.Sub(began)
				t.Logf("%d accepted and %d refused in %v", len(r.accepted), r.refused, took)
				if len(r.accepted) != alerts || r.refused > 5 || r.early > 0 || took > ideal*6/5 {
					t.Errorf("%d posts came before Retry-After; the route could have had all in %v", r.early, ideal)
				}
			})
		})
	}
}

func TestARouteThatStaysBusyIsBackedOffFrom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := limitedRoute{period: time.Hour}
		outbox, stop := start(t, new(memoryLog), nil, r.channel())
		for i := range 600 {
			outbox.Post(firing(fmt.Sprint(i), pipeline.SeverityCritical))
			time.Sleep(time.Second)
		}
		stop()
		if most := int(10*time.Minute/longestWait) + 5; r.refused > most || r.refused < most/2 {
			t.Errorf("%d posts in ten minutes", r.refused)
		}
	})
}

func TestAPageOvertakesWhatIsWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := limitedRoute{posts: 1, period: time.Second}
		outbox, stop := start(t, new(memoryLog), nil, r.channel())
		for i := range 50 {
			outbox.Post(firing(fmt.Sprint(i), pipeline.SeverityWarning))
		}
		time.Sleep(9500 * time.Millisecond)
		outbox.Post(firing("page", pipeline.SeverityCritical))
		time.Sleep(time.Minute)
		stop()
		if at := slices.Index(r.accepted, "page"); at != 10 {
			t.Errorf("the page was post %d, and came when 10 had gone", at+1)
		}
	})
}

func TestAfterAnOutageThePageGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := receiver{refuse: func(pipeline.Alert) bool { return true }}
		outbox, _ := start(t, new(memoryLog), nil, r.channel(0))
		outbox.Post(firing("mild", pipeline.SeverityWarning))
		time.Sleep(20 * time.Second)
		outbox.Post(firing("page", pipeline.SeverityCritical))
		r.expect(t)
		r.acceptAll()
		r.expect(t, "page critical firing", "mild warning firing")
	})
}

func TestAPageThatWasStillWaitingAtAStopIsNotLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		deliveryLog, slow := new(memoryLog), limitedRoute{posts: 1, period: time.Second}
		outbox, stop := start(t, deliveryLog, nil, slow.channel())
		a, b, c := firing("a", pipeline.SeverityCritical), firing("b", pipeline.SeverityCritical), firing("c", pipeline.SeverityCritical)
		outbox.Post(a)
		outbox.Post(b)
		time.Sleep(1500 * time.Millisecond)
		outbox.Post(c)
		stop()

		var r receiver
		channel := r.channel(0)
		channel.name = "limited"
		start(t, deliveryLog, []pipeline.Alert{a, b, resolved(c)}, channel)
		r.expect(t, "c critical firing", "c critical resolved")
	})
}

func TestRetryAfterIsReadAsSecondsOrADate(t *testing.T) {
	const theirNow, notBusy = "Tue, 08 Dec 2026 12:00:00 GMT", -1
	for _, c := range []struct {
		status int
		header string
		want   time.Duration
	}{
		{429, "7", 7 * time.Second},
		{429, "0.25", time.Second / 4},
		{429, "Tue, 08 Dec 2026 12:01:30 GMT", 90 * time.Second},
		{503, "120", 2 * time.Minute},
		{429, "1e300", longestPause},
		{429, "Tue, 08 Dec 2026 11:00:00 GMT", 0},
		{429, "", 0},
		{429, "-3", 0},
		{429, "NaN", 0},
		{503, "soon", notBusy},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", theirNow)
			w.Header().Set("Retry-After", c.header)
			w.WriteHeader(c.status)
		}))
		_, err := postJSON(t.Context(), server.URL, 1)
		server.Close()
		got := time.Duration(notBusy)
		if busy, ok := errors.AsType[*busyError](err); ok {
			got = busy.wait
		}
		if got != c.want {
			t.Errorf("%d with %q: a pause of %v, want %v", c.status, c.header, got, c.want)
		}
	}
}
