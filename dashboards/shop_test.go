package dashboards_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/grafana/grafana-plugin-sdk-go/data"

	"capwatch/internal/adapter/grafana"
	"capwatch/internal/dev/grafanatest"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/feature/sim"
	"capwatch/pipeline"
)

const day = 24 * time.Hour

// awkwardNames are campaigns and templates. Some are parts of others, so that a
// filter which splits or trims a name picks up the wrong messages.
func awkwardNames() []string {
	return []string{`O'Brien's`, `back\`, `\') OR 1=1 --`, "a,b", "a", "b", "दिवाली सेल", "50% off + \"more\" &x=y", "<b>$5?</b>"}
}

// shop is simulated traffic that goes through the pipeline, with its truth.
type shop struct {
	*grafanatest.Stack
	grafana.Provisioning
	scenario sim.Scenario
	messages []sim.Message
	// The bad campaign starts, goes bad three minutes later, and stops.
	end, saleStarts, saleStops time.Time
}

// TestShop runs the committed files' queries as Grafana's user, with the
// compose stack's grants. The parts share one database, and run in order.
func TestShop(t *testing.T) {
	testenv.SkipIfQuick(t)
	stack, err := grafanatest.StartStack(t.Context(), testenv.Root(t))
	if err != nil {
		t.Fatal(err)
	}
	defer stack.Close()
	// The shop repeats every two days, so ending at the same point gives the same traffic whenever this runs.
	s := &shop{Stack: stack, Provisioning: generated(t), end: time.Now().Add(-12 * time.Hour).Truncate(2 * day).Add(12 * time.Hour)}
	s.saleStarts, s.saleStops = s.end.Add(-48*time.Minute), s.end.Add(-33*time.Minute)
	s.scenario = sim.ShopOptions{Seed: 1, End: s.end, Days: 8, Scale: 0.4}.History()
	s.scenario.Mess.Broken = 0.001
	for i, name := range awkwardNames() {
		s.scenario.Streams = append(s.scenario.Streams, sim.Stream{
			Sender:   sim.Sender{Account: "2002", Number: "3003", Display: "915550009222"},
			Campaign: name, Template: name, Category: "marketing", Labelling: sim.SendRecord, Retries: 0.05,
			Start: s.end.Add(-3 * time.Hour), Phases: []sim.Phase{{Minutes: 1, PerMinute: float64(40 + 7*i), Capped: 0.1}},
		})
	}
	s.scenario.Streams = append(s.scenario.Streams, sim.Stream{
		Sender:  s.scenario.Streams[0].Sender,
		Journey: "resend", Template: "resend", Category: "marketing", Labelling: sim.SendRecord, Retries: 0.3,
		Countries: []sim.Share{{Name: "IN", Weight: 9}, {Name: "US", Weight: 1}},
		Start:     s.end.Add(-4 * day), Phases: []sim.Phase{{Minutes: 2000, PerMinute: 0.1, Capped: 0.3}},
	})
	s.messages = slices.Collect(s.scenario.Messages())

	if !t.Run("rules follow the incident", s.rulesFollowTheIncident) {
		return // it loads the traffic
	}
	t.Run("every query runs", s.everyQueryRuns)
	t.Run("no data is never a number", s.noDataIsNeverANumber)
	t.Run("filters", s.filtersPickExactlyTheirMessages)
	t.Run("a choice with no traffic stays", s.aChoiceWithNoTrafficIsStillOffered)
	t.Run("series", s.seriesMatchTheTruth)
	t.Run("overview", s.overview)
	t.Run("campaign", s.campaign)
	t.Run("templates", s.templates)
	t.Run("audience", s.audience)
	t.Run("suppression", s.suppression)
	t.Run("numbers", s.numbers)
	t.Run("pipeline", s.pipeline)
	t.Run("each rule mirrors its alerts", s.eachRuleMirrorsItsAlerts)
	t.Run("an escalation resolves nothing", s.anEscalationResolvesNothing)
	t.Run("a dead aggregator fires", s.aDeadAggregatorFires)
	t.Run("failures that may be caps", s.failuresThatMayBeCapsAreNeitherZeroNorNormal)
	t.Run("grants", s.grafanaReadsNothingPersonalAndWritesNothing)
	t.Run("a renamed column is noticed", s.aRenamedColumnIsNoticed)
}

// last is a view that ends with the traffic. chosen is a variable's name and its values.
func (s *shop) last(span time.Duration, chosen ...string) grafana.View {
	view := grafana.View{From: s.end.Add(-span), To: s.end}
	if len(chosen) > 0 {
		view.Chosen = map[string][]string{chosen[0]: chosen[1:]}
	}
	return view
}

// row is a result's row by column name. Numbers are float64, and NULL is nil.
type row = map[string]any

func (s *shop) frame(t *testing.T, page, name string, view grafana.View) *data.Frame {
	t.Helper()
	for _, dashboard := range s.Dashboards {
		for _, query := range dashboard.Queries() {
			if dashboard.UID == "capwatch-"+page && query.Name == name {
				frame, err := s.Plugin.Open(t.Context(), dashboard, query, view)
				if err != nil {
					t.Fatalf("%s: %v", query, err)
				}
				return frame
			}
		}
	}
	t.Fatalf("the %s dashboard has no %q", page, name)
	return nil
}

func (s *shop) rows(t *testing.T, page, name string, view grafana.View) []row {
	t.Helper()
	return rowsOf(s.frame(t, page, name, view))
}

// rowsOf calls a labelled series by its label.
func rowsOf(frame *data.Frame) (rows []row) {
	for i := 0; frame != nil && i < frame.Rows(); i++ {
		r := row{}
		for _, field := range frame.Fields {
			name := field.Name
			if label, ok := field.Labels["Name"]; ok {
				name = label
			}
			value, present := field.ConcreteAt(i)
			if !present {
				value = nil
			} else if field.Type().Numeric() {
				value = reflect.ValueOf(value).Convert(reflect.TypeFor[float64]()).Float()
			}
			r[name] = value
		}
		rows = append(rows, r)
	}
	return rows
}

// figure is a stat panel's value.
func (s *shop) figure(t *testing.T, page, name string, view grafana.View) any {
	t.Helper()
	for _, r := range s.rows(t, page, name, view) {
		for _, value := range r {
			return value
		}
	}
	return nil
}

// column maps each row's key to one of its values.
func column(rows []row, key, value string) map[string]any {
	values := map[string]any{}
	for _, r := range rows {
		values[fmt.Sprint(r[key])] = r[value]
	}
	return values
}

// truth sums the attempted messages of a view's range by a key. An empty key leaves a message out.
func (s *shop) truth(view grafana.View, key func(sim.Message) string) map[string]pipeline.Counts {
	sums := map[string]pipeline.Counts{}
	for _, m := range s.messages {
		if name := key(m); name != "" && m.Attempted > 0 && !m.Time.Before(view.From) && m.Time.Before(view.To) {
			sum := sums[name]
			sum.Add(m.Counts)
			sums[name] = sum
		}
	}
	return sums
}

func (s *shop) total(view grafana.View, keep func(sim.Message) bool) pipeline.Counts {
	return s.truth(view, func(m sim.Message) string { return when(keep(m), "all") })["all"]
}

func everything(sim.Message) bool { return true }

func when(condition bool, key string) string {
	if condition {
		return key
	}
	return ""
}

func measured(sums map[string]pipeline.Counts, measure func(pipeline.Counts) any) map[string]any {
	values := map[string]any{}
	for name, counts := range sums {
		values[name] = measure(counts)
	}
	return values
}

func ratio(part, whole int64) any {
	if whole < 30 {
		return nil
	}
	return float64(part) / float64(whole)
}

func attempted(c pipeline.Counts) any { return float64(c.Attempted) }
func failed(c pipeline.Counts) any    { return float64(c.Failed) }
func rate(c pipeline.Counts) any      { return ratio(c.Capped, c.Attempted) }
func readRate(c pipeline.Counts) any  { return ratio(c.Read, c.Delivered) }

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if wanted := reflect.ValueOf(want); wanted.Kind() == reflect.Map && wanted.Len() == 0 {
		t.Errorf("%s: the truth is empty, so this proves nothing", what)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func between(t *testing.T, what string, got any, low, high float64) {
	t.Helper()
	if value, ok := got.(float64); !ok || math.IsNaN(value) || value < low || value > high {
		t.Errorf("%s is %v, want %v to %v", what, got, low, high)
	}
}
