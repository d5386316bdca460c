package labelfiles

import (
	"bytes"
	"compress/gzip"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"capwatch/internal/base/settings"
	"capwatch/pipeline"
	"capwatch/pipeline/enrich"
	"capwatch/pipeline/phone"
)

type fixture struct {
	*testing.T
	config Config
	log    strings.Builder
	writes int
}

func newFixture(t *testing.T, catalogue, segments string) *fixture {
	f := &fixture{T: t, config: settings.Defaults[Config]()}
	f.config.TemplatesFile, f.config.SegmentsFile = filepath.Join(t.TempDir(), "templates"), filepath.Join(t.TempDir(), "segments")
	f.write(f.config.TemplatesFile, catalogue)
	f.write(f.config.SegmentsFile, segments)
	return f
}

// write gives each version its own time, however coarse the file system's clock.
func (f *fixture) write(path, text string) {
	f.writes++
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		f.Fatal(err)
	}
	if err := os.Chtimes(path, time.Time{}, time.Unix(int64(f.writes), 0)); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) open() *Source {
	source, err := Open(f.config, slog.New(slog.NewTextHandler(&f.log, nil)))
	if err != nil {
		f.Fatal(err)
	}
	return source
}

// listed is what ingest would take from the lists for a fact.
func listed(s *Source, fact pipeline.Fact) pipeline.Listed {
	batch := pipeline.Batch{Facts: []pipeline.Fact{fact}}
	enrich.New(settings.Defaults[enrich.Config](), s.Current).Enrich(&batch)
	return batch.Facts[0].Listed
}

func categoryOf(s *Source) string {
	return listed(s, pipeline.Fact{Labels: pipeline.Labels{Template: "sale", Language: "en_US"}}).Category
}

func segmentOf(s *Source, id string) string {
	contact := pipeline.Contact{Phone: id}
	if phone.IsUserID(id) {
		contact = pipeline.Contact{UserID: id}
	}
	return listed(s, pipeline.Fact{Contact: contact}).Segment
}

func settle(s *Source) {
	for range checksIfSuspect + 1 {
		s.check()
	}
}

const (
	catalogue = "name,category\nsale,MARKETING\n"
	segments  = "phone,segment\n915550000001,old\n"
)

func TestCatalogueForms(t *testing.T) {
	for _, text := range []string{
		catalogue, "Templates\nTemplate Name;Language;Category\nsale;en-US;Ｍarketing.\nsale;pt_BR;UTILITY",
		`{"data":[{"name":"a","category":"UTILITY"}],"paging":{}}` + "\n" + `{"data":[{"id":"1","name":"sale","language":"en_US","category":"MARKETING","components":[]}]}`,
		"// saved today\n" + `[{"name":"sale","category":"marketing_lite"}]`,
	} {
		if got := categoryOf(newFixture(t, text, segments).open()); got != "marketing" {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func TestSegmentsMatchEitherSpelling(t *testing.T) {
	f := newFixture(t, catalogue, "Segment,WhatsApp Number,User ID\nbr,(31) 98000-0024,77\nmx,+52 55 0000 0024,\nar,5491100000024,AR.a1\nid,IN.b2,\nlost,ask Ana,\nzz,553180000024,\n")
	f.config.Files.DefaultCountry = "BR"
	source := f.open()
	for id, want := range map[string]string{"553180000024": "br", "5215500000024": "mx", "541100000024": "ar", "AR.a1": "ar", "IN.b2": "id", "915550000001": ""} {
		if got := segmentOf(source, id); got != want {
			t.Errorf("%s is in %q, want %q", id, got, want)
		}
	}
	if log := f.log.String(); !strings.Contains(log, "line 6: refused, as it has no phone") || !strings.Contains(log, "people=1") {
		t.Errorf("logged %s", log)
	}
}

func TestAFaultAtStartIsAnError(t *testing.T) {
	for says, texts := range map[string][2]string{
		`row 3: an earlier row gives the template "sale" another category`: {catalogue + "sale,UTILITY\n", segments},
		"row 3: the phone number was rounded":                              {catalogue, segments + "9.19E+11,new\n"},
		"no row can be used":                                               {catalogue, "phone,segment\nnone,new\n"},
		"the file is empty":                                                {"", segments},
	} {
		if _, err := Open(newFixture(t, texts[0], texts[1]).config, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}

func TestABadReloadKeepsTheLastGoodList(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte("phone,segment\n915550000001,new\n"))
	w.Close()
	for name, texts := range map[string][2]string{
		"emptied":        {"", ""},
		"half a header":  {"name,cat", "phone,seg"},
		"half a row":     {"name,category\nsale,UTILITY\nother,MARK", "phone,segment\n915550000001,new\n+9155500000"},
		"half a stream":  {`{"data":[{"name":"sale","category":"UTILITY"}]} {"data":[{"na`, packed.String()[:packed.Len()-4]},
		"in two minds":   {"name,category\nsale,UTILITY\nsale,MARKETING\n", "phone,segment\n915550000001,new\n5550000002,new\n"},
		"no longer here": {},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, catalogue, segments)
			source := f.open()
			for i, path := range []string{f.config.TemplatesFile, f.config.SegmentsFile} {
				if f.write(path, texts[i]); name == "no longer here" {
					os.Remove(path)
				}
			}
			settle(source)
			settle(source)
			log := strings.ReplaceAll(f.log.String(), filepath.Dir(filepath.Dir(f.config.SegmentsFile)), "")
			if categoryOf(source) != "marketing" || segmentOf(source, "915550000001") != "old" || strings.Count(log, "keeping the last good") != 2 || strings.Contains(log, "555000") {
				t.Fatalf("got %q and %q; logged %s", categoryOf(source), segmentOf(source, "915550000001"), log)
			}
			f.write(f.config.TemplatesFile, "name,category\nsale,UTILITY")
			f.write(f.config.SegmentsFile, "phone,segment\n915550000001,mended\n")
			if settle(source); categoryOf(source) != "utility" || segmentOf(source, "915550000001") != "mended" {
				t.Errorf("after mending: %q and %q", categoryOf(source), segmentOf(source, "915550000001"))
			}
		})
	}
}

func TestAFileIsNotReadWhileItGrows(t *testing.T) {
	f := newFixture(t, catalogue, segments)
	source := f.open()
	text := "phone,segment\n915550000001,new\n"
	for range 2 * checksIfSuspect {
		text += "915550000002,new\n"
		f.write(f.config.SegmentsFile, text)
		if source.check(); segmentOf(source, "915550000001") != "old" {
			t.Fatal("a growing file was read")
		}
	}
	if source.check(); segmentOf(source, "915550000001") != "new" {
		t.Error("a file at rest was not read")
	}
}

func TestWatch(t *testing.T) {
	f := newFixture(t, catalogue, segments)
	f.config.CheckEvery = time.Millisecond
	source := f.open()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	f.write(f.config.TemplatesFile, "name,category\nsale,UTILITY\n")
	go func() {
		for categoryOf(source) != "utility" && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		stop()
	}()
	if source.Watch(ctx); categoryOf(source) != "utility" {
		t.Error("the change was never seen")
	}
}

func (s *Source) check() {
	s.accounts.check()
	s.catalogue.check()
	s.segments.check()
}
