package alerting

import (
	"testing"
	"time"

	"capwatch/internal/adapter/store/aggregatedb"
)

func TestSkewIsAnOffsetThatKeepsPaceWithTheClock(t *testing.T) {
	now := time.Date(2026, 12, 8, 12, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		offset, span time.Duration
		pace         time.Duration // of the statuses' own time, in each second
		want         time.Duration
	}{
		"a wrong zone":      {330 * time.Minute, 3 * time.Minute, time.Second, 330 * time.Minute},
		"ahead":             {-40 * time.Minute, 3 * time.Minute, time.Second, -40 * time.Minute},
		"too short to tell": {330 * time.Minute, time.Minute, time.Second, 0},
		"a usual delay":     {2 * time.Minute, 5 * time.Minute, time.Second, 0},
		"an import":         {48 * time.Hour, 5 * time.Minute, time.Minute, 0},
		"one old file":      {48 * time.Hour, 5 * time.Minute, 0, 0},
	} {
		var intake []aggregatedb.Intake
		for ago := c.span; ago >= 0; ago -= 15 * time.Second {
			intake = append(intake, aggregatedb.Intake{Stored: now.Add(-ago), Newest: now.Add(-c.offset - ago/time.Second*c.pace).Truncate(time.Minute)})
		}
		var in inputs
		if in.note(intake, now); (in.skew - c.want).Abs() > time.Minute {
			t.Errorf("%s: the skew is %v", name, in.skew)
		}
	}
}

func TestOneBadImportAmongGoodTrafficIsNoRefusalOfInput(t *testing.T) {
	now := time.Now()
	for bad, want := range map[int]int64{1: 0, 10: 9 * 5000} {
		var intake []aggregatedb.Intake
		for ago := 39; ago >= 0; ago-- {
			part := aggregatedb.Intake{Stored: now.Add(-time.Duration(ago) * 15 * time.Second), Accepted: 10}
			if ago < bad {
				part.Refused = 5000
			}
			intake = append(intake, part)
		}
		var in inputs
		if in.noteRefusals(intake); in.refused != want {
			t.Errorf("with %d bad parts, %d count as refused", bad, in.refused)
		}
	}
}
