package tlsconfig

import (
	"net/netip"
	"strings"
)

// IsLoopback reports whether what is sent to host stays on this machine, and so needs no TLS.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
