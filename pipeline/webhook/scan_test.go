package webhook

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEscapedStringsEndWhereEncodingJSONEndsThem(t *testing.T) {
	piece := rapid.SampledFrom([]string{`\"`, `\"`, `\"`, `\\`, `"`, `\`, `a`, `ab`, `template`, ` `, `é`, "\x1f", `\n`, `#`, `]`, "\xa2", "\xdc"})
	rapid.Check(t, func(r *rapid.T) {
		for range 50 {
			text := `"\"` + strings.Join(rapid.SliceOfN(piece, 0, 16).Draw(r, "pieces"), "") + `",12345678`
			reader := json.NewDecoder(strings.NewReader(text))
			invalid := reader.Decode(new(string)) != nil
			if end, _, err := scanString(text, 0); invalid != (err != nil) || !invalid && end != int(reader.InputOffset()) {
				r.Fatalf("%q ends at %d with %v; encoding/json says %d, invalid: %t", text, end, err, reader.InputOffset(), invalid)
			}
		}
	})
}
