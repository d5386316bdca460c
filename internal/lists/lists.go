// Package lists loads the template catalogue and the segment list, and keeps
// them current while their files change.
package lists

import (
	"context"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"capwatch/internal/files"
	"capwatch/pipeline"
	"capwatch/pipeline/enrich"
)

// Config names the two files. Either may be left out.
type Config struct {
	TemplatesFile string        `env:"TEMPLATES_FILE" doc:"The template catalogue: a table with name, category and optionally language, or Meta's template list as JSON."`
	SegmentsFile  string        `env:"SEGMENTS_FILE" doc:"The segment list: a table with phone and segment."`
	CheckEvery    time.Duration `env:"LISTS_CHECK_EVERY" envDefault:"1s" doc:"How often to look for a change to either file. One is reloaded once it has stood still for this long."`
	MaxLabelBytes int           `env:"MAX_LABEL_BYTES" envDefault:"512" doc:"The longest label."`
	Files         files.Config
}

// Validate refuses an interval that no ticker can keep.
func (c Config) Validate() error {
	if c.CheckEvery <= 0 {
		return &pipeline.SettingError{Name: "CAPWATCH_LISTS_CHECK_EVERY", Problem: "it is zero", Fix: "give a duration, such as 1s"}
	}
	return nil
}

// Source holds the last good version of each list.
type Source struct {
	config    Config
	catalogue watched[enrich.Catalogue]
	segments  watched[enrich.Segments]
}

// Open loads both lists. At start there is no good version to fall back on, so a fault is an error.
func Open(config Config, log *slog.Logger) (*Source, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	s := &Source{
		config:    config,
		catalogue: watched[enrich.Catalogue]{name: "template catalogue", path: config.TemplatesFile, read: readCatalogue, size: (*enrich.Catalogue).Len, log: log},
		segments:  watched[enrich.Segments]{name: "segment list", path: config.SegmentsFile, read: readSegments, size: (*enrich.Segments).Len, log: log},
	}
	if err := s.catalogue.open(config); err != nil {
		return nil, err
	}
	if err := s.segments.open(config); err != nil {
		return nil, err
	}
	return s, nil
}

// Current returns the lists as they stand. Any goroutine may call it.
func (s *Source) Current() enrich.Lists {
	return enrich.Lists{Catalogue: s.catalogue.current.Load(), Segments: s.segments.current.Load()}
}

// Watch reloads the files as they change, until ctx ends. It polls, which also
// works for network mounts and for the links that Kubernetes swaps.
func (s *Source) Watch(ctx context.Context) {
	ticker := time.NewTicker(s.config.CheckEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.check()
		}
	}
}

func (s *Source) check() {
	s.catalogue.check(s.config)
	s.segments.check(s.config)
}

type watched[T any] struct {
	name, path string
	read       func(string, Config) (*T, leftOut, error)
	size       func(*T) int
	log        *slog.Logger
	current    atomic.Pointer[T]
	// The file as it was at the last check, and at the last reload; nil while it is missing.
	seen, tried os.FileInfo
	stillFor    int // checks since it last changed
}

func (w *watched[T]) open(config Config) error {
	if w.path == "" {
		return nil
	}
	w.seen = stat(w.path)
	w.tried = w.seen
	list, left, err := w.read(w.path, config)
	if err != nil {
		return err
	}
	w.publish(list, left)
	return nil
}

// patience is how many checks a file must stand still if it has shrunk in place
// or ends in mid-line. Editors save files so, but so does a writer that has stalled.
const patience = 5

func (w *watched[T]) check(config Config) {
	if w.path == "" || (w.seen != nil && !w.seen.Mode().IsRegular() && !w.seen.IsDir()) {
		return // a pipe can be read only once
	}
	now := stat(w.path)
	if w.stillFor++; !same(now, w.seen) {
		w.seen, w.stillFor = now, 0
	}
	if w.stillFor == 0 || same(now, w.tried) {
		return
	}
	shrunk := os.SameFile(now, w.tried) && now.Size() < w.tried.Size()
	if w.stillFor < patience && (shrunk || endsMidLine(w.path)) {
		return
	}
	list, left, err := w.read(w.path, config)
	if !same(now, stat(w.path)) {
		return // it is being written; a later check finds it at rest
	}
	w.tried = now
	if err != nil {
		w.log.Warn("keeping the last good "+w.name, "cause", err.Error())
		return
	}
	w.publish(list, left)
}

func (w *watched[T]) publish(list *T, left leftOut) {
	w.current.Store(list)
	w.log.Info("loaded the "+w.name, "file", w.path, "entries", w.size(list))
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
