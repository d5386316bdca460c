// Command ingest moves webhooks and send records from Kafka into ClickHouse.
package main

import (
	"capwatch/internal/service"
	"capwatch/internal/services"
)

func main() { service.Main("ingest", services.Standalone(services.Ingest)) }
