package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/adapter/store/ingestdb"
	"capwatch/internal/adapter/store/oncalldb"
	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/base/settings"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/domain/oncall"
	"capwatch/internal/feature/audience"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
	"capwatch/pipeline/detect"
	"capwatch/pipeline/suppress"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const capped = "919812345601"

// client holds every exchange to the OpenAPI file, and notes which responses it has seen.
type client struct {
	*testing.T
	server     *Server
	conn       *store.Store
	spec       *openapi3.T
	header     http.Header
	host       string
	seen       map[string]bool
	saveBrakes func([]detect.Brake) error
}

func (c *client) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *client) call(method, target, body string, status int) []byte {
	c.Helper()
	request := func() *http.Request {
		r := httptest.NewRequest(method, target, strings.NewReader(body))
		r.Host, r.Header = c.host, c.header
		return r
	}
	answer, r := httptest.NewRecorder(), request()
	c.server.ServeHTTP(answer, request())
	if answer.Code != status || status != http.StatusOK && strings.Contains(answer.Body.String(), capped) {
		c.Fatalf("%s %s: want %d, and no phone in an error; got %d %s", method, target, status, answer.Code, answer.Body)
	}
	found := &call{Request: r}
	route, err := find(routes(), http.Header{}, found)
	if err != nil {
		return nil
	}
	path := c.spec.Paths.Value(route.path)
	input := &openapi3filter.RequestValidationInput{Request: r, PathParams: map[string]string{"id": found.id},
		Route:   &routers.Route{Spec: c.spec, Path: route.path, PathItem: path, Method: method, Operation: path.GetOperation(method)},
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, IncludeResponseStatus: true}}
	if status == http.StatusOK {
		c.must(openapi3filter.ValidateRequest(c.Context(), input))
	}
	c.must(openapi3filter.ValidateResponse(c.Context(), &openapi3filter.ResponseValidationInput{RequestValidationInput: input,
		Status: status, Header: answer.Header(), Body: io.NopCloser(bytes.NewReader(answer.Body.Bytes())), Options: input.Options}))
	c.seen[fmt.Sprint(method, route.path, status)] = true
	return answer.Body.Bytes()
}

// forbidUnlistedKeys makes a key that the file does not describe fail a test.
// The file itself allows them, so that a client survives an addition.
func forbidUnlistedKeys(schema *openapi3.SchemaRef) {
	if schema == nil {
		return
	}
	if len(schema.Value.Properties) > 0 {
		schema.Value.AdditionalProperties.Has = new(false)
	}
	for _, inner := range append(slices.Collect(maps.Values(schema.Value.Properties)), schema.Value.Items, schema.Value.AdditionalProperties.Schema) {
		forbidUnlistedKeys(inner)
	}
}

func TestTheAPIKeepsToItsOpenAPIFile(t *testing.T) {
	var log bytes.Buffer
	c := &client{T: t, host: "localhost:8081", header: http.Header{"Content-Type": {"application/json"}}, seen: map[string]bool{}}
	db, err := store.Open(t.Context(), store.Config{DSN: testenv.ClickHouse(t)}, slog.New(slog.DiscardHandler))
	c.must(err)
	c.conn = db
	c.server = &Server{Config: settings.Defaults[Config](), DB: reportdb.New(db), OnCall: oncalldb.New(db), Advisor: audience.New(peopledb.New(db), settings.Defaults[suppress.Policy]()),
		DefaultCountry: "IN", Log: slog.New(slog.NewTextHandler(&log, nil))}
	c.spec, err = openapi3.NewLoader().LoadFromData(specification)
	c.must(err)
	c.must(c.spec.Validate(t.Context()))
	var described []string
	for path, item := range c.spec.Paths.Map() {
		for method, operation := range item.Operations() {
			for status, response := range operation.Responses.Map() {
				described = append(described, method+path+status)
				for _, content := range response.Value.Content {
					forbidUnlistedKeys(content.Schema)
				}
			}
		}
	}

	failedAt := time.Now().UTC().Truncate(time.Hour).Add(-2 * time.Hour)
	c.must(ingestdb.New(db).Insert(t.Context(), &pipeline.Batch{Facts: []pipeline.Fact{{MessageID: "m1", Kind: pipeline.KindFailed, Code: 131049, Time: failedAt,
		Contact: pipeline.Contact{Phone: capped, Person: 919812345601}, Labels: pipeline.Labels{Template: "sale"}}}}))
	hour := aggregate.Span{From: failedAt, To: failedAt.Add(time.Hour)}
	c.must(aggregatedb.New(db).Recompute(t.Context(), hour))
	c.must(aggregatedb.New(db).RollUp(t.Context(), hour))
	c.checks(failedAt)
	c.pages(failedAt)
	c.incidents()
	c.brakes()
	if report := c.call("GET", "/v1/report", "", 200); !bytes.Contains(report, []byte(`"totals":{"attempted":1,"delivered":0,"read":0,"failed":1,"capped":1}`)) {
		t.Errorf("the report is %s", report)
	}
	for _, target := range []string{"report?from=soon", "report?from=2999-01-01T00:00:00Z", "alerts?limit=0", "alerts?limit=1001", "alerts?state=x", "alerts?cursor=x"} {
		c.call("GET", "/v1/"+target, "", 400)
	}
	c.call("GET", "/openapi.yaml?version=2", "", 400)
	c.call("GET", "/v1/check/"+capped, "", 404)
	c.call("GET", "/v1/check", "", 405)

	const body = `{"recipients": ["` + capped + `"]}`
	everyRoute := func(status int) {
		t.Helper()
		for _, route := range routes() {
			path := strings.Replace(route.path, "{id}", "a", 1)
			switch {
			case status == 503 && path == "/openapi.yaml":
			case status == 400:
				c.call(route.method, path+"?unknown=1", "", 400)
			case path == "/v1/brake":
				c.server.brakes.readAt = time.Time{}
				c.call(route.method, path+"?campaign=sale", "", status)
			case status != 200 || route.method != http.MethodDelete:
				c.call(route.method, path, map[string]string{"POST/v1/check": body, "POST/v1/mutes": `{"campaign": "x"}`}[route.method+path], status)
			}
		}
	}
	everyRoute(400)
	c.header.Set("Sec-Fetch-Site", "cross-site")
	c.call("POST", "/v1/mutes", `{"campaign": "x"}`, 403)
	c.header.Del("Sec-Fetch-Site")
	c.host = "capwatch.example"
	everyRoute(403)
	c.server.Config.Token = "secret"
	everyRoute(401)
	c.header.Set("Authorization", "Bearer secre")
	everyRoute(401)
	c.header.Set("Authorization", "Bearer secret")
	c.must(aggregatedb.New(db).SaveBrakes(t.Context(), nil))
	everyRoute(200)
	db.Close()
	everyRoute(503)
	if text := log.String(); text == "" || strings.Contains(text, capped) || strings.Contains(text, "secret") {
		t.Errorf("the log must tell of the outage, and of no phone or token:\n%s", text)
	}
	if untried := slices.DeleteFunc(described, func(response string) bool { return c.seen[response] }); len(untried) > 0 {
		t.Errorf("the file describes responses that were never given: %v", untried)
	}
}

func (c *client) checks(failedAt time.Time) {
	verdicts := func(body string) (got string) {
		var answer audience.Preflight
		c.must(json.Unmarshal(c.call("POST", "/v1/check", body, 200), &answer))
		for _, r := range answer.Recipients {
			got += fmt.Sprintf("%s=%s;", r.Recipient, r.Verdict.Verdict)
		}
		return got
	}
	for body, want := range map[string]string{
		`{"recipients": ["098123 45601", "+12125550100", "IN.7", "nobody", ""], "template": "sale"}`:        "098123 45601=wait;+12125550100=never;IN.7=send;nobody=invalid;=invalid;",
		`{"recipients": ["+919812345601"], "category": "utility"}`:                                          "+919812345601=send;",
		`{"recipients": ["+919812345601"], "at": "` + failedAt.AddDate(0, 0, 1).Format(time.RFC3339) + `"}`: "+919812345601=send;",
		`{"recipients": []}`: "",
	} {
		if got := verdicts(body); got != want {
			c.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
	for _, body := range []string{"", "{}", `{"recipients": [` + capped + `]}`, `{"recipients": [], "` + capped + `": 1}`, `{"recipients": []} {}`,
		`{"recipients": [], "at": "soon"}`, `{"recipients": [], "category": "news"}`} {
		c.call("POST", "/v1/check", body, 400)
	}
	c.call("POST", "/v1/check", `{"recipients": [`+strings.Repeat(`"1",`, 10000)+`"1"]}`, 413)
	c.call("POST", "/v1/check", `{"recipients": ["`+strings.Repeat("1", 3<<20)+`"]}`, 413)
}

// pages reads five alerts two at a time, while newer ones fire.
func (c *client) pages(start time.Time) {
	save := func(id string, minute int) {
		c.must(aggregatedb.New(c.conn).SaveAlerts(c.Context(), []pipeline.Alert{{ID: id, State: "firing", Severity: "critical", Scope: "campaign",
			Account: "1", Rule: pipeline.RuleCappedRateSpike, Name: "sale", CauseKind: "other", FirstCauseKind: "other",
			FiredAt: start.Add(time.Duration(minute) * time.Minute), Affects: []pipeline.Affected{{Name: "other"}}}}))
	}
	for id, minute := range map[string]int{"a": 3, "b": 2, "c": 2, "d": 2, "e": 1} {
		save(id, minute)
	}
	var got string
	for cursor := new(""); cursor != nil; {
		var page alertPage
		c.must(json.Unmarshal(c.call("GET", "/v1/alerts?limit=2&state=firing"+strings.TrimSuffix("&cursor="+*cursor, "&cursor="), "", 200), &page))
		for _, alert := range page.Alerts {
			got += alert.ID
		}
		got, cursor = got+"|", page.NextCursor
		save("new"+got, 9)
	}
	if resolved := c.call("GET", "/v1/alerts?state=resolved", "", 200); got != "ab|cd|e|" || !bytes.Contains(resolved, []byte(`"alerts":[]`)) {
		c.Errorf("the pages are %s, and the resolved alerts %s", got, resolved)
	}
}

func TestOnlyLoopbackGoesWithoutAToken(t *testing.T) {
	for addr, open := range map[string]bool{DefaultAddr: true, "localhost:1": true, "[::1]:1": true, ":8081": false, "0.0.0.0:8081": false, "api.example:80": false} {
		if err := (Config{Addr: addr, MaxRecipients: 1, MaxInFlight: 1}).Validate(); (err == nil) != open {
			t.Errorf("%s with no token: %v", addr, err)
		}
		if err := (Config{Addr: addr, Token: "secret", MaxRecipients: 1, MaxInFlight: 1}).Validate(); err != nil {
			t.Errorf("%s with a token: %v", addr, err)
		}
	}
	if settings.Defaults[Config]().Addr != DefaultAddr {
		t.Error("DefaultAddr is not the setting's default")
	}
}

func (c *client) incidents() {
	c.call("GET", "/v1/alerts/none", "", 404)
	c.call("POST", "/v1/alerts/none/ack", "", 404)
	c.call("POST", "/v1/mutes", `{"alert_id": "none"}`, 404)
	for _, body := range []string{`{}`, `{"rule": "PipelineBlind"}`, `{"campaign": "x", "until": "2020-01-01T00:00:00Z"}`, `{"campaign": "x", "until": "2999-01-01T00:00:00Z"}`,
		`{"campaign": "x", "alert_id": "a"}`, `{"name": "x"}`, `{"campaign": "x", "note": "` + strings.Repeat("n", 513) + `"}`} {
		c.call("POST", "/v1/mutes", body, 400)
	}
	c.call("POST", "/v1/alerts/a/ack", `{"note": "it's <mine>"}`, 200)
	var mute oncall.Mute
	c.must(json.Unmarshal(c.call("POST", "/v1/mutes", `{"alert_id": "a"}`, 200), &mute))
	if listed := c.call("GET", "/v1/mutes", "", 200); mute.Campaign != "sale" || !bytes.Contains(listed, []byte(mute.ID)) {
		c.Errorf("the mute is %+v, and the list %s", mute, listed)
	}
	c.call("DELETE", "/v1/mutes/"+mute.ID, "", 200)
	c.call("DELETE", "/v1/mutes/"+mute.ID, "", 404)

	var incident oncall.Incident
	c.must(json.Unmarshal(c.call("GET", "/v1/alerts/a", "", 200), &incident))
	var got []string
	for _, event := range incident.Timeline {
		got = append(got, event.Event)
	}
	if !slices.Equal(got, []string{"fired", "joined", "acknowledged", "muted", "unmuted"}) || incident.Timeline[2].Detail != "it's <mine>" {
		c.Errorf("the timeline is %+v", incident.Timeline)
	}
}

func (c *client) brakes() {
	c.call("GET", "/v1/brake?campaign=sale", "", 503) // no aggregator has run
	c.call("GET", "/v1/brake", "", 400)
	c.must(aggregatedb.New(c.conn).SaveBrakes(c.Context(), []detect.Brake{
		{Account: "1", Scope: "campaign", Name: "sale", Advice: "stop", AlertID: "a"}, {Account: "1", Scope: "template", Name: "offer", Advice: "slow"},
		{Account: "2", Scope: "account", Name: "2", Advice: "slow"},
	}))
	c.server.brakes.readAt = time.Time{}
	for query, want := range map[string]string{
		"account=1&campaign=sale&template=offer": `"advice":"stop","reason":"","alert_id":"a"`, "account=1&campaign=new&template=offer": `"slow"`,
		"account=1&campaign=new&template=": `"go"`, "account=3&campaign=sale": `"go"`, "account=2&campaign=any": `"slow"`, "campaign=&template=offer": `"slow"`,
	} {
		if got := c.call("GET", "/v1/brake?"+query, "", 200); !bytes.Contains(got, []byte(want)) {
			c.Errorf("%s: %s", query, got)
		}
	}
}
