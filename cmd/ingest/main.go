// Command ingest moves webhooks and send records from Kafka into ClickHouse.
package main

import (
	"os"
	"runtime/debug"

	"capwatch/internal/service"
	"capwatch/internal/services"
)

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // the heap is mostly bytes, which cost nothing to scan
	}
	service.Main(service.Program{
		Name:    "ingest",
		Purpose: "It moves webhooks and send records from Kafka into ClickHouse.",
		Example: "CAPWATCH_CLICKHOUSE_DSN=clickhouse://user:password@host:9000/capwatch",
	}, services.Standalone(services.Ingest))
}
