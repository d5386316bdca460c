package alerting

import (
	"context"
	"slices"
	"time"

	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/domain/brake"
	"capwatch/internal/domain/oncall"
	"capwatch/pipeline/detect"
)

const (
	inputsEvery = 3 * time.Second
	// A skew is believed once the statuses have kept pace with the clock for steadyFor. An import runs far faster.
	steadyFor = 2 * time.Minute
	// The newest status is known to the minute, and so wavers.
	skewWavers = 90 * time.Second
	// Less than this is an ordinary delay of webhooks.
	leastSkew = 10 * time.Minute
	// skewMemory lets a skew outlast a pause in the traffic.
	skewMemory = 30 * time.Minute
)

// inputs is what the detector needs besides the windows.
type inputs struct {
	read, first       time.Time
	accepted, refused int64
	skew              time.Duration
	skewSeen          time.Time
}

// readInputs gives the detector the mutes and Meta's notices, and notes what ingest has lately done.
func (w *Watcher) readInputs(ctx context.Context, now time.Time) error {
	if now.Sub(w.inputs.read) < inputsEvery {
		return nil
	}
	since := now.Add(-2 * day)
	mutes, err := w.db.Mutes(ctx, since)
	if err != nil {
		return err
	}
	notices, err := w.db.Notices(ctx, since)
	if err != nil {
		return err
	}
	intake, err := w.db.RecentIntake(ctx)
	if err != nil {
		return err
	}
	if w.inputs.first.Unix() <= 0 {
		if w.inputs.first, err = w.db.FirstInput(ctx); err != nil {
			return err
		}
	}
	w.detector.SetMutes(forDetector(mutes))
	w.detector.SetNotices(notices)
	w.inputs.note(intake, now)
	return nil
}

func (in *inputs) note(intake []aggregatedb.Intake, now time.Time) {
	in.read = now
	in.noteRefusals(intake)
	dated := slices.DeleteFunc(intake, func(part aggregatedb.Intake) bool { return part.Newest.Unix() <= 0 })
	if now.Sub(in.skewSeen) > skewMemory {
		in.skew = 0
	}
	if len(dated) == 0 {
		return
	}
	skewOf := func(part aggregatedb.Intake) time.Duration { return part.Stored.Sub(part.Newest) - time.Minute/2 }
	last := dated[len(dated)-1]
	if skewOf(last).Abs() < leastSkew {
		in.skew = 0
		return
	}
	for i, part := range slices.Backward(dated) {
		if (skewOf(part) - skewOf(last)).Abs() > skewWavers {
			return
		}
		if enough := len(dated)-i >= 4; enough && last.Stored.Sub(part.Stored) >= steadyFor && last.Newest.After(part.Newest) {
			in.skew, in.skewSeen = skewOf(last).Round(time.Minute), now
			return
		}
	}
}

// noteRefusals goes by the last two minutes that had input, or by more if those had little.
// One bad import among good traffic is a few of their parts, and so does not count.
func (in *inputs) noteRefusals(intake []aggregatedb.Intake) {
	const enoughItems = 20
	var parts, mostlyRefused int
	in.accepted, in.refused = 0, 0
	for _, part := range slices.Backward(intake) {
		if in.accepted+in.refused >= enoughItems && intake[len(intake)-1].Stored.Sub(part.Stored) > steadyFor {
			break
		}
		in.accepted, in.refused, parts = in.accepted+part.Accepted, in.refused+part.Refused, parts+1
		if part.Refused > part.Accepted {
			mostlyRefused++
		}
	}
	if 2*mostlyRefused < parts {
		in.refused = 0
	}
}

func (in *inputs) addTo(feed detect.Feed) detect.Feed {
	feed.Skew, feed.FirstInput, feed.Accepted, feed.Refused = in.skew, in.first, in.accepted, in.refused
	return feed
}

// brakeWatch remembers what was last stored.
type brakeWatch struct {
	brakes []detect.Brake
	saved  time.Time
}

// saveBrakes stores nothing while the detector cannot say, so that the last brakes go stale.
func (w *Watcher) saveBrakes(ctx context.Context, now time.Time, feed detect.Feed) error {
	brakes, known := w.detector.Brakes(now, feed)
	if !known || slices.Equal(brakes, w.brakes.brakes) && now.Sub(w.brakes.saved) < brake.Every {
		return nil
	}
	if err := w.db.SaveBrakes(ctx, brakes); err != nil {
		return err
	}
	w.brakes = brakeWatch{brakes, now}
	return nil
}

func forDetector(mutes []oncall.Mute) (converted []detect.Mute) {
	for _, m := range mutes {
		converted = append(converted, detect.Mute{
			Match: detect.Match{Account: m.Account, Template: m.Template, Campaign: m.Campaign}, Rule: m.Rule, From: m.Since, Until: m.Until,
		})
	}
	return converted
}
