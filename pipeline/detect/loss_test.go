package detect_test

import (
	"strings"
	"testing"
	"time"

	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

func TestLossesFoundTogetherPageOnceHoweverLateTheyAreSeen(t *testing.T) {
	found := time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
	losses := []pipeline.Loss{
		{Time: found.AddDate(0, -1, 0), Topic: "hooks", LastOffset: 4}, // too old to page
		{Time: found, Topic: "hooks", Partition: 2, FirstOffset: 100, LastOffset: 1599},
		{Time: found.Add(time.Minute), Topic: "sends", Partition: 1, FirstOffset: 7, LastOffset: 8},
	}
	known := map[string]pipeline.Alert{}
	expect := func(after time.Duration, states ...string) []pipeline.Alert {
		t.Helper()
		changed := detect.Config{}.JudgeLosses(losses, known, found.Add(after))
		if len(changed) != len(states) {
			t.Fatalf("after %s: got %+v, want %v", after, changed, states)
		}
		for i, alert := range changed {
			if known[alert.ID] = alert; alert.State != states[i] || alert.Severity != pipeline.SeverityCritical || !detect.AboutLoss(alert) {
				t.Fatalf("after %s: got %+v, want %s", after, alert, states[i])
			}
		}
		return changed
	}

	page := expect(3*time.Hour, pipeline.StateFiring)[0]
	for _, want := range []string{"1,502 records are lost", "1,500 in topic hooks partition 2 (offsets 100 to 1599)", "2 in topic sends partition 1"} {
		if !strings.Contains(page.Text, want) {
			t.Errorf("the page lacks %q:\n%s", want, page.Text)
		}
	}
	expect(3*time.Hour + 9*time.Minute)
	if over := expect(3*time.Hour+10*time.Minute, pipeline.StateResolved)[0]; over.ID != page.ID || !over.FiredAt.Equal(page.FiredAt) {
		t.Errorf("%+v does not resolve %+v", over, page)
	}
	expect(4 * time.Hour)

	losses = append(losses, pipeline.Loss{Time: found.Add(5 * time.Hour), Topic: "hooks"})
	if next := expect(5*time.Hour, pipeline.StateFiring)[0]; next.ID == page.ID {
		t.Error("a later loss must page anew")
	}
}
