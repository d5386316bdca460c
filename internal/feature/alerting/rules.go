package alerting

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"capwatch/internal/domain/oncall"
	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

const rulesForm = "write a list of ceilings (account, template, campaign, rate) and a list of mutes (account, template, campaign, rule, until)"

// rulesFile is the form of the file.
type rulesFile struct {
	Ceilings []ceilingEntry
	Mutes    []muteEntry
}

type ceilingEntry struct {
	detect.Match `yaml:",inline"`
	Rate         scalar
}

type muteEntry struct {
	detect.Match `yaml:",inline"`
	Rule, Until  scalar
}

// scalar is a value that is checked after decoding, so it keeps its line.
type scalar struct {
	text string
	line int
}

func (s *scalar) UnmarshalYAML(node *yaml.Node) error {
	s.line = node.Line
	return node.Decode(&s.text)
}

// loadRules reads a rules file. Any error is a *pipeline.SettingError, which
// names the line where there is one.
func loadRules(path string) (detect.Rules, error) {
	text, err := os.ReadFile(path)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return detect.Rules{}, &pipeline.SettingError{Name: path, Problem: "the rules file cannot be read: " + pathError.Err.Error(), Fix: "correct the path, or name no rules file"}
	}
	rules, err := parseRules(text)
	if wrong, ok := errors.AsType[*pipeline.SettingError](err); ok {
		wrong.Name = path
	}
	return rules, err
}

func errorAt(line int, problem, fix string) error {
	return &pipeline.SettingError{Problem: fmt.Sprintf("line %d: %s", line, problem), Fix: fix}
}

func parseRules(text []byte) (rules detect.Rules, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	var second yaml.Node
	err = decoder.Decode(new(rulesFile))
	if err == nil {
		err = decoder.Decode(&second)
	}
	if err == nil {
		return rules, errorAt(second.Line, "a second document starts", "put all rules in one")
	}
	if !errors.Is(err, io.EOF) {
		return rules, explainYAML(err)
	}
	// The structs have lost each entry's line and its empty values, which nodes keep.
	var entries struct{ Ceilings, Mutes []yaml.Node }
	if err := yaml.Unmarshal(text, &entries); err != nil {
		return rules, explainYAML(err)
	}
	ceilings, ceilingsErr := readEntries(entries.Ceilings, ceilingEntry.ceiling)
	mutes, mutesErr := readEntries(entries.Mutes, muteEntry.mute)
	return detect.Rules{Ceilings: ceilings, Mutes: mutes}, cmp.Or(ceilingsErr, mutesErr)
}

// explainYAML rewords the decoder's first complaint, which names Go types.
func explainYAML(err error) error {
	mismatch, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		return &pipeline.SettingError{Problem: strings.TrimPrefix(err.Error(), "yaml: "), Fix: "correct the YAML"}
	}
	problem := mismatch.Errors[0]
	for _, wording := range [][2]string{
		{`field (.*) not found in type .*`, `unknown key "$1"`},
		{`mapping key "(.*)" already defined.*`, "$1 is given twice"},
		{`cannot unmarshal .* into \[\].*`, "expected a list"},
		{`cannot unmarshal .* into string`, "expected one value"},
		{`cannot unmarshal .*`, "expected keys with values"},
	} {
		problem = regexp.MustCompile("(?s)"+wording[0]).ReplaceAllString(problem, wording[1])
	}
	return &pipeline.SettingError{Problem: problem, Fix: rulesForm}
}

// readEntries refuses a key with no value, since an empty name would match everything.
func readEntries[E, R any](nodes []yaml.Node, convert func(entry E, line int) (R, error)) (rules []R, _ error) {
	for _, node := range nodes {
		for pair := range slices.Chunk(node.Content, 2) {
			var value string
			if pair[1].Decode(&value) != nil || value == "" {
				return nil, errorAt(pair[1].Line, pair[0].Value+" needs one value", "give it one, or remove the key")
			}
		}
		var entry E
		if err := node.Decode(&entry); err != nil {
			return nil, explainYAML(err)
		}
		rule, err := convert(entry, node.Line)
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func (e ceilingEntry) ceiling(line int) (detect.Ceiling, error) {
	const fix = "write a rate such as 30% or 0.3"
	if e.Rate.text == "" {
		return detect.Ceiling{}, errorAt(line, "the ceiling has no rate", fix)
	}
	number, inPercent := strings.CutSuffix(e.Rate.text, "%")
	rate, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if inPercent {
		rate /= 100
	}
	inRange := rate > 0 && rate < 1 // false for NaN
	if err != nil || !inRange {
		return detect.Ceiling{}, errorAt(e.Rate.line, "the rate is not between 0% and 100%", fix)
	}
	return detect.Ceiling{Match: e.Match, Rate: rate}, nil
}

func (e muteEntry) mute(line int) (m detect.Mute, err error) {
	mutable := oncall.MutableRules()
	m = detect.Mute{Match: e.Match, Rule: e.Rule.text}
	switch {
	case m.Rule != "" && !slices.Contains(mutable, m.Rule):
		return m, errorAt(e.Rule.line, fmt.Sprintf("%q is no rule that can be muted", m.Rule), "use one of "+strings.Join(mutable, ", "))
	case m == detect.Mute{}:
		return m, errorAt(line, "this mute would silence everything", "name an account, template, campaign or rule")
	case e.Until.text == "":
		return m, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		m.Until, err = time.Parse(layout, e.Until.text)
		if err == nil {
			return m, nil
		}
	}
	return m, errorAt(e.Until.line, "until is not a time", "write 2026-12-31 or 2026-12-31T18:00:00Z")
}
