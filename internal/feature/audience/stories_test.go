package audience_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/base/settings"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/feature/audience"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

const asha, bela, chet, dev = "919812345601", "919812345602", "919812345603", "919812345604"

type facts = []pipeline.Fact

func TestEachLateFactChangesTheVerdictAtOnce(t *testing.T) {
	w := worldAt(t, testenv.ClickHouseHTTP(t))
	w.store(pipeline.Batch{Facts: facts{status("m1", byPhone(asha), "failed", 131049, w.ago(5)), status("m0", byPhone(bela), "failed", 131026, w.ago(1))}})
	w.expect(asha, "capped", bela, "clear")
	// An unlabelled delivery may be marketing, until a send record with no recipient says otherwise.
	w.store(pipeline.Batch{Facts: facts{status("m2", byPhone(asha), "delivered", 0, w.ago(4))}})
	w.expect(asha, "clear")
	w.store(pipeline.Batch{Facts: facts{sendRecord("m2", pipeline.Contact{}, pipeline.Labels{Category: "UTILITY"}, w.ago(4))}})
	w.expect(asha, "capped")
	// A reply is hers only once something links the user id.
	w.store(pipeline.Batch{Inbound: []pipeline.InboundMessage{{Contact: byUser("IN.1"), Type: "text", Time: w.ago(-0.2)}}})
	w.expect(asha, "capped", "IN.1", "service_window")
	w.store(pipeline.Batch{Facts: facts{status("m2", pipeline.Contact{Phone: asha, UserID: "IN.1"}, "read", 0, w.ago(3))}})
	w.expect("+91 98123 45601", "service_window")
}

func TestOptOutsAndTheirLinksOutliveTheFacts(t *testing.T) {
	w := newWorld(t)
	old := w.ago(200 * 24)
	w.store(pipeline.Batch{
		Facts: facts{
			status("m1", byPhone(asha), "failed", 131050, old),
			status("m2", pipeline.Contact{Phone: bela, UserID: "IN.2"}, "read", 0, old),
			status("m3", pipeline.Contact{}, "failed", 131050, old), sendRecord("m3", byPhone(chet), pipeline.Labels{}, old),
			status("m4", pipeline.Contact{Phone: dev, UserID: "IN.4"}, "read", 0, old),
		},
		Inbound:     []pipeline.InboundMessage{{Contact: byUser("IN.22"), Previous: byUser("IN.2"), Type: "system", Time: old}},
		Preferences: []pipeline.Preference{{Contact: byUser("IN.22"), Value: "stop", Source: "reply", Time: old}},
	})
	policy := settings.Defaults[aggregate.Policy]()
	w.must(peopledb.New(w.db).SaveOptOutsAndExpireLinks(t.Context(), w.now, policy.KeepFacts))
	w.must(aggregatedb.New(w.db).ApplyPolicy(t.Context(), policy))
	for _, table := range []string{"facts", "person_facts", "inbound_messages"} {
		w.must(w.sql.Exec(t.Context(), "ALTER TABLE "+table+" MATERIALIZE TTL SETTINGS mutations_sync = 1"))
	}
	var kept, strangers uint64
	w.must(w.sql.QueryRow(t.Context(), "SELECT count() FROM person_facts").Scan(&kept))
	w.must(w.sql.QueryRow(t.Context(), "SELECT count() FROM person_links WHERE person = "+dev+" OR other = "+dev).Scan(&strangers))
	if kept+strangers != 0 {
		t.Errorf("%d facts, and %d links of someone who never opted out, outlived the retention", kept, strangers)
	}
	w.expect(asha, "opted_out", bela, "opted_out", chet, "opted_out", dev, "clear")
	w.store(pipeline.Batch{Preferences: []pipeline.Preference{{Contact: byPhone(bela), Value: "resume", Source: "meta", Time: w.now}}})
	w.expect("IN.22", "clear")
}

func TestSinceListsChangesByWhenTheyWereStored(t *testing.T) {
	w := newWorld(t)
	w.store(pipeline.Batch{
		Facts:       facts{status("m1", byPhone(asha), "failed", 131049, w.ago(2)), status("m2", byPhone("12125550100"), "failed", 131049, w.ago(50))},
		Preferences: []pipeline.Preference{{Contact: byPhone(bela), Value: "stop", Time: w.ago(900)}, {Contact: byUser("IN.3"), Value: "stop", Time: w.ago(1)}},
	})
	expect := func(since time.Time, want map[string]string) {
		t.Helper()
		list, err := w.advisor().Suppressions(t.Context(), since)
		w.must(err)
		got := map[string]string{}
		for _, s := range list.Suppressions {
			got[cmp.Or(s.Phone, s.UserID)] = s.Tag
			if s.TryOtherChannel != (s.Rule == "capped" || s.Rule == "us_number") {
				t.Errorf("%+v has the wrong advice on other channels", s)
			}
		}
		if !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	expect(time.Time{}, map[string]string{"+" + asha: "whatsapp_capped", "+" + bela: "whatsapp_opted_out", "IN.3": "whatsapp_opted_out", "+12125550100": "whatsapp_us_number"})
	since := time.Now().Add(time.Second).Truncate(time.Second)
	time.Sleep(time.Until(since))
	expect(since, map[string]string{})
	// All of these are dated before since.
	w.store(pipeline.Batch{Facts: facts{
		status("m1", byPhone(asha), "delivered", 0, w.ago(1)),
		status("m3", byPhone(dev), "failed", 131049, w.ago(20)),
		status("m4", pipeline.Contact{Phone: chet, UserID: "IN.3"}, "read", 0, w.ago(99)),
		status("m5", byPhone("12125550101"), "sent", 0, w.ago(3)),
	}})
	expect(since, map[string]string{"+" + asha: "", "+" + dev: "whatsapp_capped", "+" + chet: "whatsapp_opted_out", "+12125550101": "whatsapp_us_number"})
}

func TestTemplateFlagAndCategory(t *testing.T) {
	w := newWorld(t)
	labelled := func(f pipeline.Fact, template string) pipeline.Fact { f.Labels.Template = template; return f }
	w.store(pipeline.Batch{
		Facts: facts{
			labelled(status("m1", byPhone(asha), "failed", 131049, w.ago(30)), "sale"),
			labelled(status("m2", byPhone(bela), "failed", 131049, w.ago(3)), "other"),
			labelled(status("m3", byPhone(chet), "failed", 131049, w.ago(60)), "sale"), labelled(status("m4", byPhone(chet), "read", 0, w.ago(30)), "sale"),
		},
		Templates: []pipeline.TemplateEvent{{Account: "a", Template: "receipt", Time: w.ago(9), Change: pipeline.TemplateListed, Value: "utility"}},
	})
	answer := w.check(audience.Plan{Template: "sale"}, asha, bela, chet)
	if r := answer.Recipients[0]; answer.Summary.TemplateFailed != 1 || r.Rule != "clear" || r.TemplateFailedAt == nil || !r.TemplateFailedAt.Equal(w.ago(30)) {
		t.Errorf("only the first should be flagged: %+v", answer)
	}
	if r := w.check(audience.Plan{Template: "receipt"}, bela).Recipients[0]; r.Rule != "not_marketing" {
		t.Errorf("a utility template is held back: %+v", r)
	}
}

func TestExplain(t *testing.T) {
	w := newWorld(t)
	const id = `wamid.it's\n{x}`
	sale := pipeline.Labels{Template: "sale", Language: "en", Category: "marketing", Campaign: "winter\x1b[2J", Segment: "lapsed"}
	receipt := status("m3", pipeline.Contact{Phone: asha, UserID: "IN.1"}, "delivered", 0, w.ago(1))
	receipt.Billed = "utility"
	failure := status(id, byPhone(asha), "failed", 131049, w.ago(2))
	w.store(pipeline.Batch{Facts: facts{
		status("m1", byPhone(asha), "failed", 131049, w.ago(9)), failure, failure, sendRecord(id, pipeline.Contact{}, sale, w.ago(2.5)), receipt,
		status("m4", byPhone(bela), "failed", 131026, w.ago(1)), status("m5", pipeline.Contact{}, "failed", 131049, w.ago(1)),
	}})
	explain := func(subject string, want ...string) *audience.Explanation {
		t.Helper()
		e, err := w.advisor().Explain(t.Context(), subject, "IN")
		w.must(err)
		var page strings.Builder
		w.must(e.WriteText(&page))
		text := strings.Join(strings.Fields(page.String()), " ")
		if i := slices.IndexFunc(want, func(part string) bool { return !strings.Contains(text, part) }); i >= 0 || strings.Contains(text, "\x1b") {
			t.Errorf("%s: part %d is missing, or an escape got through:\n%s", subject, i, &page)
		}
		return e
	}
	for _, subject := range []string{id, "098123 45601", "IN.1"} {
		e := explain(subject, "from all businesses together", "under 24 hours after an earlier one", "They reach this person: 1 of 1",
			"before "+w.ago(2-24).Format(time.DateTime), "Message id: "+id, "Template: sale Language: en Category: marketing",
			"Phone number id: 880000000000202 Campaign: winter", "Segment: lapsed")
		if len(e.Timeline) != 2 || len(e.Others) != 1 || e.Others[0].ID != "m1" {
			t.Errorf("%s: timeline %v, other marketing %v", subject, e.Timeline, e.Others)
		}
	}
	explain(bela, "error 131026", "not Meta's marketing limit")
	explain("m5", "names no single recipient")
	explain("+12125550100", "No message to this person", "pause on US numbers")
	if _, err := w.advisor().Explain(t.Context(), "wamid.absent", ""); err == nil || strings.Contains(err.Error(), "absent") {
		t.Errorf("an unknown id gave %v", err)
	}
}

func TestATemplateIsUtilityOnlyIfEveryTranslationAndAccountAgrees(t *testing.T) {
	w := newWorld(t)
	listed := func(account, template, language, category string, hoursAgo float64) pipeline.TemplateEvent {
		return pipeline.TemplateEvent{Account: account, Template: template, Language: language, Time: w.ago(hoursAgo), Change: pipeline.TemplateListed, Value: category}
	}
	w.prefer(byPhone(asha), "stop", "a", 100)
	unnamedLanguage := status("m1", byPhone(bela), "delivered", 0, w.ago(1))
	unnamedLanguage.Account, unnamedLanguage.Labels = "a", pipeline.Labels{Template: "languages", Category: "marketing"}
	w.store(pipeline.Batch{Facts: facts{unnamedLanguage}, Templates: []pipeline.TemplateEvent{
		listed("a", "languages", "en", "marketing", 9), listed("a", "languages", "pt", "utility", 8),
		listed("a", "accounts", "en", "marketing", 9), listed("b", "accounts", "en", "utility", 8),
		listed("a", "agreed", "en", "utility", 9), listed("b", "agreed", "pt", "utility", 8),
		listed("a", "mended", "en", "marketing", 9), listed("a", "mended", "pt", "utility", 8), listed("a", "mended", "en", "utility", 7),
	}})
	for template, want := range map[string]string{"languages": "opted_out", "accounts": "opted_out", "agreed": "not_marketing", "mended": "not_marketing"} {
		if got := w.check(audience.Plan{Template: template}, asha).Recipients[0]; string(got.Rule) != want {
			t.Errorf("%s: got %s, want %s", template, got.Rule, want)
		}
	}
	w.policy.PerDay = 1
	w.expect(bela, "own_limit")
}

func TestPreflightSaysFirstWhatItCannotKnow(t *testing.T) {
	w := newWorld(t)
	expect := func(want string, parts ...string) *audience.Preflight {
		t.Helper()
		answer := w.check(audience.Plan{}, asha, bela, chet)
		var kinds []string
		for _, c := range answer.Summary.Caveats {
			kinds = append(kinds, fmt.Sprint(c.Kind, " ", c.Count))
		}
		var page strings.Builder
		w.must(answer.WriteText(&page))
		for _, text := range []string{page.String(), answer.Summary.Text()} {
			lacking := slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
			if strings.Join(kinds, ", ") != want || lacking || !strings.HasPrefix(text, "Read this first") || strings.Contains(text, "0.0%") {
				t.Errorf("got %v, want %s and %q:\n%s", kinds, want, parts, text)
			}
		}
		return answer
	}
	expect("no_history 3", "CAPWATCH_CLICKHOUSE_DSN")

	w.store(pipeline.Batch{Facts: facts{
		status("m1", byPhone(asha), "failed", 0, w.ago(2)), status("m2", byPhone(chet), "failed", 131026, w.ago(2)),
		status("m3", byPhone(bela), "failed", 7777, w.ago(3)), status("m4", byPhone(bela), "delivered", 0, w.ago(2)),
	}})
	answer := expect("unsure_send 1, no_risk 3, failures_without_code 2", "will cap is unknown")
	if r := answer.Recipients[0]; r.Rule != "clear" || !strings.Contains(r.Reason, "could not be read") || answer.Summary.ExpectedRate != nil {
		t.Errorf("got %+v", answer)
	}
	e, err := w.advisor().Explain(t.Context(), "m3", "")
	if err != nil || !strings.Contains(e.Why, "may or may not") {
		t.Errorf("a provider's code is explained as %+v: %v", e, err)
	}

	w.store(pipeline.Batch{Facts: facts{status("m5", byPhone(dev), "failed", 131049, w.ago(2)), status("m6", byPhone(dev), "failed", 0, w.ago(3))}})
	expect("unsure_send 1, little_history 3, failures_without_code 3", "Expect Meta to cap at least")
}
