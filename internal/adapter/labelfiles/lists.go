// Package labelfiles loads the template catalogue, the segment list, the accounts file and
// the businesses' tokens, and keeps them current while their files change.
package labelfiles

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"capwatch/internal/adapter/files"
	"capwatch/pipeline"
	"capwatch/pipeline/enrich"
)

// Config names the files. Each may be left out.
type Config struct {
	TemplatesFile string        `env:"TEMPLATES_FILE" doc:"The template catalogue: a table with name, category and optionally language and account or business, or Meta's template list as JSON."`
	SegmentsFile  string        `env:"SEGMENTS_FILE" doc:"The segment list: a table with phone, segment and optionally account or business."`
	AccountsFile  string        `env:"ACCOUNTS_FILE" doc:"Keeps clients apart: a table with account, business, and optionally time_zone and label_ columns. Give it to every service and command. See docs/businesses.md."`
	CheckEvery    time.Duration `env:"LISTS_CHECK_EVERY" envDefault:"1s" doc:"How often to look for a change to these files. One is reloaded once it has stood still for this long."`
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

// Source holds the lists that ingest labels messages from.
type Source struct {
	accounts  *Accounts
	catalogue List[enrich.Catalogue]
	segments  List[enrich.Segments]
}

// Open loads them.
func Open(config Config, log *slog.Logger) (*Source, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	accounts, err := OpenAccounts(config, log)
	if err != nil {
		return nil, err
	}
	s := &Source{
		accounts:  accounts,
		catalogue: List[enrich.Catalogue]{name: "template catalogue", path: config.TemplatesFile, size: (*enrich.Catalogue).Len},
		segments:  List[enrich.Segments]{name: "segment list", path: config.SegmentsFile, size: (*enrich.Segments).Len},
	}
	s.catalogue.read = func(path string) (*enrich.Catalogue, leftOut, error) {
		return readCatalogue(path, config, accounts.Current())
	}
	s.segments.read = func(path string) (*enrich.Segments, leftOut, error) {
		return readSegments(path, config, accounts.Current())
	}
	if err := s.catalogue.open(config, log); err != nil {
		return nil, err
	}
	if err := s.segments.open(config, log); err != nil {
		return nil, err
	}
	return s, nil
}

// OpenSegments loads the segment list for a program that can do without it. With none, or a wrong one, it returns nil.
func OpenSegments(config Config, log *slog.Logger) *Source {
	if config.SegmentsFile == "" {
		return nil
	}
	config.TemplatesFile = ""
	source, err := Open(config, log)
	if err != nil {
		log.Warn("risks go without the segment list", "cause", err.Error())
	}
	return source
}

// Lists returns Current, or nil for a nil source.
func (s *Source) Lists() func() enrich.Lists {
	if s == nil {
		return nil
	}
	return s.Current
}

// Current returns the lists as they stand. Any goroutine may call it.
func (s *Source) Current() enrich.Lists {
	lists := enrich.Lists{Catalogue: s.catalogue.Current(), Segments: s.segments.Current()}
	if directory := s.accounts.Current(); directory != nil {
		lists.Businesses = directory
	}
	return lists
}

// Watch reloads the files as they change, until ctx ends.
func (s *Source) Watch(ctx context.Context) {
	var watching sync.WaitGroup
	for _, watch := range []func(context.Context){s.accounts.Watch, s.catalogue.Watch, s.segments.Watch} {
		watching.Go(func() { watch(ctx) })
	}
	watching.Wait()
}
