package api

import (
	"net/http"

	"capwatch/internal/app/console"
)

// gate gives the console the API's one check.
type gate struct{ *Server }

func (g gate) Admit(header http.Header, r *http.Request) (console.Caller, error) {
	c, err := g.admit(header, r)
	if err != nil {
		return console.Caller{}, err
	}
	return console.Caller{Scope: c.scope, Own: c.own, Reports: c.reports, OnCall: c.onCall, Advisor: c.advisor}, nil
}

func (g gate) Refuse(header http.Header, r *http.Request, err error) (status int, text string) {
	refused := g.refusal(header, r, err)
	return refused.status, refused.text
}
