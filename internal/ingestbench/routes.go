package ingestbench

import (
	"context"
	"os"
	"os/exec"
	"strings"
)

const (
	routeOurs     = "capwatch"
	routePeer     = "kafka-engine"
	routeThinPeer = "kafka-engine-thin"
	routeStdlib   = "encoding-json"
	routeFetch    = "fetch-only"
)

// route is one way through the topic. start returns its consumer, or nil if
// ClickHouse itself consumes.
type route struct {
	name  string
	table string // where its rows go, if anywhere
	start func(context.Context, *run) (*exec.Cmd, error)
}

func routes() []route {
	return []route{
		{routeOurs, "facts", func(ctx context.Context, r *run) (*exec.Cmd, error) { return r.spawn(ctx, r.ingest) }},
		{routePeer, "facts", startPeer(fullView)},
		{routeThinPeer, "thin", startPeer(thinTable, thinView)},
		{routeStdlib, "facts", startConsumer(routeStdlib)},
		{routeFetch, "", startConsumer(routeFetch)},
	}
}

// RouteNames lists the routes.
func RouteNames() (names []string) {
	for _, route := range routes() {
		names = append(names, route.name)
	}
	return names
}

func startConsumer(name string) func(context.Context, *run) (*exec.Cmd, error) {
	return func(ctx context.Context, r *run) (*exec.Cmd, error) {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		return r.spawn(ctx, self, consumerArgument, name)
	}
}

// spawn passes on the environment, so that a setting can be tried.
func (r *run) spawn(ctx context.Context, program string, arguments ...string) (*exec.Cmd, error) {
	consumer := exec.CommandContext(ctx, program, arguments...)
	consumer.Env = append(os.Environ(), "CAPWATCH_KAFKA_BROKERS="+strings.Join(r.topic.config.Brokers, ","),
		"CAPWATCH_KAFKA_GROUP="+r.group, "CAPWATCH_CLICKHOUSE_DSN="+r.dsn, "CAPWATCH_LOG_LEVEL=warn")
	consumer.Stderr = r.progress
	return consumer, consumer.Start()
}
