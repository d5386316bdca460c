package dashboards

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// A colour has one meaning on every dashboard.
const (
	colourCapped   = "orange"
	colourFailed   = "purple" // for any other reason
	colourGood     = "green"
	colourRead     = "super-light-green"
	colourExpected = "blue"
	colourWarning  = "yellow"
	colourCritical = "red"
	colourUnknown  = "#8e8e9e" // also waiting, and context
	colourPlain    = "text"
)

// nameColours tell templates or numbers apart. Grafana's own palette starts with
// green and yellow, which would read as verdicts.
func nameColours() []string {
	return []string{"#4dc9c2", "#f28cc3", "#9db8ff", "#c9b18a", "#2f8f9d", "#b0679b"}
}

const (
	unitShare     = "percentunit"
	unitCount     = "locale" // every digit, since the counts are exact
	unitAxisCount = "short"
	unitSeconds   = "s"
	unitPace      = "mps"
	unitTime      = "time:MMM D, HH:mm"
	unitNone      = "none"
)

// property is one setting of a field, as a panel's default or as an override.
type property = dashboard.DynamicConfigValue

func unit(id string) property    { return property{Id: "unit", Value: id} }
func decimals(n int) property    { return property{Id: "decimals", Value: n} }
func width(pixels int) property  { return property{Id: "custom.width", Value: pixels} }
func blank(text string) property { return property{Id: "noValue", Value: text} }

func fixed(colour string) property {
	return property{Id: "color", Value: dashboard.FieldColor{Mode: dashboard.FieldColorModeIdFixed, FixedColor: &colour}}
}

func cell(kind, mode string) property {
	options := map[string]any{"type": kind}
	if mode != "" {
		options["mode"] = mode
	}
	return property{Id: "custom.cellOptions", Value: options}
}

func dashed() property {
	return property{Id: "custom.lineStyle", Value: map[string]any{"fill": "dash", "dash": []int{6, 6}}}
}

// step is a colour for the values from a level up.
type step struct {
	from   float64
	colour string
}

func thresholds(base string, steps ...step) *dashboard.ThresholdsConfigBuilder {
	all := []dashboard.Threshold{{Color: base}}
	for _, s := range steps {
		all = append(all, dashboard.Threshold{Value: &s.from, Color: s.colour})
	}
	return dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(all)
}

// heat shades a rate from faint to full orange.
func heat() *dashboard.ThresholdsConfigBuilder {
	var steps []step
	for i, from := range []float64{0, 0.05, 0.10, 0.15, 0.20, 0.25, 0.30, 0.40, 0.55} {
		steps = append(steps, step{from, fmt.Sprintf("rgba(255, 120, 10, %.2f)", 0.06+0.105*float64(i))})
	}
	return thresholds("transparent", steps...)
}

// word is how one value is shown.
type word struct{ value, text, colour string }

func words(all ...word) dashboard.ValueMapping {
	options := map[string]dashboard.ValueMappingResult{}
	for i, w := range all {
		options[w.value] = dashboard.ValueMappingResult{Text: &w.text, Color: &w.colour, Index: new(int32(i))}
	}
	return dashboard.ValueMapping{ValueMap: &dashboard.ValueMap{Type: dashboard.MappingTypeValueToText, Options: options}}
}

// missing words an absent value in grey. Grafana would give it the colour of
// the lowest threshold, which is usually green.
func missing(text string) dashboard.ValueMapping {
	return dashboard.ValueMapping{SpecialValueMap: &dashboard.SpecialValueMap{
		Type: dashboard.MappingTypeSpecialValue,
		Options: dashboard.DashboardSpecialValueMapOptions{
			Match:  dashboard.SpecialValueMatchNullAndNan,
			Result: dashboard.ValueMappingResult{Text: &text, Color: new(colourUnknown)},
		},
	}}
}

func verdictWords() dashboard.ValueMapping {
	return words(word{"0", "Normal", colourGood}, word{"1", "Raised", colourWarning}, word{"2", "Too high", colourCritical})
}

func qualityWords() dashboard.ValueMapping {
	return words(word{"green", "High", colourGood}, word{"yellow", "Medium", colourWarning},
		word{"red", "Low", colourCritical}, word{"", "Not reported", colourUnknown})
}
