package alerting

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/base/settings"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/domain/business"
	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

// storm has 30 messages a minute, nine in ten capped, on each of some accounts.
func (w *world) storm(first, accounts int, after, length time.Duration) (facts []pipeline.Fact) {
	for account := first; account < first+accounts; account++ {
		for i := range int(length / (2 * time.Second)) {
			fact := pipeline.Fact{
				MessageID: fmt.Sprint(account, "-", i), Kind: pipeline.KindFailed, Code: 131049, Time: w.now.Add(after + time.Duration(i)*2*time.Second),
				Sender: pipeline.Sender{Account: fmt.Sprint(account), Number: "8800"}, Country: "IN",
				Labels: pipeline.Labels{Template: "offer", Category: "marketing", Campaign: "sale"},
			}
			if i%10 == 9 {
				fact.Kind, fact.Code = pipeline.KindSent, 0
			}
			facts = append(facts, fact)
		}
	}
	return facts
}

// pages lists the account of each alert that became a page, given what was stored before.
func pages(before, heard []pipeline.Alert) (accounts []string) {
	paging := map[string]bool{}
	for i, a := range slices.Concat(before, heard) {
		page := a.State == pipeline.StateFiring && a.Severity == pipeline.SeverityCritical && a.PartOf == nil
		if page && !paging[a.ID] && i >= len(before) {
			accounts = append(accounts, a.Account)
		}
		paging[a.ID] = page
	}
	return accounts
}

func TestAStormPagesOnceOverAReloadAndARestartAndItsStragglerPagesAfter(t *testing.T) {
	w := newWorld(t)
	w.accounts = business.NewDirectory(business.Listing{Account: "1", Business: "acme", Labels: map[string]string{"team": "north"}})
	w.store(w.week(false))
	first := w.watch()
	w.store(w.storm(1, 1, 0, 30*time.Minute), w.storm(2, 189, 0, 6*time.Minute), w.storm(191, 10, 4*time.Minute, 3*time.Minute))
	first.run(3*time.Minute, 30*time.Second)
	first.rewritten = w.now.Add(-day)
	first.reloader.restUntil = time.Time{}
	before := first.detector
	first.run(time.Minute, 30*time.Second)
	if got := pages(nil, first.heard); first.detector == before || !slices.Equal(got, []string{""}) || first.heard[0].Scope != pipeline.ScopePlatform {
		t.Fatalf("paged for the accounts %q; reloaded: %v", got, first.detector != before)
	}

	stored := w.storedPages()
	second := w.watch()
	second.run(70*time.Minute, 2*time.Minute)
	if got := pages(stored, second.heard); !slices.Equal(got, []string{"1"}) {
		t.Errorf("after a restart, paged for the accounts %q", got)
	}
	replayed, err := Backtest(t.Context(), aggregatedb.New(w.db), detect.Config{}, w.accounts)
	if got := pages(nil, replayed.Pages); err != nil || !slices.Equal(got, []string{"", "1"}) {
		t.Errorf("a replay paged for the accounts %q: %v", got, err)
	}
	for name, alerts := range map[string][]pipeline.Alert{"live": w.storedPages(), "replay": replayed.Alerts} {
		members := 0
		for _, a := range alerts {
			wrongPlatform := a.Scope == pipeline.ScopePlatform && len(a.Affects) != 200
			wrongOwner := a.Account == "1" && (a.Business != "acme" || a.Labels["team"] != "north")
			if a.State != pipeline.StateResolved || wrongPlatform || wrongOwner {
				t.Errorf("%s: %+v", name, a)
			}
			if a.PartOf != nil {
				members++
			}
		}
		if len(alerts) != 201 || members != 199 {
			t.Errorf("%s: %d alerts, of which %d are members", name, len(alerts), members)
		}
	}
}

func TestTheAlertsThatAreJudgedApartHaveTheirBusinessToo(t *testing.T) {
	accounts := business.NewDirectory(business.Listing{Account: "7700", Business: "acme", Labels: map[string]string{"team": "north"}})
	w := NewWatcher(aggregatedb.DB{}, detect.Config{}, func() *business.Directory { return accounts }, nil, slog.New(slog.DiscardHandler))
	now := time.Now()
	found := w.keep(append(w.config.JudgeLosses([]pipeline.Loss{{Time: now}}, nil, now), tooManyLabels("id", aggregatedb.LimitedLabel{Account: "7700"}, w.config, now)), now)
	if len(found) != 2 || found[0].Business != pipeline.Unknown || found[1].Business != "acme" || found[1].Labels["team"] != "north" {
		t.Errorf("%+v", found)
	}
}

func TestAnAlertsTimesAreInItsClientsZone(t *testing.T) {
	w := newWorld(t)
	bad, _ := w.campaign("bad", time.Hour, 6, false)
	w.store(w.week(false), bad)
	config := settings.Defaults[Config]()
	config.Files.TimeZone = "America/Sao_Paulo"
	kolkata := testenv.Must(time.LoadLocation("Asia/Kolkata"))(t)
	for zone, directory := range map[string]*business.Directory{
		"America/Sao_Paulo": nil, "Asia/Kolkata": business.NewDirectory(business.Listing{Account: "7700", Business: "acme", Zone: kolkata}),
	} {
		alert := testenv.Must(Backtest(t.Context(), aggregatedb.New(w.db), testenv.Must(config.Detector())(t), directory))(t).Pages[0]
		since := alert.Since.In(testenv.Must(time.LoadLocation(zone))(t)).Format("2006-01-02 15:04 ") + zone
		if !strings.Contains(alert.Text, since) || !strings.HasSuffix(alert.Action, zone+".") {
			t.Errorf("want %s in\n%s", since, alert.Text)
		}
	}
}
