// Package api serves the API: checks before and during a send, the report, and alerts.
package api

import (
	"net"
	"strings"

	"capwatch/internal/base/tlsconfig"
	"capwatch/pipeline"
)

// DefaultAddr is where the API listens unless told otherwise.
const DefaultAddr = "127.0.0.1:8081"

// Config says where the API listens, and who may use it.
type Config struct {
	Addr               string `env:"API_ADDR" envDefault:"127.0.0.1:8081" doc:"Where to serve the API. Any address but loopback needs CAPWATCH_API_TOKEN."`
	Token              string `env:"API_TOKEN" secret:"true" doc:"The bearer token that sees all of the API. With neither this nor a tokens file, none is asked for."`
	BusinessTokensFile string `env:"BUSINESS_TOKENS_FILE" doc:"Tokens that see one business each: a table with business and token_sha256. With it, every request needs a token. See docs/businesses.md."`
	MaxRecipients      int    `env:"API_MAX_RECIPIENTS" envDefault:"10000" doc:"The most recipients that one request may check."`
	MaxInFlight        int    `env:"API_MAX_IN_FLIGHT" envDefault:"64" doc:"The most requests that the API works on at once. Another waits a second for its turn, and then gets 503."`
}

// Validate refuses to show personal data to a network without a token.
func (c Config) Validate() error {
	switch host, _, err := net.SplitHostPort(c.Addr); {
	case err != nil:
		return &pipeline.SettingError{Name: "CAPWATCH_API_ADDR", Problem: "it is not a host and a port", Fix: "write it as " + DefaultAddr}
	case strings.TrimSpace(c.Token) != c.Token:
		return &pipeline.SettingError{Name: "CAPWATCH_API_TOKEN", Problem: "it starts or ends with white space, which no header can carry", Fix: "remove that"}
	case c.isOpen() && !tlsconfig.IsLoopback(host):
		return &pipeline.SettingError{Name: "CAPWATCH_API_TOKEN", Problem: "it is not set, and CAPWATCH_API_ADDR is not a loopback address",
			Fix: "set it to a long random secret, or listen on " + DefaultAddr}
	case c.MaxInFlight < 1:
		return &pipeline.SettingError{Name: "CAPWATCH_API_MAX_IN_FLIGHT", Problem: "it is less than 1", Fix: "give a number, such as 64"}
	case c.MaxRecipients < 1:
		return &pipeline.SettingError{Name: "CAPWATCH_API_MAX_RECIPIENTS", Problem: "it is less than 1", Fix: "give a number, such as 10000"}
	}
	return nil
}

// isOpen reports whether a request needs no token.
func (c Config) isOpen() bool { return c.Token == "" && c.BusinessTokensFile == "" }
