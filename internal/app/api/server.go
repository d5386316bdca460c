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
	"sync"
	"time"

	"capwatch/internal/adapter/labelfiles"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/app/process"
	"capwatch/internal/domain/business"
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
	Advisor        *audience.Advisor
	Accounts       *labelfiles.Accounts                     // may be nil
	Tokens         *labelfiles.List[labelfiles.TokenHashes] // those of Config.BusinessTokensFile
	DefaultCountry string                                   // of phones with no country code
	Log            *slog.Logger

	start    sync.Once
	inFlight chan struct{}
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
	method string
	keys   []string // of the query, besides business and account
	answer func(*call) (any, error)
}

func routes() map[string]route {
	return map[string]route{
		"/v1/check":     {http.MethodPost, nil, check},
		"/v1/report":    {http.MethodGet, []string{"campaign", "from", "to"}, readReport},
		"/v1/alerts":    {http.MethodGet, []string{"campaign", "from", "to", "state", "limit", "cursor"}, listAlerts},
		"/openapi.yaml": {http.MethodGet, nil, func(*call) (any, error) { return specification, nil }},
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), workLimit)
	defer cancel()
	answer, err := s.answer(w.Header(), r.WithContext(ctx))
	status := http.StatusOK
	if refused, ok := errors.AsType[*httpError](err); ok {
		status, answer = refused.status, map[string]string{"error": refused.text}
	} else if wrong, ok := errors.AsType[*business.WrongScope](err); ok {
		status, answer = http.StatusBadRequest, map[string]string{"error": wrong.Error()}
	} else if wrong, ok := errors.AsType[*pipeline.SettingError](err); ok {
		s.Log.Error("the API can give no verdict", "error", wrong)
		status, answer = http.StatusServiceUnavailable, map[string]string{"error": wrong.Error()}
	} else if err != nil {
		if r.Context().Err() == nil {
			s.Log.Warn("the API could not read ClickHouse", "route", r.URL.Path, "error", err)
		}
		w.Header().Set("Retry-After", "5")
		status, answer = http.StatusServiceUnavailable, map[string]string{"error": "ClickHouse could not be read; try again"}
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
	route, ok := routes()[r.URL.Path]
	switch {
	case !ok:
		return nil, &httpError{http.StatusNotFound, "there is no such route; GET /openapi.yaml lists them"}
	case r.Method != route.method:
		header.Set("Allow", route.method)
		return nil, &httpError{http.StatusMethodNotAllowed, "use " + route.method}
	}
	if err := c.checkKeys(route.keys); err != nil {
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
