package console

import (
	"fmt"
	"math"
	"slices"
	"time"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/caveat"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// chart is columns in the scorecard's style. Places and sizes are percentages.
type chart struct {
	Caption, Top string
	Columns      []column
	Fired        float64
	HasExpected  bool
}

type column struct {
	Class, Title, Label           string
	X, Width, Y, Height, Expected float64 // Expected is the top of its mark, or zero for none
}

const (
	mostColumns = 30
	// fewMessages give a rate that is mostly chance.
	fewMessages = 20
)

// chartOf returns nil for an alert that is about no rate.
func (v *visit) chartOf(alert pipeline.Alert) (*chart, error) {
	measure, caption := "capped", "Share capped"
	switch alert.Rule {
	case pipeline.RuleDeliveryOutage:
		measure, caption = "failed", "Share that failed"
	case pipeline.RuleRepeatedSends:
		measure, caption = "repeats", "Share that were repeats"
	case pipeline.RuleEarlyRetries:
		measure, caption = "retries", "Share that were early retries"
	case pipeline.RulePipelineBlind, pipeline.RuleInputStopped, pipeline.RuleLabelsMissing, pipeline.RuleTooManyLabels, pipeline.RuleMetaNotice:
		return nil, nil
	}
	span, step := chartSpan(alert, time.Now().Add(-2*pipeline.WindowLength)) // a window reads low until its failures have come
	points, err := v.Reports.Course(v.ctx, span, step, alert, measure)
	if err != nil || len(points) == 0 {
		return nil, err
	}
	top := 0.1
	for _, p := range points {
		top = max(top, math.Ceil(10*float64(p.Hits)/float64(p.Attempted))/10, math.Ceil(10*p.Expected)/10)
	}
	place := func(t time.Time) float64 {
		return round(100 * t.Sub(span.From).Seconds() / span.To.Sub(span.From).Seconds())
	}
	c := &chart{Caption: caption, Top: textfmt.Rough(top), Fired: place(alert.FiredAt)}
	troubleEnds := alert.LastBadAt
	if alert.Sending { // its figures are stored only once a minute
		troubleEnds = troubleEnds.Add(time.Minute)
	}
	layout, slot, labelled := "15:04", place(span.From.Add(step)), -100.0
	if step >= time.Hour {
		layout = "2 Jan 15h"
	} else if step < time.Minute {
		layout = time.TimeOnly
	}
	for _, p := range points {
		height, at := 100*float64(p.Hits)/float64(p.Attempted)/top, p.Start.In(v.Scope.Zone()).Format(layout)
		col := column{X: round(place(p.Start) + 0.1*slot), Width: round(0.8 * slot), Y: round(100 - height), Height: round(height),
			Title: fmt.Sprintf("%s: %s of %d", at, caveat.Rate(p.Hits, p.Attempted, 0), p.Attempted)}
		if p.Attempted < fewMessages {
			col.Class = "earlier"
		} else if p.Start.Add(step).After(alert.Since) && p.Start.Before(troubleEnds) {
			col.Class = "warning"
		}
		if p.Expected > 0 && measure == "capped" {
			col.Expected, c.HasExpected = round(max(0.01, 100-100*p.Expected/top)), true
		}
		if col.X >= labelled+24 {
			col.Label, labelled = at, col.X
		}
		c.Columns = append(c.Columns, col)
	}
	return c, nil
}

// chartSpan shows the trouble, the page, and half as long again on either side.
func chartSpan(alert pipeline.Alert, now time.Time) (span aggregate.Span, step time.Duration) {
	end := slices.MaxFunc([]time.Time{alert.LastBadAt, alert.FiredAt}, time.Time.Compare)
	margin := max(time.Minute, end.Sub(alert.Since)/2)
	span = aggregate.Span{From: alert.Since.Add(-margin), To: end.Add(margin)}
	if span.To.After(now) {
		span.To = slices.MaxFunc([]time.Time{now, alert.FiredAt}, time.Time.Compare)
	}
	for _, step = range []time.Duration{10 * time.Second, 30 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 3 * time.Hour, 12 * time.Hour, day} {
		if span.To.Sub(span.From) <= mostColumns*step {
			break
		}
	}
	return aggregate.Span{From: span.From.Truncate(step), To: span.To.Truncate(step).Add(step)}, step
}

func round(percent float64) float64 { return math.Round(100*percent) / 100 }
