package compat

import (
	"context"
	"fmt"
	"go/ast"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/prometheus/client_golang/prometheus"

	"capwatch/internal/adapter/store"
	"capwatch/internal/app/aggregatesvc"
	"capwatch/internal/app/api"
	"capwatch/internal/app/ingestsvc"
	"capwatch/internal/app/process"
	"capwatch/internal/app/receive"
	"capwatch/internal/base/settings"
	"capwatch/internal/dev/testenv"
)

// noter lists metrics as they are registered. A scrape would miss those that have no sample yet.
type noter struct {
	prometheus.Registerer
	sync.Mutex
	metrics []string
}

var described = regexp.MustCompile(`fqName: "(\w+)".*variableLabels: (\{.*\})\}$`)

func (n *noter) MustRegister(collectors ...prometheus.Collector) {
	for _, collector := range collectors {
		if err := n.Register(collector); err != nil {
			panic(err)
		}
	}
}

func (n *noter) Register(collector prometheus.Collector) error {
	n.Lock()
	defer n.Unlock()
	descriptions := make(chan *prometheus.Desc)
	go func() { collector.Describe(descriptions); close(descriptions) }()
	for description := range descriptions {
		n.metrics = append(n.metrics, strings.Join(described.FindStringSubmatch(description.String())[1:], ""))
	}
	return n.Registerer.Register(collector)
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// runServices runs every service until the test ends, and returns each listener's address.
func runServices(t *testing.T, registry prometheus.Registerer) map[string]string {
	addresses := map[string]string{"receive": freeAddress(t), "api": freeAddress(t), "monitor": freeAddress(t)}
	env := map[string]string{
		"CAPWATCH_CLICKHOUSE_DSN": testenv.ClickHouse(t), "CAPWATCH_APP_SECRET": "secret", "CAPWATCH_SENDS_TOKEN": "sixteen-characters",
		"CAPWATCH_RECEIVE_ADDR": addresses["receive"], "CAPWATCH_API_ADDR": addresses["api"], "CAPWATCH_METRICS_ADDR": addresses["monitor"],
	}
	for _, setting := range testenv.KafkaEnv(testenv.Kafka(t)) {
		name, value, _ := strings.Cut(setting, "=")
		env[name] = value
	}
	config, err := settings.From[struct {
		Ingest    ingestsvc.Config
		Aggregate aggregatesvc.Config
		Receive   receive.ServiceConfig
		API       api.ServiceConfig
		Monitor   process.MonitorConfig
	}](env)
	if err != nil {
		t.Fatal(err)
	}
	log, ready := slog.New(slog.DiscardHandler), new(process.Readiness)
	db, err := store.Open(t.Context(), config.Ingest.Store, log)
	if err != nil {
		t.Fatal(err)
	}
	ctx, fail := context.WithCancelCause(t.Context())
	var running sync.WaitGroup
	t.Cleanup(func() { running.Wait(); db.Close() })
	for _, name := range []string{"ingest", "aggregate", "receive", "api"} {
		ready.Expect(name)
	}
	running.Go(func() { fail(process.Monitor(ctx, config.Monitor, prometheus.NewRegistry(), ready.Err, log)) })
	running.Go(func() { fail(ingestsvc.Run(ctx, config.Ingest, registry, ready, log)) })
	running.Go(func() { fail(aggregatesvc.Run(ctx, config.Aggregate, registry, ready, log)) })
	running.Go(func() { fail(receive.Run(ctx, config.Receive, registry, ready, log)) })
	running.Go(func() {
		fail(api.Run(ctx, config.API, db, testenv.Must(api.Listen(ctx, config.API.API, false, log))(t), ready, log))
	})
	for deadline := time.Now().Add(4 * time.Minute); ready.Err() != nil; time.Sleep(50 * time.Millisecond) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			t.Fatalf("the services did not start: %v, %v", ready.Err(), context.Cause(ctx))
		}
	}
	return addresses
}

func TestReleasedMetricsAndRoutes(t *testing.T) {
	registry := &noter{Registerer: prometheus.NewRegistry()}
	addresses := runServices(t, registry)
	registry.Lock()
	Hold(t, "metrics", registry.metrics, "Keep the metric and its labels, and add the new beside it.")
	registry.Unlock()

	// A mux cannot be listed, so each listener is asked for every path that its code spells out.
	var routes []string
	for _, path := range spelledPaths(t) {
		for listener, address := range addresses {
			for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
				if serves(t, method, "http://"+address+path) {
					routes = append(routes, listener+" "+method+" "+path)
				}
			}
		}
	}
	Hold(t, "routes", append(routes, specified(t)...), "Keep the route, its parameters and its keys.")
}

func spelledPaths(t *testing.T) (paths []string) {
	paths = []string{"/", "/runbook"} // of the console, only what others link to is promised
	listens := regexp.MustCompile(`^internal/app/`)
	pattern := regexp.MustCompile(`^"(?:[A-Z]+ )?(/[\w./-]+)(?:\{\$\})?"$`)
	eachSource(t, func(name string, file *ast.File) {
		ast.Inspect(file, func(node ast.Node) bool {
			if literal, ok := node.(*ast.BasicLit); ok && listens.MatchString(name) && !strings.Contains(name, "/console/") && pattern.MatchString(literal.Value) {
				paths = append(paths, pattern.FindStringSubmatch(literal.Value)[1])
			}
			return true
		})
	})
	return paths
}

func serves(t *testing.T, method, url string) bool {
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode != http.StatusNotFound && response.StatusCode != http.StatusMethodNotAllowed
}

// specified lists the API's parameters and keys from its OpenAPI file, which the API's own tests hold it to.
func specified(t *testing.T) (lines []string) {
	document, err := openapi3.NewLoader().LoadFromFile("../../app/api/openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			route := fmt.Sprintf("api %s %s ", method, path)
			for _, parameter := range operation.Parameters {
				lines = append(lines, route+"?"+parameter.Value.Name)
			}
			bodies := map[string]openapi3.Content{}
			if operation.RequestBody != nil {
				bodies["request"] = operation.RequestBody.Value.Content
			}
			for status, response := range operation.Responses.Map() {
				bodies[status] = response.Value.Content
			}
			for name, content := range bodies {
				if body := content["application/json"]; body != nil {
					lines = append(lines, keysOf(route+name+" ", body.Schema)...)
				}
			}
		}
	}
	return lines
}

func keysOf(prefix string, schema *openapi3.SchemaRef) (keys []string) {
	if schema == nil {
		return nil
	}
	for name, property := range schema.Value.Properties {
		keys = append(append(keys, prefix+"."+name), keysOf(prefix+"."+name, property)...)
	}
	for _, part := range schema.Value.AllOf {
		keys = append(keys, keysOf(prefix, part)...)
	}
	keys = append(keys, keysOf(prefix+".*", schema.Value.AdditionalProperties.Schema)...)
	return append(keys, keysOf(prefix+"[]", schema.Value.Items)...)
}
