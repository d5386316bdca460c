package scorecard

import (
	"strings"
	"testing"
	"time"

	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/dev/testenv"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// monday starts the period of the tests that need no database.
func monday() time.Time { return time.Date(2026, 12, 7, 0, 0, 0, 0, time.UTC) }

func oneWeek() Options {
	return Options{Period: aggregate.Span{From: monday(), To: monday().Add(memory)}, Zone: time.UTC}
}

// promotion is a message of the outcome delivered, read or capped, some time after monday.
func promotion(person uint64, after time.Duration, outcome string) reportdb.Outcome {
	return reportdb.Outcome{Person: person, Time: monday().Add(after), Dimensions: pipeline.Dimensions{Category: "marketing", Campaign: "sale"},
		Delivered: outcome != "capped", Read: outcome == "read", Capped: outcome == "capped"}
}

// cardOf counts messages and reactions as Read does.
func cardOf(t testing.TB, conversions *Conversions, things ...any) *Card {
	options := oneWeek()
	options.Conversions = conversions
	return cardWith(t, options, things...)
}

func cardWith(t testing.TB, options Options, things ...any) *Card {
	b := newBuilder(options, nil, mostHeldBytes)
	defer b.people.close()
	for _, thing := range things {
		if message, ok := thing.(reportdb.Outcome); ok {
			must(t, b.addOutcome(message))
		} else {
			must(t, b.addReaction(thing.(reportdb.Reaction)))
		}
	}
	must(t, b.addConversions(options.Conversions))
	must(t, b.count())
	return b.card
}

func html(t testing.TB, card *Card) string {
	var page strings.Builder
	must(t, card.WriteHTML(&page))
	return page.String()
}
