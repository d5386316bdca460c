// Command receive puts webhooks and send records from HTTP on their Kafka topics.
package main

import (
	"capwatch/internal/service"
	"capwatch/internal/services"
)

func main() { service.Main("receive", services.Standalone(services.ReceiveAlone)) }
