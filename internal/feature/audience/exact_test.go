package audience_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"capwatch/internal/adapter/store/ingestdb"
	"capwatch/internal/feature/audience"
	"capwatch/pipeline"
	"capwatch/pipeline/phone"
	"capwatch/pipeline/suppress"
)

// life is all that happened to one human being, under these names.
type life struct {
	names []string // as an audience gives them
	pipeline.Batch
}

// lives draws every field on its own, so that facts contradict each other in every way.
func lives(n int, now time.Time) *rapid.Generator[life] {
	spellings := [][3]string{
		{"IN", "9198%08d", "9198%08d"}, {"BR", "551198%07d", "55118%07d"}, {"MX", "5255%08d", "52155%08d"},
		{"AR", "5411%08d", "54911%08d"}, {"CA", "14165%06d", "14165%06d"}, {"IN", "9197%08d", "9197%08d"}, {"US", "12125%06d", "12125%06d"},
	}[n%7]
	first, second, changed := fmt.Sprintf(spellings[1], n), fmt.Sprintf(spellings[2], n), fmt.Sprintf("9196%08d", n)
	user, changedUser := fmt.Sprintf("%s.%dA", spellings[0], n), fmt.Sprintf("IN.%dB", n)
	return rapid.Custom(func(t *rapid.T) (l life) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), uint64(n)))
		one := func(of ...string) string { return of[random.IntN(len(of))] }
		when := func() time.Time { return now.Add(-time.Duration(1+random.IntN(40)) * 6 * time.Hour) }
		sender := func() pipeline.Sender { return pipeline.Sender{Account: one("", "a", "a", "b")} }
		anyName := func() pipeline.Contact {
			return []pipeline.Contact{byPhone(first), byPhone(second), byUser(user), byPhone(changed), byUser(changedUser), {Phone: second, UserID: user}}[random.IntN(6)]
		}
		l.names = []string{"+" + first, "+" + second, user, "+" + changed, changedUser}
		for m := range random.IntN(10) {
			who, start := anyName(), when()
			for range 1 + random.IntN(4) {
				fact := status(fmt.Sprintf("wamid.%d.%d", n, m), who, one("sent", "delivered", "read", "failed", "failed", "failed", "deleted", "", ""), 0,
					start.Add(time.Duration(random.IntN(2))*6*time.Hour))
				if fact.Status == "" {
					fact.Kind = pipeline.KindSend
				}
				if fact.Status == "failed" || fact.Status == "" && random.IntN(4) == 0 {
					fact.Code = []uint32{131049, 131049, 131049, 131049, 131049, 131066, 131026, 131047, 131048, 0}[random.IntN(10)]
					if random.IntN(40) == 0 {
						fact.Code = 131050
					}
				}
				if random.IntN(4) == 0 {
					fact.Contact = pipeline.Contact{}
				}
				fact.Sender, fact.Billed = sender(), one("", "", "", "", "marketing", "utility", "service")
				fact.Labels = pipeline.Labels{Template: one("", "sale", "moved", "back", "listed"), Language: one("", "", "en", "pt"), Category: one("", "", "", "marketing", "utility")}
				fact.Listed = pipeline.Listed{Category: one("", "", "marketing", "utility"), Language: one("", "", "en")}
				l.Facts = append(l.Facts, fact)
			}
		}
		for range random.IntN(3) {
			l.Inbound = append(l.Inbound, pipeline.InboundMessage{Contact: anyName(), Time: when(), Type: one("text", "button", "system")})
		}
		if random.IntN(3) == 0 {
			l.Inbound = append(l.Inbound, pipeline.InboundMessage{Type: "system", Time: when(),
				Contact: pipeline.Contact{Phone: changed, UserID: changedUser}, Previous: pipeline.Contact{Phone: one(first, ""), UserID: user}})
		}
		for range max(0, random.IntN(8)-4) {
			l.Preferences = append(l.Preferences, pipeline.Preference{Sender: sender(), Contact: anyName(), Time: when(), Value: one("stop", "resume", "signup"),
				Source: one("meta", "meta", "reply", "provider", "manual")})
		}
		return l
	})
}

// folded is a row of the SQL view that defines a message.
type folded struct {
	time                      time.Time
	account, category, billed string
	delivered, failed, capped bool
	code                      uint32
}

func (w *world) foldedBy(at time.Time) map[string]folded {
	rows, err := w.sql.Query(w.Context(), fmt.Sprintf(`
SELECT id, time, account, category, billed_category, toBool(delivered), toBool(failed), toBool(capped), toUInt32(error_code)
FROM fold_messages(from = 0, to = 4294967295, since = 0, until = %d) WHERE attempted OR has_send_record`, at.Unix()+1))
	w.must(err)
	defer rows.Close()
	messages := map[string]folded{}
	for rows.Next() {
		var id string
		var m folded
		w.must(rows.Scan(&id, &m.time, &m.account, &m.category, &m.billed, &m.delivered, &m.failed, &m.capped, &m.code))
		messages[id] = m
	}
	w.must(rows.Err())
	return messages
}

// sameAs returns whether a contact is the person of this name, by following every link.
func (l life) sameAs(name string) func(pipeline.Contact) bool {
	numbers := func(contacts ...pipeline.Contact) (all []uint64) {
		for _, c := range contacts {
			all = append(all, phone.Person(c.Phone, ""), phone.Person("", c.UserID))
		}
		return slices.DeleteFunc(all, func(n uint64) bool { return n == 0 })
	}
	var links [][]uint64
	for _, f := range l.Facts {
		links = append(links, numbers(f.Contact))
	}
	for _, m := range l.Inbound {
		links = append(links, numbers(m.Contact, m.Previous))
	}
	for _, p := range l.Preferences {
		links = append(links, numbers(p.Contact))
	}
	theirs := numbers(audience.ParseRecipient(name, "").Contact)
	isTheirs := func(n uint64) bool { return slices.Contains(theirs, n) }
	for range 4 {
		for _, link := range links {
			if slices.ContainsFunc(link, isTheirs) {
				theirs = append(theirs, link...)
			}
		}
	}
	return func(c pipeline.Contact) bool { return slices.ContainsFunc(numbers(c), isTheirs) }
}

// bruteForce shares no code with the policy or with the store's fold. It finds
// the end of a wait by trying each later time.
func (l life) bruteForce(name string, messages map[string]folded, policy suppress.Policy, at time.Time) (rule suppress.Rule, until time.Time) {
	isThem, theirs := l.sameAs(name), map[string]bool{}
	facts := slices.DeleteFunc(slices.Clone(l.Facts), func(f pipeline.Fact) bool { return f.Time.After(at) })
	for _, f := range l.Facts {
		theirs[f.MessageID] = theirs[f.MessageID] || isThem(f.Contact)
	}
	preferences := slices.DeleteFunc(slices.Clone(l.Preferences), func(p pipeline.Preference) bool { return p.Time.After(at) || !isThem(p.Contact) })
	for _, f := range facts {
		if f.Code == 131050 && theirs[f.MessageID] {
			preferences = append(preferences, pipeline.Preference{Sender: f.Sender, Time: f.Time, Value: "stop", Source: "131050"})
		}
		m := messages[f.MessageID]
		marketing := m.billed == "marketing" || m.billed == "(unknown)" && (m.category == "marketing" || m.category == "(unknown)")
		if theirs[f.MessageID] && m.delivered && marketing && f.Kind != pipeline.KindRead && f.Kind != pipeline.KindOther {
			sender := pipeline.Sender{Account: strings.TrimPrefix(m.account, "(unknown)")}
			preferences = append(preferences, pipeline.Preference{Sender: sender, Time: m.time, Value: "resume", Source: "delivery"})
		}
	}
	lifts := map[string]string{"meta": "meta reply provider manual 131050", "manual": "meta reply provider manual 131050",
		"reply": "reply provider manual", "provider": "reply provider manual", "delivery": "131050"}
	for _, stop := range preferences {
		if stop.Value == "stop" && !slices.ContainsFunc(preferences, func(p pipeline.Preference) bool {
			return p.Value == "resume" && p.Time.After(stop.Time) && strings.Contains(lifts[p.Source], stop.Source) &&
				(p.Account == stop.Account || p.Account == "" || stop.Account == "")
		}) {
			return "opted_out", until
		}
	}
	if name[:3] == "US." || name[:5] == "+1212" {
		return "us_number", until
	}
	for _, m := range l.Inbound {
		if m.Type != "system" && isThem(m.Contact) && !m.Time.After(at) && at.Sub(m.Time) < day {
			return "service_window", until
		}
	}

	var caps, blocks, absences, deliveries, reached, sent []time.Time
	for id, isTheirs := range theirs {
		switch m, exists := messages[id]; {
		case !isTheirs || !exists:
		case m.capped || m.code == 131026:
			failures := slices.DeleteFunc(slices.Clone(facts), func(f pipeline.Fact) bool { return f.MessageID != id || f.Code != m.code })
			list := map[uint32]*[]time.Time{131049: &caps, 131066: &blocks, 131026: &absences}[m.code]
			*list = append(*list, slices.MinFunc(failures, func(a, b pipeline.Fact) int { return a.Time.Compare(b.Time) }).Time)
		case !m.failed && (m.category == "marketing" || m.category == "(unknown)" && (m.billed == "marketing" || m.billed == "(unknown)")):
			if sent = append(sent, m.time); m.delivered {
				deliveries = append(deliveries, m.time)
			}
		}
	}
	for id, m := range messages {
		if theirs[id] && m.delivered {
			reached = append(reached, m.time)
		}
	}
	for _, m := range l.Inbound {
		if m.Type != "system" && isThem(m.Contact) && !m.Time.After(at) {
			reached = append(reached, m.Time)
		}
	}
	since := func(failures, successes []time.Time) (left []time.Time, days int) {
		left = slices.DeleteFunc(failures, func(c time.Time) bool { return slices.ContainsFunc(successes, c.Before) })
		slices.SortFunc(left, time.Time.Compare)
		var counted time.Time
		for _, failure := range left {
			if failure.Sub(counted) >= day {
				counted, days = failure, days+1
			}
		}
		return left, min(days, 3)
	}
	caps, capDays := since(caps, deliveries)
	blocks, _ = since(blocks, deliveries)
	absences, absentDays := since(absences, reached)
	ruleAt := func(t time.Time) suppress.Rule {
		within := func(times []time.Time, period time.Duration) int {
			return len(slices.DeleteFunc(slices.Clone(times), func(x time.Time) bool { return t.Sub(x) >= period }))
		}
		switch {
		case absentDays > 1 && within(absences, []time.Duration{2: 14 * day, 3: 30 * day}[absentDays]) > 0:
			return "unreachable"
		case within(caps, []time.Duration{0, day, 2 * day, 7 * day}[capDays])+within(blocks, day) > 0:
			return "capped"
		case policy.PerDay > 0 && within(sent, day) >= policy.PerDay, policy.PerWeek > 0 && within(sent, 7*day) >= policy.PerWeek:
			return "own_limit"
		}
		return "clear"
	}
	if rule = ruleAt(at); rule != "clear" {
		for until = at; ruleAt(until) != "clear"; {
			until = until.Add(3 * time.Hour)
		}
	}
	return rule, until
}

func TestStoredAnswerEqualsBruteForce(t *testing.T) {
	w := newWorld(t)
	// No template's translations differ, since there the view takes the latest word and a verdict takes none.
	all := pipeline.Batch{Templates: []pipeline.TemplateEvent{
		{Account: "a", Template: "moved", Language: "en", Time: w.ago(120), Change: pipeline.TemplateCategory, Previous: "utility", Value: "marketing"},
		{Account: "b", Template: "back", Language: "pt", Time: w.ago(60), Change: pipeline.TemplateCategory, Previous: "marketing", Value: "utility"},
		{Account: "a", Template: "listed", Language: "en", Time: w.ago(90), Change: pipeline.TemplateListed, Value: "utility"},
	}}
	var people []life
	var names []string
	for n := range 400 {
		l := lives(n, w.now).Example(n)
		people, names = append(people, l), append(names, l.names...)
		all.Facts, all.Inbound, all.Preferences = append(all.Facts, l.Facts...), append(all.Inbound, l.Inbound...), append(all.Preferences, l.Preferences...)
	}
	// Facts arrive shuffled, some twice, and keep the catalogue's labels that were drawn.
	identify := func(c *pipeline.Contact) { c.Person = phone.Person(c.Phone, c.UserID) }
	for i := range all.Facts {
		identify(&all.Facts[i].Contact)
	}
	facts := append(all.Facts, all.Facts[:len(all.Facts)/5]...) //nolint:gocritic // a new list
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(facts), func(i, j int) { facts[i], facts[j] = facts[j], facts[i] })
	for part := range slices.Chunk(facts, len(facts)/3+1) {
		w.must(ingestdb.New(w.db).Insert(t.Context(), &pipeline.Batch{Facts: part}))
	}
	all.Facts = nil
	w.store(all)

	seen := map[suppress.Rule]int{}
	for round, hoursAgo := range []float64{180, 123, 60, 33, 12, 0, 0, -27} {
		w.policy.PerDay, w.policy.PerWeek = round%2, round%2*3
		at := w.ago(hoursAgo)
		messages, answer := w.foldedBy(at), w.check(audience.Plan{At: at}, names...)
		for i, got := range answer.Recipients {
			rule, until := people[i/5].bruteForce(names[i], messages, w.policy, at)
			if seen[rule]++; got.Rule != rule || (got.Until == nil) != until.IsZero() || got.Until != nil && !got.Until.Equal(until) {
				t.Fatalf("%s, %v hours ago: got %s until %v, want %s until %v\n%+v", names[i], hoursAgo, got.Rule, got.Until, rule, until, people[i/5])
			}
		}
		if hoursAgo == 0 {
			w.expectListOf(answer)
		}
	}
	for _, rule := range []suppress.Rule{"opted_out", "us_number", "service_window", "capped", "own_limit", "clear"} {
		if seen[rule] < 50 {
			t.Errorf("only %d cases reached the rule %s", seen[rule], rule)
		}
	}
}

// expectListOf holds the list of suppressions to a check of everyone.
func (w *world) expectListOf(answer *audience.Preflight) {
	list, err := w.advisor().Suppressions(w.Context(), time.Time{})
	w.must(err)
	number := func(typed string) uint64 {
		contact := audience.ParseRecipient(typed, "").Contact
		return phone.Person(contact.Phone, contact.UserID)
	}
	listed := map[uint64]suppress.Rule{}
	for _, s := range list.Suppressions {
		if s.Phone == "" {
			s.Phone = s.UserID
		}
		listed[number(s.Phone)] = s.Rule
	}
	for _, r := range answer.Recipients {
		rule, isListed := listed[number(r.Recipient)]
		// A US number is listed only if it was ever seen, and a user id only if it has no phone.
		mustBe := r.Verdict.Verdict != suppress.Send && r.Rule != suppress.USNumber && r.Recipient[0] == '+'
		if isListed && (rule != r.Rule || r.Verdict.Verdict == suppress.Send) || mustBe && !isListed {
			w.Fatalf("%s is %s, and listed as %q", r.Recipient, r.Rule, rule)
		}
	}
}
