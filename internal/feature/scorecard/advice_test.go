package scorecard

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"capwatch/internal/format/marketing"
)

// of is sent messages, of which a percentage were capped and the rest delivered.
func of(sent, percent int64) Tally {
	return Tally{Sent: sent, Capped: sent * percent / 100, Delivered: sent - sent*percent/100}
}

func figures(change func(*Figures)) *Figures {
	f := newFigures(oneWeek().Period)
	f.Marketing = of(100_000, 10)
	change(&f)
	return &f
}

func TestEachRecommendationNeedsItsSample(t *testing.T) {
	for _, c := range []struct {
		action, evidence string
		fill             func(f *Figures, n int64)
	}{
		{"Wait at least 24 hours", "1,000 messages went to people capped less than a day before, and 400 of them", func(f *Figures, n int64) { f.ByWait[1] = of(n, 40) }},
		{"US numbers", "400 messages to US", func(f *Figures, n int64) { f.Causes[marketing.CauseUS] = of(n, 40).Capped }},
		{"Rewrite the templates", "400 messages", func(f *Figures, n int64) { f.Causes[marketing.CauseRecategorised] = of(n, 40).Capped }},
		{"opted out", "400 messages", func(f *Figures, n int64) { f.ToOptedOut = of(n, 40).Capped }},
		{"another channel", "Of 1,000 people who were capped, 400", func(f *Figures, n int64) { f.PeopleCapped, f.PeopleUnreached = n, of(n, 40).Capped }},
		{"limit of 3 marketing messages", "about 300 lost", func(f *Figures, n int64) { f.ByFrequency[2], f.ByFrequency[3] = of(n, 10), of(n, 40) }},
		{"do not read", "about 300 lost", func(f *Figures, n int64) { f.ByEngagement[read], f.ByEngagement[leftUnread] = of(n, 10), of(n, 40) }},
		{"audience of “flash”", "(400 of 1,000)", func(f *Figures, n int64) { f.ByCampaign["flash"], f.ByCampaign["(unknown)"] = of(n, 40), of(n, 90) }},
		{"segment “lapsed”", "(400 of 1,000)", func(f *Figures, n int64) { f.BySegment["lapsed"], f.BySegment["new"] = of(n, 40), of(n, 5) }},
	} {
		got := advise(figures(func(f *Figures) { c.fill(f, 1000) }))
		if len(got) != 1 || !strings.Contains(got[0].Action, c.action) || !strings.Contains(got[0].Evidence, c.evidence) {
			t.Errorf("got %+v, want %q with %q", got, c.action, c.evidence)
		}
		if got := advise(figures(func(f *Figures) { c.fill(f, 70) })); len(got) != 0 {
			t.Errorf("from 70 messages: %+v", got)
		}
	}
}

func TestNoRecommendationWithoutAClearGap(t *testing.T) {
	for name, change := range map[string]func(*Figures){
		"a sure but slight gap":   func(f *Figures) { f.ByFrequency[0], f.ByFrequency[3] = of(50_000, 10), of(50_000, 12) },
		"a gap that may be luck":  func(f *Figures) { f.ByFrequency[0], f.ByFrequency[3] = of(100, 10), of(2000, 15) },
		"too few to compare with": func(f *Figures) { f.ByFrequency[0], f.ByFrequency[3] = of(99, 0), of(5000, 60) },
		"frequent people do best": func(f *Figures) { f.ByFrequency[0], f.ByFrequency[3] = of(5000, 40), of(5000, 10) },
		"a tiny period":           func(f *Figures) { f.Marketing, f.Causes[marketing.CauseUS] = of(99, 100), 99 },
	} {
		if got := advise(figures(change)); len(got) != 0 {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestTheThreeWeightiestComeFirst(t *testing.T) {
	got := advise(figures(func(f *Figures) {
		f.ByWait[0], f.Causes[marketing.CauseUS], f.Causes[marketing.CauseRecategorised], f.ToOptedOut, f.PeopleUnreached = of(100, 50), 70, 40, 60, 9000
	}))
	if len(got) != 3 || got[0].lost != 70 || got[1].lost != 60 || got[2].lost != 50 {
		t.Errorf("%+v", got)
	}
}

func TestNoFiguresLeadToAdviceToRetryWithinADay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := figures(func(f *Figures) {
			for i := range f.ByWait {
				f.ByWait[i] = of(rapid.Int64Range(0, 10_000).Draw(t, "sent"), rapid.Int64Range(0, 100).Draw(t, "percent"))
			}
		})
		for _, a := range advise(f) {
			if wait, _, _ := strings.Cut(a.Action, " after a cap"); wait != "Wait at least 24 hours" {
				t.Fatalf("%+v", a)
			}
		}
	})
}
