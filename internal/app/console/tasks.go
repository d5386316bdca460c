package console

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	mostTasks = 4
	// quickWait is how long a page waits for its task, before it shows the progress instead.
	quickWait   = 700 * time.Millisecond
	longestTask = 30 * time.Minute
	// abandonedAfter stops a task whose page nobody has reloaded.
	abandonedAfter = 20 * time.Second
)

// task is slow work that outlives the request which began it.
type task struct {
	began    time.Time
	progress atomic.Pointer[progress]
	abandon  *time.Timer
	done     chan struct{}
	result   any
	err      error
}

type progress struct {
	text  string
	total int64
	done  func() int64 // nil if it cannot be counted
	known *firstCounts // nil unless a scorecard is being made
}

// run does for a task what net/http does for a request, so that no file can end the whole process.
func (t *task) run(ctx context.Context, work func(context.Context, *task) (any, error)) {
	defer func() {
		if recover() != nil {
			t.err = problem{http.StatusInternalServerError, "That met a fault in capwatch. The same from the command line will show where."}
		}
	}()
	t.result, t.err = work(ctx, t)
}

func (t *task) note(text string) { t.progress.Store(&progress{text: text}) }

// tasks holds those that run, and for a while those that have finished.
type tasks struct {
	mu      sync.Mutex
	byKey   map[string]*task
	running int
}

// taskOptions say how a task is kept.
type taskOptions struct {
	key        string
	keep       time.Duration // after it has succeeded
	unattended bool          // it goes on if the visitor leaves
}

// get returns the task with a key, which it starts if there is none.
func (ts *tasks) get(ctx context.Context, o taskOptions, work func(context.Context, *task) (any, error)) (*task, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	patience := abandonedAfter
	if o.unattended {
		patience = longestTask
	}
	if t := ts.byKey[o.key]; t != nil {
		t.abandon.Reset(patience)
		return t, nil
	}
	if ts.running >= mostTasks {
		return nil, problem{http.StatusServiceUnavailable, "The console is busy with other scorecards and files. Try again in a minute."}
	}
	if ts.byKey == nil {
		ts.byKey = map[string]*task{}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longestTask)
	t := &task{began: time.Now(), abandon: time.AfterFunc(patience, cancel), done: make(chan struct{})}
	t.note("Starting.")
	ts.byKey[o.key], ts.running = t, ts.running+1
	go func() {
		defer cancel()
		t.run(ctx, work)
		if t.err != nil && !o.unattended {
			o.keep = 3 * time.Second // for its page to fetch the error
		}
		ts.mu.Lock()
		ts.running--
		ts.mu.Unlock()
		close(t.done)
		time.AfterFunc(o.keep, func() { ts.forget(o.key, t) })
	}()
	return t, nil
}

// forget drops a key's task, if that is still the one given. With nil it drops any, and stops it.
func (ts *tasks) forget(key string, only *task) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.byKey[key]; t != nil && (only == nil || t == only) {
		t.abandon.Reset(0)
		delete(ts.byKey, key)
	}
}

// await calls then with the result, or else shows a page that reloads until there is one.
func await[T any](v *visit, title string, o taskOptions, work func(context.Context, *task) (T, error), then func(T, error) error) error {
	t, err := v.console.tasks.get(v.ctx, o, func(ctx context.Context, t *task) (any, error) { return work(ctx, t) })
	if err != nil {
		return err
	}
	select {
	case <-t.done:
		result, _ := t.result.(T)
		return then(result, t.err)
	case <-time.After(quickWait):
	}
	v.w.Header().Set("Refresh", "1")
	now := t.progress.Load()
	page := map[string]any{"Text": now.text, "Total": now.total, "Known": now.known, "Seconds": int(time.Since(t.began).Seconds())}
	if now.done != nil {
		page["Done"] = now.done()
	}
	return v.showWith(http.StatusAccepted, "working", title, page)
}
