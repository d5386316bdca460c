package api

import (
	"context"
	_ "embed" // the OpenAPI file
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"capwatch/internal/adapter/labelfiles"
	"capwatch/internal/adapter/store/oncalldb"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/app/console"
	"capwatch/internal/app/process"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/oncall"
	"capwatch/internal/feature/audience"
	"capwatch/pipeline"
)

//go:embed openapi.yaml
var specification []byte

// workLimit bounds how long a sender waits for a database that does not answer.
const workLimit = 30 * time.Second

// Server answers the API's requests. It logs nothing that a request holds.
type Server struct {
	Config         Config
	DB             reportdb.DB
	OnCall         oncalldb.DB
	Advisor        *audience.Advisor
	Accounts       *labelfiles.Accounts                     // may be nil
	Tokens         *labelfiles.List[labelfiles.TokenHashes] // those of Config.BusinessTokensFile
	DefaultCountry string                                   // of phones with no country code
	Zone           *time.Location                           // the installation's; nil for UTC
	Log            *slog.Logger

	console  *console.Console // may be nil
	start    sync.Once
	inFlight chan struct{}
	brakes   brakeCache
}

// httpError is a fault in the request. Its text quotes no personal data.
type httpError struct {
	status int
	text   string
}

func (r *httpError) Error() string { return r.text }

func badRequest(format string, args ...any) error {
	return &httpError{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

type route struct {
	method, path string   // the path may have one {id}
	keys         []string // of the query, besides business and account
	answer       func(*call) (any, error)
}

func routes() []route {
	return []route{
		{http.MethodPost, "/v1/check", nil, check},
		{http.MethodGet, "/v1/brake", []string{"campaign", "template"}, advise},
		{http.MethodGet, "/v1/report", []string{"campaign", "from", "to"}, readReport},
		{http.MethodGet, "/v1/alerts", []string{"campaign", "from", "to", "state", "limit", "cursor"}, listAlerts},
		{http.MethodGet, "/v1/alerts/{id}", nil, readAlert},
		{http.MethodPost, "/v1/alerts/{id}/ack", nil, acknowledge},
		{http.MethodGet, "/v1/mutes", nil, listMutes},
		{http.MethodPost, "/v1/mutes", nil, addMute},
		{http.MethodDelete, "/v1/mutes/{id}", nil, endMute},
		{http.MethodGet, "/openapi.yaml", nil, func(*call) (any, error) { return specification, nil }},
	}
}

// match returns what a path has in the place of {id}.
func (r route) match(path string) (id string, ok bool) {
	before, after, hasID := strings.Cut(r.path, "{id}")
	id, starts := strings.CutPrefix(path, before)
	id, ends := strings.CutSuffix(id, after)
	return id, starts && ends && hasID == (id != "") && !strings.Contains(id, "/")
}

// find picks the call's route, and notes its id.
func find(routes []route, header http.Header, c *call) (route, error) {
	var allowed []string
	for _, route := range routes {
		id, ok := route.match(c.URL.Path)
		if ok && route.method == c.Method {
			c.id = id
			return route, c.checkKeys(route.keys)
		}
		if ok {
			allowed = append(allowed, route.method)
		}
	}
	if allowed == nil {
		return route{}, &httpError{http.StatusNotFound, "there is no such route; GET /openapi.yaml lists them"}
	}
	header.Set("Allow", strings.Join(allowed, ", "))
	return route{}, &httpError{http.StatusMethodNotAllowed, "use " + strings.Join(allowed, " or ")}
}

// refusal gives any error its status and its words.
func (s *Server) refusal(header http.Header, r *http.Request, err error) *httpError {
	if refused, ok := errors.AsType[*httpError](err); ok {
		return refused
	}
	_, wrongScope := errors.AsType[*business.WrongScope](err)
	_, wrongRequest := errors.AsType[oncall.Refusal](err)
	switch {
	case wrongScope || wrongRequest:
		return &httpError{http.StatusBadRequest, err.Error()}
	case errors.Is(err, oncalldb.ErrNoAlert) || errors.Is(err, oncalldb.ErrNoMute):
		return &httpError{http.StatusNotFound, err.Error()}
	case pipeline.IsSettingError(err):
		s.Log.Error("the API can give no answer", "error", err)
		return &httpError{http.StatusServiceUnavailable, err.Error()}
	}
	header.Set("Retry-After", "5")
	if errors.Is(err, oncalldb.ErrNoBrakes) {
		return &httpError{http.StatusServiceUnavailable, err.Error()}
	}
	if r.Context().Err() == nil {
		s.Log.Warn("the API could not use ClickHouse", "error", err)
	}
	return &httpError{http.StatusServiceUnavailable, "ClickHouse could not be read; try again"}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.console != nil && s.console.Serve(w, r) {
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), workLimit)
	defer cancel()
	answer, err := s.answer(w.Header(), r.WithContext(ctx))
	status := http.StatusOK
	if err != nil {
		refused := s.refusal(w.Header(), r, err)
		status, answer = refused.status, map[string]string{"error": refused.text}
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if file, ok := answer.([]byte); ok {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(file) // the caller has gone
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // the caller has gone
}

func (s *Server) answer(header http.Header, r *http.Request) (any, error) {
	c, err := s.admit(header, r)
	if err != nil {
		return nil, err
	}
	route, err := find(routes(), header, c)
	if err != nil {
		return nil, err
	}
	s.start.Do(func() { s.inFlight = make(chan struct{}, s.Config.MaxInFlight) })
	select {
	case s.inFlight <- struct{}{}:
		defer func() { <-s.inFlight }()
		return route.answer(c)
	case <-time.After(time.Second):
		header.Set("Retry-After", "1")
		return nil, &httpError{http.StatusServiceUnavailable, "too many requests are in flight (CAPWATCH_API_MAX_IN_FLIGHT); try again"}
	}
}

// Serve answers until ctx ends, and then lets the requests under way finish.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{Handler: s, ReadHeaderTimeout: 5 * time.Second, ReadTimeout: workLimit, WriteTimeout: 3 * workLimit, IdleTimeout: 2 * time.Minute}
	return process.Serve(ctx, server, listener, 3*time.Second)
}
