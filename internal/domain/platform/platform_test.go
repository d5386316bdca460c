package platform_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"capwatch/internal/domain/business"
	"capwatch/internal/domain/platform"
	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

const minute = time.Minute

func at(offset time.Duration) time.Time {
	return time.Date(2026, 12, 8, 12, 0, 0, 0, time.UTC).Add(offset)
}

// trouble is one account's bad campaign.
type trouble struct {
	account      int
	from, length time.Duration
}

// storm has accounts turn bad one after another, over spread.
func storm(first, accounts int, from, spread, length time.Duration) (troubles []trouble) {
	for i := range accounts {
		troubles = append(troubles, trouble{first + i, (from + spread*time.Duration(i)/time.Duration(accounts)).Truncate(pipeline.WindowLength), length})
	}
	return troubles
}

// world is a fleet with the real detector. Every account sends in the first window.
type world struct {
	accounts    int
	perBusiness int // zero for no accounts file
	troubles    []trouble
	code        uint32
}

func name(account int) string { return fmt.Sprintf("acct%04d", account) }

func (w world) fleet() platform.Fleet {
	fleet := platform.Fleet{Senders: new(platform.Senders)}
	if w.perBusiness > 0 {
		var listings []business.Listing
		for i := range w.accounts {
			listings = append(listings, business.Listing{Account: name(i), Business: fmt.Sprintf("client%04d", i/w.perBusiness)})
		}
		fleet.Directory = business.NewDirectory(listings...)
	}
	fleet.Senders.Note(w.window(0))
	return fleet
}

func (w world) window(start time.Duration) pipeline.Window {
	window := pipeline.Window{Start: at(start)}
	add := func(account int, campaign string, code uint32, counts pipeline.Counts) {
		window.Cells = append(window.Cells, pipeline.Cell{
			Dimensions: pipeline.Dimensions{Account: name(account), Number: "n", Template: campaign, Campaign: campaign, Country: "IN", Code: code}, Counts: counts,
		})
	}
	for i := 0; start == 0 && i < w.accounts; i++ {
		add(i, "fine", 0, pipeline.Counts{Attempted: 1})
	}
	for i, t := range w.troubles {
		if start < t.from || start >= t.from+t.length {
			continue
		}
		if w.code == 0 {
			add(t.account, fmt.Sprint("sale", i), 131049, pipeline.Counts{Attempted: 100, Failed: 90, Capped: 90})
		} else {
			add(t.account, fmt.Sprint("sale", i), w.code, pipeline.Counts{Attempted: 100, Failed: 90})
		}
	}
	return window
}

const horizon = 150 * minute

var links = detect.Config{AccountsApart: true, GrafanaURL: "https://grafana.example", RunbookURL: "https://wiki.example/runbook"}

// live returns all that was passed on, and how long after noon each page was.
func (w world) live() (out platform.Outcome, pagedAt []time.Duration) {
	detector, grouper, fleet := detect.New(links), platform.NewGrouper(links), w.fleet()
	paging := map[string]bool{}
	for now := time.Duration(0); now < horizon; now += pipeline.WindowLength {
		detector.Observe(w.window(now))
		for _, a := range grouper.Take(detector.Judge(at(now), detect.Feed{Live: true}), fleet, at(now)) {
			page := a.State == pipeline.StateFiring && a.Severity == pipeline.SeverityCritical && a.PartOf == nil
			if page && !paging[a.ID] {
				out.Pages, pagedAt = append(out.Pages, a), append(pagedAt, now)
			}
			out.Alerts, paging[a.ID] = append(out.Alerts, a), page
		}
	}
	return out, pagedAt
}

func (w world) detected() []pipeline.Alert {
	alerts, _ := detect.Replay(links, func(yield func(pipeline.Window) bool) {
		for start := time.Duration(0); start < horizon && yield(w.window(start)); {
			start += pipeline.WindowLength
		}
	})
	return alerts
}

func platforms(alerts []pipeline.Alert) []pipeline.Alert {
	return slices.DeleteFunc(slices.Clone(alerts), func(a pipeline.Alert) bool { return a.Scope != pipeline.ScopePlatform })
}

func TestPagesLiveAndInReplay(t *testing.T) {
	all := storm(0, 200, 0, 0, 5*minute)
	for title, c := range map[string]struct {
		world
		platform, others int
	}{
		"200 at once":                     {world{200, 1, all, 0}, 1, 0},
		"200 over five minutes":           {world{200, 1, storm(0, 200, 0, 5*minute, 8*minute), 0}, 1, 4},
		"200 over half an hour":           {world{200, 1, storm(0, 200, 0, 30*minute, 3*minute), 0}, 1, 4},
		"200, a business at a time":       {world{200, 10, storm(0, 200, 0, 5*minute, 8*minute), 0}, 1, 4},
		"200 of 2,000 over five minutes":  {world{2000, 1, storm(0, 200, 0, 5*minute, 8*minute), 0}, 1, 4},
		"an outage on 200":                {world{200, 1, all, 131042}, 1, 0},
		"two storms":                      {world{200, 1, append(storm(0, 200, 90*minute, 0, 5*minute), all...), 0}, 2, 0},
		"a second wave":                   {world{200, 1, append(storm(0, 200, 25*minute, 0, 5*minute), all...), 0}, 1, 0},
		"two stay bad":                    {world{200, 1, append(storm(0, 198, 0, 0, 5*minute), storm(198, 2, 0, 0, 50*minute)...), 0}, 1, 2},
		"nine stay bad":                   {world{200, 1, append(storm(0, 191, 0, 0, 5*minute), storm(191, 9, 0, 0, 50*minute)...), 0}, 1, 9},
		"one of ten stops early":          {world{200, 1, append(storm(0, 9, 0, 0, 50*minute), trouble{9, 0, minute}), 0}, 1, 0},
		"one turns bad after the storm":   {world{200, 1, append(storm(7, 1, 20*minute, 0, minute), all...), 0}, 1, 1},
		"8 unrelated at once of 200":      {world{200, 1, storm(0, 8, 0, 0, 20*minute), 0}, 0, 8},
		"25 unrelated at once of 2,000":   {world{2000, 1, storm(0, 25, 0, 0, 20*minute), 0}, 0, 25},
		"20 lasting ones, one by one":     {world{200, 1, storm(0, 20, 0, 60*minute, 50*minute), 0}, 0, 20},
		"one business's 50, and 2 others": {world{200, 50, append(storm(0, 51, 0, 0, 5*minute), trouble{100, 0, 5 * minute}), 0}, 0, 52},
		"no accounts file":                {world{200, 0, all, 0}, 0, 200},
	} {
		t.Run(title, func(t *testing.T) {
			live, _ := c.live()
			for way, outcome := range map[string]platform.Outcome{"live": live, "replay": platform.Replay(links, c.detected(), c.fleet())} {
				if got := len(platforms(outcome.Pages)); got != c.platform || len(outcome.Pages)-got != c.others {
					t.Errorf("%s: %d platform pages and %d others, want %d and %d", way, got, len(outcome.Pages)-got, c.platform, c.others)
				}
				last := map[string]pipeline.Alert{}
				for _, a := range outcome.Alerts {
					if way == "live" && a.PartOf != nil && last[*a.PartOf].State != pipeline.StateFiring {
						t.Fatalf("a member came while its platform alert was not firing: %+v", a)
					}
					last[a.ID] = a
				}
				for _, a := range last {
					if a.State != pipeline.StateResolved {
						t.Fatalf("%s: never resolved: %+v", way, a)
					}
				}
				if len(last) != len(c.troubles)+c.platform {
					t.Errorf("%s: %d alerts for %d troubles", way, len(last), len(c.troubles))
				}
			}
		})
	}
}

func TestOnlyAPageThatFollowsFourOthersIsHeldAndNotForLong(t *testing.T) {
	const prompt = 20 * time.Second
	for title, c := range map[string]struct {
		world
		want []time.Duration
	}{
		"six accounts, and one later": {
			world{200, 1, append(storm(0, 6, 0, 0, 9*minute), trouble{9, 8 * minute, minute}), 0},
			[]time.Duration{prompt, prompt, prompt, prompt, prompt + 2*minute, prompt + 2*minute, 8*minute + prompt},
		},
		"one account's six campaigns": {world{200, 1, slices.Repeat([]trouble{{0, 0, minute}}, 6), 0}, slices.Repeat([]time.Duration{prompt}, 6)},
		"no accounts file":            {world{200, 0, storm(0, 6, 0, 0, minute), 0}, slices.Repeat([]time.Duration{prompt}, 6)},
	} {
		if _, got := c.live(); !slices.Equal(got, c.want) {
			t.Errorf("%s: paged at %v, want %v", title, got, c.want)
		}
	}
}

func TestThePlatformAlertListsTheAccountsAndAMemberNamesNoOther(t *testing.T) {
	w := world{200, 2, storm(0, 200, 0, 3*minute, 5*minute), 0}
	live, _ := w.live()
	all := platforms(live.Alerts)
	first, last := all[0], all[len(all)-1]
	t.Log(first.Text)
	if first.Account != "" || first.Business != "" || !strings.Contains(first.Text, "Probably Meta or the season") || !strings.Contains(first.Text, "acct0000 (client0000)") {
		t.Errorf("%+v", first)
	}
	if len(last.Affects) != 200 || len(last.Text) > 1000 || !strings.Contains(last.Text, "200 accounts of 100 businesses") {
		t.Errorf("%d accounts in %s", len(last.Affects), last.Text)
	}
	for _, a := range live.Alerts {
		whole := strings.NewReplacer(a.Account, "", a.Business, "").Replace(fmt.Sprintf("%+v", a))
		if a.Scope != pipeline.ScopePlatform && (strings.Contains(whole, "acct") || strings.Contains(whole, "client") || !strings.Contains(a.Text, "\nBusiness: "+a.Business)) {
			t.Fatalf("%+v", a)
		}
	}
}

func TestGroupingChangesNothingButPartOfAndItsLine(t *testing.T) {
	w := world{200, 1, storm(0, 200, 0, 3*minute, 5*minute), 0}
	want, fleet := w.detected(), w.fleet()
	if diff := cmp.Diff(want, platform.Replay(links, want, platform.Fleet{Senders: fleet.Senders}).Alerts); diff != "" {
		t.Errorf("with no accounts file:\n%s", diff)
	}
	for _, got := range platform.Replay(links, want, fleet).Alerts {
		if i := slices.IndexFunc(want, func(a pipeline.Alert) bool { return a.ID == got.ID }); i >= 0 {
			lines := strings.Split(got.Text, "\n")
			got.PartOf, got.Text = nil, strings.Join(slices.Delete(lines, 2, 3), "\n")
			if diff := cmp.Diff(platform.Replay(links, want[i:i+1], fleet).Alerts[0], got); diff != "" {
				t.Fatal(diff)
			}
		}
	}
}

func TestAnImportedStormIsGroupedAndNotifiesNobody(t *testing.T) {
	w := world{200, 1, storm(0, 200, 0, 0, 5*minute), 0}
	found := w.detected()
	for i := range found {
		found[i].Historical = true
	}
	out := platform.NewGrouper(links).Take(found, w.fleet(), at(5*time.Hour))
	if len(out) != 201 || out[200].PartOf == nil || slices.ContainsFunc(out, func(a pipeline.Alert) bool { return !a.Historical || a.ResolvedAt == nil }) {
		t.Errorf("%d alerts; the last is %+v", len(out), out[len(out)-1])
	}
}
