package labelfiles

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"capwatch/internal/base/wait"
	"capwatch/pipeline"
	"capwatch/pipeline/enrich"
)

// List is the last good version of one file.
type List[T any] struct {
	name, path string
	setting    string // if a fault at start is to name it
	read       func(path string) (*T, leftOut, error)
	size       func(*T) int
	every      time.Duration
	log        *slog.Logger
	current    atomic.Pointer[T]
	// The file as it was at the last check, and at the last reload; nil while it is missing.
	seen, tried  os.FileInfo
	unchangedFor int // checks since it last changed
}

// open fails on a fault, since at start there is no good version to fall back on.
func (w *List[T]) open(config Config, log *slog.Logger) error {
	w.every, w.log = config.CheckEvery, log
	if w.path == "" {
		return nil
	}
	w.seen = stat(w.path)
	w.tried = w.seen
	list, left, err := w.read(w.path)
	if err != nil {
		return wrongFile(w.setting, err)
	}
	w.publish(list, left)
	return nil
}

func wrongFile(setting string, err error) error {
	if err == nil || setting == "" {
		return err
	}
	return &pipeline.SettingError{Name: setting, Problem: err.Error(), Fix: "docs/businesses.md shows the file's form"}
}

// Current returns the list as it stands, or nil if no file is set. Any goroutine may call it.
func (w *List[T]) Current() *T { return w.current.Load() }

// Watch reloads the file as it changes, until ctx ends. It polls, which also
// works for network mounts and for the links that Kubernetes swaps.
func (w *List[T]) Watch(ctx context.Context) {
	if w.path != "" && wait.Sleep(ctx, w.every) == nil { // open has just read it
		wait.Every(ctx, w.every, w.check)
	}
}

// checksIfSuspect is how many checks a file must stand still if it has shrunk in place
// or ends in mid-line. That may be a finished edit, or a writer that has stalled.
const checksIfSuspect = 5

func (w *List[T]) check() {
	isPipe := w.seen != nil && !w.seen.Mode().IsRegular() && !w.seen.IsDir()
	if w.path == "" || isPipe {
		return // a pipe can be read only once
	}
	now := stat(w.path)
	w.unchangedFor++
	if !same(now, w.seen) {
		w.seen, w.unchangedFor = now, 0
	}
	if w.unchangedFor == 0 || same(now, w.tried) {
		return
	}
	shrunk := os.SameFile(now, w.tried) && now.Size() < w.tried.Size()
	if w.unchangedFor < checksIfSuspect && (shrunk || endsMidLine(w.path)) {
		return
	}
	list, left, err := w.read(w.path)
	if !same(now, stat(w.path)) {
		return // it is being written; a later check finds it at rest
	}
	w.tried = now
	if err == nil && left.cutOff {
		err = fmt.Errorf("%s: it stops in the middle of a row; if it is whole, end it with a line break", w.path)
	}
	if err != nil {
		w.log.Warn("keeping the last good "+w.name, "cause", err.Error())
		return
	}
	w.publish(list, left)
}

func (w *List[T]) publish(list *T, left leftOut) {
	w.current.Store(list)
	w.log.Info("loaded the "+w.name, "file", w.path, "entries", w.size(list))
	if left.notice != nil {
		w.log.Warn(left.notice.Error())
	}
	if left.count > 0 {
		w.log.Warn("rows of the "+w.name+" were left out", "rows", left.count, "first", left.first.Error())
	}
	if segments, ok := any(list).(*enrich.Segments); ok && segments.Overlapping() > 0 {
		w.log.Warn("some people are in several segments; each gets the first in alphabetical order", "file", w.path, "people", segments.Overlapping())
	}
}

func stat(path string) os.FileInfo {
	info, _ := os.Stat(path) // reading the file reports why
	return info
}

func same(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
}

// endsMidLine is false for gzip, xlsx and JSON, which show by themselves when they are cut off.
func endsMidLine(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return false
	}
	var head, tail [2]byte
	_, _ = file.ReadAt(head[:], 0) // a file too short for these is no list
	_, _ = file.ReadAt(tail[:], info.Size()-2)
	if packed := string(head[:]); packed == "\x1f\x8b" || packed == "PK" || info.Size() < 2 {
		return false
	}
	last := tail[1]
	if last == 0 { // UTF-16
		last = tail[0]
	}
	return last != '\n' && last != '\r' && last != '}' && last != ']'
}
