package suppress_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"capwatch/internal/base/settings"
	"capwatch/pipeline/suppress"
)

func hour(h float64) time.Time {
	return time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(h * float64(time.Hour)))
}

func at(h float64, kind suppress.Kind) suppress.Event {
	return suppress.Event{Kind: kind, Time: hour(h)}
}

func to(account string, e suppress.Event) suppress.Event {
	e.Account = account
	return e
}

func TestTimelines(t *testing.T) {
	const (
		stop, resume, reply            = suppress.Stopped, suppress.Resumed, suppress.Replied
		capped, delivered, pending     = suppress.Capped, suppress.Delivered, suppress.Pending
		free, held, own                = suppress.Clear, suppress.MetaLimit, suppress.OwnLimit
		out, window, us                = suppress.OptedOut, suppress.ServiceWindow, suppress.USNumber
		blocked, absent, gone, holdout = suppress.Blocked, suppress.Undeliverable, suppress.Unreachable, suppress.Holdout
	)
	verdicts := map[suppress.Rule]suppress.Verdict{free: "send", window: "send", held: "wait", own: "wait", gone: "wait", holdout: "wait", out: "never", us: "never"}
	type events = []suppress.Event
	type looks = []struct {
		at    float64
		rule  suppress.Rule
		until float64
	}
	for name, c := range map[string]struct {
		setting, country string
		events           events
		looks            looks
	}{
		"a stranger":                {looks: looks{{0, free, 0}}},
		"a stop holds until resume": {events: events{at(1, stop), at(2, reply), at(3, delivered), at(9000, resume)}, looks: looks{{0, free, 0}, {1, out, 0}, {3, out, 0}, {8999, out, 0}, {9000, free, 0}}},
		"a resume must be later":    {events: events{at(0, resume), at(1, stop), at(1, resume)}, looks: looks{{2, out, 0}}},
		"a resume lifts its own account's stop": {events: events{to("a", at(1, stop)), to("b", at(2, resume)), to("a", at(3, resume))},
			looks: looks{{2, out, 0}, {3, free, 0}}},
		"the US pause beats a reply":  {country: "US", events: events{at(1, reply), at(3, stop)}, looks: looks{{0, us, 0}, {2, us, 0}, {3, out, 0}}},
		"the US pause can be lifted":  {setting: "US_PAUSE=false", country: "US", looks: looks{{0, free, 0}}},
		"Canada is not the US":        {country: "CA", looks: looks{{0, free, 0}}},
		"a reply lifts a wait, a day": {events: events{at(-30, capped), at(1, capped), at(2, reply)}, looks: looks{{1, held, 49}, {25.9, window, 0}, {26, held, 49}}},
		"the ladder": {events: events{at(0, capped), at(30, capped), at(80, capped), at(300, capped)},
			looks: looks{{23.9, held, 24}, {24, free, 0}, {30, held, 78}, {78, free, 0}, {80, held, 248}, {248, free, 0}, {300, held, 468}}},
		"a delivery resets the ladder":       {events: events{at(0, capped), at(1, capped), at(2, delivered), at(3, capped)}, looks: looks{{2, free, 0}, {3, held, 27}}},
		"a mere send does not":               {events: events{at(0, capped), at(1, pending), at(24, capped)}, looks: looks{{1, held, 24}, {24, held, 72}}},
		"caps within a day count once":       {events: events{at(0, capped), at(0.001, capped), at(0.002, capped), at(23, capped), at(25, capped)}, looks: looks{{1, held, 24.002}, {23, held, 47}, {25, held, 73}}},
		"a blocked template holds for a day": {events: events{at(0, blocked), at(30, blocked), at(60, blocked), at(90, capped)}, looks: looks{{60, held, 84}, {84, free, 0}, {90, held, 114}}},
		"unreachable on two days, then three": {events: events{at(0, absent), at(1, absent), at(24, absent), at(400, absent), at(500, suppress.Reached)},
			looks: looks{{1, free, 0}, {24, gone, 360}, {360, free, 0}, {400, gone, 1120}, {500, free, 0}}},
		"a reply shows that they are there": {events: events{at(0, absent), at(24, absent), at(30, reply), at(60, absent)}, looks: looks{{30, window, 0}, {60, free, 0}}},
		"the holdout outlasts a reply":      {events: events{at(0, suppress.HeldOut), at(1, suppress.Reached), at(2, reply), at(50, delivered)}, looks: looks{{1, holdout, 720}, {2, window, 0}, {26, holdout, 720}, {50, free, 0}}},
		"in a tie the cap stands":           {events: events{at(0, delivered), at(0, capped)}, looks: looks{{1, held, 24}}},
		"another ladder":                    {setting: "CAP_WAITS=36h,3d", events: events{at(0, capped), at(40, capped)}, looks: looks{{0, held, 36}, {40, held, 112}}},
		"two a day": {setting: "MARKETING_PER_DAY=2", events: events{at(0, delivered), at(5, pending), at(6, delivered)},
			looks: looks{{1, free, 0}, {5, own, 24}, {6, own, 29}, {29, free, 0}}},
		"one a week outlasts a cap": {setting: "MARKETING_PER_WEEK=1", events: events{at(0, delivered), at(1, capped), at(50, reply)},
			looks: looks{{1, held, 168}, {25, own, 168}, {50, window, 0}, {168, free, 0}}},
	} {
		t.Run(name, func(t *testing.T) {
			setting, value, _ := strings.Cut(c.setting, "=")
			policy, err := settings.From[suppress.Policy](map[string]string{"CAPWATCH_" + setting: value})
			if err != nil {
				t.Fatal(err)
			}
			for _, look := range c.looks {
				known := slices.DeleteFunc(slices.Clone(c.events), func(e suppress.Event) bool { return e.Time.After(hour(look.at)) })
				var until time.Time
				if look.until != 0 {
					until = hour(look.until)
				}
				if got := policy.Decide(known, c.country, "", hour(look.at)); got.Rule != look.rule || got.Verdict != verdicts[look.rule] || !got.Until.Equal(until) {
					t.Errorf("at hour %v: got %+v, want %s until hour %v", look.at, got, look.rule, look.until)
				}
				for _, category := range []string{"utility", "authentication"} {
					if got := policy.Decide(known, c.country, category, hour(look.at)); got.Verdict != suppress.Send {
						t.Errorf("at hour %v, %s is held back: %+v", look.at, category, got)
					}
				}
			}
		})
	}
}

func TestWrongPoliciesAreRefusedWithTheReason(t *testing.T) {
	for setting, want := range map[string]string{
		"CAP_WAITS=24h,12h":     "CAPWATCH_CAP_WAITS: step 2 is under 24 hours, and a retry that early can prolong",
		"CAP_WAITS=soon":        "CAPWATCH_CAP_WAITS: the value cannot be read",
		"MARKETING_PER_DAY=-1":  "CAPWATCH_MARKETING_PER_DAY: it is negative",
		"MARKETING_PER_WEEK=-1": "CAPWATCH_MARKETING_PER_WEEK: it is negative",
	} {
		name, value, _ := strings.Cut(setting, "=")
		if _, err := settings.From[suppress.Policy](map[string]string{"CAPWATCH_" + name: value}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
}

func TestOrderChangesNothingAndAWaitEndsWhenItSays(t *testing.T) {
	event := rapid.Custom(func(t *rapid.T) suppress.Event {
		return to(rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "account"),
			at(float64(rapid.IntRange(0, 20).Draw(t, "time")*6), suppress.Kind(rapid.IntRange(1, 6).Draw(t, "kind"))))
	})
	rapid.Check(t, func(t *rapid.T) {
		policy := settings.Defaults[suppress.Policy]()
		policy.PerDay, policy.PerWeek = rapid.IntRange(0, 2).Draw(t, "a day"), rapid.IntRange(0, 3).Draw(t, "a week")
		events := rapid.SliceOfN(event, 0, 8).Draw(t, "events")
		want := policy.Decide(events, "IN", "marketing", hour(125))
		if got := policy.Decide(rapid.Permutation(events).Draw(t, "order"), "IN", "marketing", hour(125)); got != want {
			t.Fatalf("got %+v, and in another order %+v", want, got)
		}
		if want.Verdict == suppress.Wait {
			before, after := policy.Decide(events, "IN", "", want.Until.Add(-time.Second)), policy.Decide(events, "IN", "", want.Until)
			if before.Verdict != suppress.Wait || after.Verdict != suppress.Send {
				t.Fatalf("around the end of %+v: %+v, then %+v", want, before, after)
			}
		}
	})
}
