package api

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"capwatch/internal/feature/report"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

const defaultPage, largestPage = 100, 1000

// spanOf reads from and to. By default they are the last 7 days, and the hour by
// which a sender's clock may be ahead.
func spanOf(query url.Values) (span aggregate.Span, err error) {
	read := func(name string, otherwise time.Time) (time.Time, error) {
		if !query.Has(name) {
			return otherwise, nil
		}
		// An offset's + that was not escaped arrives as a space.
		t, err := time.Parse(time.RFC3339, strings.Replace(query.Get(name), " ", "+", 1))
		if err != nil {
			return t, badRequest("%s must be a time such as 2026-12-01T09:30:00Z", name)
		}
		return t, nil
	}
	to, toErr := read("to", time.Now().Truncate(time.Second))
	from, fromErr := read("from", to.AddDate(0, 0, -7))
	if err := cmp.Or(toErr, fromErr); err != nil {
		return span, err
	}
	span = aggregate.Span{From: from, To: to}
	if !span.From.Before(span.To) {
		return span, badRequest("from must be before to, which is now by default")
	}
	if !query.Has("to") {
		span.To = span.To.Add(time.Hour + time.Second)
	}
	return span, nil
}

func readReport(c *call) (any, error) {
	span, err := spanOf(c.query)
	if err != nil {
		return nil, err
	}
	answer, err := report.Of(c.Context(), c.reports, report.Scope{Span: span, Campaign: c.query.Get("campaign")})
	if err == nil && !c.query.Has("to") {
		answer.To = time.Now().UTC().Truncate(time.Second)
	}
	return answer, err
}

// position is an alert's place in the list, so a new alert shifts no page.
type position struct {
	FiredAt time.Time `json:"t"`
	ID      string    `json:"i"`
}

func newestFirst(a, b position) int {
	return cmp.Or(b.FiredAt.Compare(a.FiredAt), cmp.Compare(a.ID, b.ID))
}

func positionOf(alert pipeline.Alert) position { return position{alert.FiredAt, alert.ID} }

type alertPage struct {
	Alerts     []pipeline.Alert `json:"alerts"`
	NextCursor *string          `json:"next_cursor"`
}

func listAlerts(c *call) (any, error) {
	query := c.query
	span, err := spanOf(query)
	if err != nil {
		return nil, err
	}
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(defaultPage)))
	if err != nil || limit < 1 || limit > largestPage {
		return nil, badRequest("limit must be from 1 to %d", largestPage)
	}
	state := query.Get("state")
	if state != "" && state != pipeline.StateFiring && state != pipeline.StateResolved {
		return nil, badRequest("state must be firing or resolved")
	}
	var after *position
	if cursor := query.Get("cursor"); cursor != "" {
		if text, err := base64.RawURLEncoding.DecodeString(cursor); err != nil || json.Unmarshal(text, &after) != nil {
			return nil, badRequest("cursor must be the next_cursor of an earlier page")
		}
	}

	alerts, err := c.reports.Alerts(c.Context(), span)
	if err != nil {
		return nil, err
	}
	alerts = slices.DeleteFunc(report.About(query.Get("campaign"), alerts), func(a pipeline.Alert) bool {
		otherState := state != "" && a.State != state
		onEarlierPage := after != nil && newestFirst(positionOf(a), *after) <= 0
		return otherState || onEarlierPage
	})
	slices.SortFunc(alerts, func(a, b pipeline.Alert) int { return newestFirst(positionOf(a), positionOf(b)) })
	if len(alerts) <= limit {
		return alertPage{Alerts: alerts}, nil
	}
	last, err := json.Marshal(positionOf(alerts[limit-1]))
	return alertPage{alerts[:limit], new(base64.RawURLEncoding.EncodeToString(last))}, err
}
