// Command aggregate keeps the windows exact, judges them and delivers alerts.
package main

import (
	"capwatch/internal/service"
	"capwatch/internal/services"
)

func main() { service.Main("aggregate", services.Standalone(services.Aggregate)) }
