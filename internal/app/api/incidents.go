package api

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"capwatch/internal/domain/oncall"
)

// readBody decodes one small JSON object with no unknown key. An empty body is an empty object.
func (c *call) readBody(into any, form string) error {
	decoder := json.NewDecoder(http.MaxBytesReader(nil, c.Body, 16<<10))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		_, err = decoder.Token()
	}
	if !errors.Is(err, io.EOF) {
		return badRequest("the body must be one JSON object such as %s", form)
	}
	return nil
}

func readAlert(c *call) (any, error) { return c.onCall.Incident(c.Context(), c.id) }

func acknowledge(c *call) (any, error) {
	var request struct{ Note string }
	if err := c.readBody(&request, `{"note": "paused it"}`); err != nil {
		return nil, err
	}
	return c.onCall.Acknowledge(c.Context(), c.id, request.Note)
}

func listMutes(c *call) (any, error) {
	mutes, err := c.onCall.Mutes(c.Context(), time.Now())
	return map[string][]oncall.Mute{"mutes": append([]oncall.Mute{}, mutes...)}, err
}

func addMute(c *call) (any, error) {
	const usualLength = 24 * time.Hour
	request := struct {
		oncall.Target
		AlertID string `json:"alert_id"`
		Until   time.Time
		Note    string
	}{Until: time.Now().Add(usualLength)}
	err := c.readBody(&request, `{"campaign": "load_test", "until": "2026-12-01T09:30:00Z"}, with optional account, template, rule and note, or alert_id for the names`)
	if err == nil {
		err = c.narrow("", request.Account)
	}
	switch {
	case err != nil:
		return nil, err
	case request.AlertID == "":
		request.Account = c.scope.Account
		return c.onCall.Mute(c.Context(), request.Target, request.Until, request.Note)
	case request.Target != oncall.Target{}:
		return nil, badRequest("give alert_id or names, not both")
	}
	return c.onCall.MuteAlert(c.Context(), request.AlertID, request.Until, request.Note)
}

func endMute(c *call) (any, error) { return c.onCall.EndMute(c.Context(), c.id) }
