package aggregate

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestChunksCoverEveryMinuteAndHourOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var volumes []Volume
		minute := time.Unix(1796126400, 0)
		for range rapid.IntRange(1, 40).Draw(t, "minutes") {
			minute = minute.Add(time.Duration(rapid.IntRange(1, 200).Draw(t, "gap")) * time.Minute)
			volumes = append(volumes, Volume{minute, rapid.Uint64Range(0, 120).Draw(t, "facts")})
		}
		minutesTo := volumes[0].Minute.Truncate(time.Hour)
		hoursTo := minutesTo
		for _, c := range cut(volumes, 100) {
			if !c.minutes.From.Equal(minutesTo) || !c.hours.From.Equal(hoursTo) || c.hours.To.After(c.minutes.To) {
				t.Fatalf("chunk %v does not follow minute %v and hour %v", c, minutesTo, hoursTo)
			}
			minutesTo, hoursTo = c.minutes.To, c.hours.To
			var facts, busy uint64
			for _, v := range volumes {
				if !v.Minute.Before(c.minutes.From) && v.Minute.Before(c.minutes.To) && v.Facts > 0 {
					facts, busy = facts+v.Facts, busy+1
				}
			}
			if facts > 100 && busy > 1 {
				t.Fatalf("a chunk of %d minutes holds %d facts", busy, facts)
			}
		}
		if !hoursTo.After(minute) || !hoursTo.Equal(minutesTo) {
			t.Fatalf("the chunks end at %v, before the last minute %v", hoursTo, minute)
		}
	})
}

func TestBridgingLosesNoSpan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var spans []Span
		for _, minute := range rapid.SliceOfN(rapid.Int64Range(0, 9000), 1, 30).Draw(t, "minutes") {
			spans = append(spans, Span{time.Unix(60*minute, 0), time.Unix(60*minute+1200, 0)})
		}
		bridged := bridge(merge(spans), mostSpans)
		if len(bridged) > mostSpans {
			t.Fatalf("%d spans are left", len(bridged))
		}
		for _, span := range spans {
			covers := 0
			for _, b := range bridged {
				if !b.From.After(span.From) && !b.To.Before(span.To) {
					covers++
				}
			}
			if covers != 1 {
				t.Fatalf("%v is covered %d times by %v", span, covers, bridged)
			}
		}
	})
}
