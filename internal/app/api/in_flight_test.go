package api

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"capwatch/internal/base/settings"
	"capwatch/internal/feature/audience"
)

func TestWorkInFlightIsLimited(t *testing.T) {
	server := &Server{Config: settings.Defaults[Config](), Advisor: new(audience.Advisor)}
	server.Config.MaxInFlight = 1
	call := func(method, path string, body io.Reader) *httptest.ResponseRecorder {
		answer := httptest.NewRecorder()
		server.ServeHTTP(answer, httptest.NewRequest(method, "http://localhost"+path, body))
		return answer
	}
	body, upload := io.Pipe()
	first := make(chan int)
	go func() { first <- call(http.MethodPost, "/v1/check", body).Code }()
	_, _ = io.WriteString(upload, "{") // returns once the first request is at work

	if got := call(http.MethodGet, "/v1/report", nil); got.Code != 503 || got.Header().Get("Retry-After") == "" || !strings.Contains(got.Body.String(), "CAPWATCH_API_MAX_IN_FLIGHT") {
		t.Errorf("while one is at work: %d %s", got.Code, got.Body)
	}
	upload.Close()
	if got := []int{<-first, call(http.MethodGet, "/openapi.yaml", nil).Code}; got[0] != 400 || got[1] != 200 {
		t.Errorf("afterwards: %d", got)
	}
}
