package scorecard

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"capwatch/internal/adapter/store/reportdb"
	"capwatch/pipeline"
)

// world is a business whose every cause is known. Its first people are seldom capped, and the others often.
type world struct {
	random   *rand.Rand
	limits   []float64 // each person's, in log odds
	capped   []time.Time
	fresh    float64 // what a cap of the last two days adds
	messages []any
}

const worldPeople = 1200

func newWorld() *world {
	w := &world{random: rand.New(rand.NewPCG(3, 4)), capped: make([]time.Time, worldPeople)}
	for i := range worldPeople {
		w.limits = append(w.limits, -2.2+2.2*float64(2*i/worldPeople)+0.5*w.random.NormFloat64())
	}
	return w
}

// blast is one campaign, on a day counted from monday. The zero hour is 10.
type blast struct {
	day, hour int
	name      string
	to        func(person int) bool // by default two in three, at random
	effect    float64
}

func eager(person int) bool { return person < worldPeople/2 }
func weary(person int) bool { return !eager(person) }

func (w *world) send(b blast) {
	if b.hour == 0 {
		b.hour = 10
	}
	if b.name == "" {
		b.name = fmt.Sprint("offer ", b.day, b.hour)
	}
	b.effect += 0.1 * w.random.NormFloat64()
	for person, odds := range w.limits {
		if b.to == nil && w.random.IntN(3) == 0 || b.to != nil && !b.to(person) {
			continue
		}
		// Each day's is a little later, so that a daily campaign is no early retry.
		m := promotion(uint64(919800000000+person), time.Duration(b.day)*day+time.Duration(b.hour)*time.Hour+time.Duration(b.day+30)*time.Minute, "delivered")
		if within(2*day, w.capped[person], m.Time) {
			odds += w.fresh
		}
		if w.random.Float64() < 1/(1+math.Exp(-odds-b.effect)) {
			m.Delivered, m.Failed, m.Capped, w.capped[person] = false, true, true, m.Time
		}
		m.Campaign, m.Country = b.name, "IN"
		w.messages = append(w.messages, m)
	}
}

// daily sends a campaign on each day from one to the end of the tests' week.
func daily(from int, shape func(*blast)) *world { return newWorld().daily(from, shape) }

func (w *world) daily(from int, shape func(*blast)) *world {
	for date := from; date < 7; date++ {
		b := blast{day: date}
		shape(&b)
		w.send(b)
	}
	return w
}

func on(days ...int) func(*blast) bool {
	return func(b *blast) bool { return slices.Contains(days, b.day) }
}

// when changes the campaigns that pass a test.
func when(test func(*blast) bool, change blast) func(*blast) {
	return func(b *blast) {
		if test(b) {
			change.day = b.day
			*b = change
		}
	}
}

func expectText(t *testing.T, name, got string, want ...string) {
	t.Helper()
	for _, text := range want {
		if lacking, must := strings.CutPrefix(text, "not: "); strings.Contains(got, lacking) == must {
			t.Errorf("%s: want %q in %.900q", name, text, got)
		}
	}
}

func TestAWeekdayIsBlamedOnlyIfItRecursForTheSamePeople(t *testing.T) {
	tuesdays := on(-13, -6, 1)
	for name, c := range map[string]struct {
		shape func(*blast)
		want  string
	}{
		"a real effect":               {when(tuesdays, blast{effect: 0.9}), "Try moving Tuesday's sends"},
		"a good day":                  {when(tuesdays, blast{effect: -1.2}), "Campaigns sent on Tuesdays"},
		"one bad campaign":            {when(on(1), blast{effect: 3}), "Cannot tell: no weekday"},
		"one bad campaign, each week": {when(tuesdays, blast{effect: 0.9, name: "weekly"}), "Cannot tell: no weekday"},
		"a weary audience":            {when(tuesdays, blast{to: func(p int) bool { return weary(p) || p%4 == 0 }}), "Cannot tell: no weekday"},
	} {
		v := cardOf(t, nil, daily(-14, c.shape).messages...).weekdayVerdict()
		expectText(t, name, v.Action+v.Text, c.want)
		if (v.lost > 0) != (name == "a real effect") {
			t.Errorf("%s: the advice is %+v", name, v.advice)
		}
	}
	expectText(t, "one week", cardOf(t, nil, daily(0, when(on(1), blast{effect: 3})).messages...).weekdayVerdict().Text, "Cannot tell: that takes")
}

func TestATimeOfDayIsBlamedOnlyIfItRecursForTheSamePeople(t *testing.T) {
	evenings := on(-9, -6, -3, 0, 2, 5)
	for name, c := range map[string]struct {
		shape func(*blast)
		want  string
	}{
		"a real effect":    {when(evenings, blast{hour: 21, effect: 0.8}), "Try moving the sends of 20:00–24:00"},
		"a weary audience": {when(evenings, blast{hour: 21, to: weary}), "Cannot tell: no time"},
		"one bad campaign": {func(b *blast) { when(evenings, blast{hour: 21})(b); when(on(2), blast{hour: 21, effect: 3})(b) }, "Cannot tell: no time"},
		"a bad week": {func(b *blast) {
			when(on(0, 1, 2, 3, 4, 5, 6), blast{effect: 1})(b)
			when(on(2, 4, 6), blast{hour: 21, effect: 1})(b)
		}, "Cannot tell: no time"},
	} {
		v := cardOf(t, nil, daily(-14, c.shape).messages...).hourVerdict()
		expectText(t, name, v.Action+v.Text, c.want)
	}
}

func TestALongerWaitIsAdvisedOnlyIfItHelpsTheSamePeople(t *testing.T) {
	helps := newWorld()
	helps.fresh = 1.2
	helps.daily(-14, func(b *blast) { b.to = func(int) bool { return helps.random.IntN(2) == 0 } })
	expectText(t, "a real effect", html(t, cardOf(t, nil, helps.messages...)), "<h3>Wait 2 days after a cap")

	// The weary get a message nearly every day and the eager twice a week, so the short waits are the weary's.
	mixed := newWorld()
	mixed.daily(-14, func(b *blast) {
		b.to = func(p int) bool { return weary(p) && mixed.random.IntN(10) > 0 || (p+b.day+30)%3 == 0 }
	})
	card := cardOf(t, nil, mixed.messages...)
	if waits := card.Now.ByWait; excess(waits[earlyWaits], sum(waits[earlyWaits+1:])) == 0 {
		t.Errorf("the plain rates do not mislead, so this tests nothing: %v", waits)
	}
	expectText(t, "the weary are retried sooner", card.waitVerdict().Text, "did not clearly help")

	sooner := newWorld()
	sooner.fresh = -2
	sooner.daily(-14, func(b *blast) { b.to = func(int) bool { return sooner.random.IntN(2) == 0 } })
	if v := cardOf(t, nil, sooner.messages...).waitVerdict(); v.Clear {
		t.Errorf("a shorter wait is favoured: %+v", v)
	}
}

func TestDaysThatDifferByChanceSeldomMakeAClaim(t *testing.T) {
	random, claims := rand.New(rand.NewPCG(1, 2)), 0
	const cards = 400
	for range cards {
		card := newBuilder(oneWeek(), nil, mostHeldBytes).card
		for date := range 21 {
			capped := int64(2000 / (1 + 3*math.Exp(0.3*random.NormFloat64())))
			card.sends[cell{monday().AddDate(0, 0, date-14), fmt.Sprint(date), 2 + random.IntN(4)}] = Tally{Sent: 2000, Capped: capped, Surplus: (capped - 500) * surplusParts}
		}
		claims += int(oneIf(card.hourVerdict().Clear || card.weekdayVerdict().Clear))
	}
	if claims > cards/20 {
		t.Errorf("%d of %d cards make a claim", claims, cards)
	}
}

func TestAChangeIsCreditedOnlyWithWhatNothingElseExplains(t *testing.T) {
	after := func(b *blast) bool { return b.day >= 0 }
	before := func(b *blast) bool { return b.day >= -7 && b.day < 0 }
	for name, c := range map[string]struct {
		from  int
		shape func(*blast)
		want  []string
	}{
		"a real effect":          {-21, when(after, blast{effect: -0.9}), []string{"seems to have helped", "not: held an incident"}},
		"a harm":                 {-21, when(after, blast{effect: 0.9}), []string{"seems to have hurt"}},
		"a better audience":      {-21, when(after, blast{to: eager}), []string{"No clear effect", "Who was sent to: −1"}},
		"the usual one again":    {-21, when(before, blast{to: weary}), []string{"No clear effect", "Who was sent to: −1"}},
		"a bad day before":       {-21, when(on(-3), blast{effect: 3}), []string{"No clear effect", "held an incident", "touched 4 Dec,"}},
		"a bad week before":      {-21, when(before, blast{effect: 0.9}), []string{"may be a return to normal"}},
		"no earlier week":        {-7, when(before, blast{effect: 1.2}), []string{"cannot be told from a return to normal"}},
		"an effect, and bad day": {-21, func(b *blast) { when(on(-3), blast{effect: 3})(b); when(after, blast{effect: -0.9})(b) }, []string{"seems to have helped", "held an incident"}},
	} {
		options := oneWeek()
		options.AroundChange = true
		expectText(t, name, fmt.Sprint(cardWith(t, options, daily(c.from, c.shape).messages...).change()), c.want...)
	}
}

func TestAnAlertBeforeAChangeIsNamed(t *testing.T) {
	options := oneWeek()
	options.AroundChange = true
	card := cardWith(t, options, daily(-7, func(*blast) {}).messages...)
	card.Alerts = []pipeline.Alert{
		{Rule: pipeline.RuleCappedRateSpike, Since: monday().Add(-30 * time.Hour), LastBadAt: monday().Add(-20 * time.Hour)},
		{Rule: pipeline.RuleEarlyRetries, Since: monday().Add(-4 * day), LastBadAt: monday()},
	}
	expectText(t, "the page", html(t, card), "It touched 5 Dec, 6 Dec,")
}

func TestTheBacktestShowsWhatRisksWouldHaveSaved(t *testing.T) {
	w := daily(-14, func(*blast) {})
	card := cardOf(t, nil, w.messages...)
	if b := card.Backtest; b == nil || b.Days != 7 || b.AUC < 0.72 || b.WorstFifth() > 0.07 {
		t.Fatalf("%+v", b)
	}
	page := html(t, card)
	expectText(t, "the page", page, "Riskiest fifth", "Caps avoided", "<td>"+card.Now.Marketing.capRate().percent()+"</td>")
	slices.Reverse(w.messages)
	if html(t, cardOf(t, nil, w.messages...)) != page {
		t.Error("the page depends on the order of the messages, or on chance")
	}
	expectText(t, "one day", html(t, cardOf(t, nil, daily(6, func(*blast) {}).messages...)), "too little history", "not: Caps avoided")
}

func TestAReadIsNotKnownUntilADayLater(t *testing.T) {
	b := newBuilder(oneWeek(), nil, mostHeldBytes)
	must(t, b.addOutcome(promotion(1, 0, "read")))
	must(t, b.people.histories(func(events []event) bool { b.audience.load(events); return true }))
	if got := b.audience.past.Sends[0].Known; int64(got) != monday().Add(day).Unix() {
		t.Errorf("it is known at %d", got)
	}
}

func campaignCard(t *testing.T, messages []any) *Card {
	options := oneWeek()
	options.Campaign, options.Period.From = "tuesday", monday().Add(day)
	return cardWith(t, options, messages...)
}

func TestACampaignsCardSaysWhyItFailed(t *testing.T) {
	everyone := func(int) bool { return true }
	for name, c := range map[string]struct {
		blasts []blast
		want   []string
	}{
		"nothing":        {[]blast{{}}, []string{"within what these people usually give", "not: other marketing", "not: again"}},
		"its audience":   {[]blast{{to: weary}}, []string{"people who are often capped ", "not: worse"}},
		"itself":         {[]blast{{effect: 1.2, to: func(p int) bool { return p%2 == 0 }}, {name: "other", to: func(p int) bool { return p%2 == 1 }}}, []string{"worse than these people usually do", "not: other marketing"}},
		"the whole day":  {[]blast{{effect: 1.2, to: func(p int) bool { return p%2 == 0 }}, {name: "other", effect: 1.2, to: func(p int) bool { return p%2 == 1 }}}, []string{"other marketing did badly too"}},
		"a double send":  {[]blast{{to: everyone}, {hour: 11, to: everyone}}, []string{"sent to them again", "capped less than a day before"}},
		"another's caps": {[]blast{{name: "other", hour: 9}, {}}, []string{"capped less than a day before", "not: sent to them again"}},
	} {
		w := newWorld()
		for date := -12; date < 0; date++ {
			w.send(blast{day: date})
		}
		for _, b := range c.blasts {
			if b.day = 1; b.name == "" {
				b.name = "tuesday"
			}
			w.send(b)
		}
		expectText(t, name, fmt.Sprint(campaignCard(t, w.messages).why().Findings), c.want...)
	}
}

// export is one campaign of 20 minutes, with no reads and no history.
func export(change func(i int, m *reportdb.Outcome)) (messages []any) {
	for i := range 1200 {
		m := promotion(uint64(919800000000+i), day+10*time.Hour+time.Duration(i)*time.Second, "delivered")
		m.Campaign, m.Capped = "tuesday", i%10 == 0
		change(i, &m)
		m.Failed = m.Failed || m.Capped
		m.Delivered = !m.Failed
		messages = append(messages, m)
	}
	return messages
}

func TestOneExportTellsWhatItCanAndNoMore(t *testing.T) {
	for name, c := range map[string]struct {
		change func(int, *reportdb.Outcome)
		want   []string
	}{
		"even": {func(int, *reportdb.Outcome) {}, []string{"120 of 1,200", "Tue 8 Dec 2026 10:00 – 10:20", "Nothing in the input stands out", "Whether this rate is usual",
			"Whether other campaigns", "Which segment", "not: <b>0</b>", "not: usually give</a>", "not: chart-frequency", "not: nothing is compared"}},
		"a bad stretch": {func(i int, m *reportdb.Outcome) { m.Capped = m.Capped || i >= 600 && i < 900 && i%2 == 0 },
			[]string{"worst from 10:10 to 10:15", "50.0% were capped, against 10.0%"}},
		"a segment":    {func(i int, m *reportdb.Outcome) { m.Segment = [...]string{"<i>", "new"}[i%2] }, []string{"segment “&lt;i&gt;” did worst", "not: <i>", "not: Which segment"}},
		"US numbers":   {func(i int, m *reportdb.Outcome) { m.Country = [...]string{"US", "IN"}[min(i%10, 1)] }, []string{"It went to US numbers", "lost 120 messages"}},
		"a stale list": {func(i int, m *reportdb.Outcome) { m.Failed, m.Code = i%2 == 1, 131026 }, []string{"That was 600 messages", "(131026)"}},
		"no times":     {func(_ int, m *reportdb.Outcome) { m.Time = monday().Add(day) }, []string{"When in the send", "not: chart-course"}},
	} {
		page := html(t, campaignCard(t, export(c.change)))
		expectText(t, name, page, append(c.want, "not: 9198000", "not: NaN", "not: ZgotmplZ")...)
		expectFootnotes(t, name, page)
	}
}

func TestACampaignsIncidentsAreItsOwnAndThoseAroundIt(t *testing.T) {
	card := campaignCard(t, export(func(_ int, m *reportdb.Outcome) { m.Account, m.Template = "1", "offer" }))
	during := func(account, scope, name, cause string, shift time.Duration) pipeline.Alert {
		since := card.Campaign.From.Add(shift)
		return pipeline.Alert{Account: account, Scope: scope, Name: name, Cause: cause, Since: since, LastBadAt: since.Add(time.Hour)}
	}
	card.Alerts = []pipeline.Alert{
		during("1", "campaign", "tuesday", "<its own>", 0), during("1", "number", "915550009000", "its number", 0), during("1", "template", "offer", "its template", 0),
		during("1", "campaign", "other", "stray", 0), during("2", "account", "2", "stray", 0), during("1", "account", "1", "stray", day), during("1", "template", "cart", "stray", 0),
	}
	expectText(t, "the page", html(t, card), "&lt;its own&gt;", "its number", "its template", "not: stray", "not: 915550009000")
}

func TestWhatTheInputLacksIsNeverZero(t *testing.T) {
	values := func(things []any) (all string) {
		for _, tile := range cardOf(t, nil, things...).tiles()[2:] {
			all += tile.Value
		}
		return all
	}
	nameless := export(func(_ int, m *reportdb.Outcome) { m.Person = 0 })
	if got := values(nameless); got != "––––––" {
		t.Errorf("with no people, reads or reactions: %s", got)
	}
	expectText(t, "the page", html(t, cardOf(t, nil, nameless...)), "not: chart-waits", "not: chart-frequency", "not: chart-engagement", "does not say who")
	// A feed that had them last week would have shown them this week.
	lively := append(export(func(int, *reportdb.Outcome) {}), promotion(1, -day, "read"),
		reportdb.Reaction{Person: 1, Time: monday().Add(-day)}, reportdb.Reaction{Person: 1, Time: monday().Add(-day), OptOut: true})
	if got := values(lively); got != "0000––" {
		t.Errorf("with each of them earlier: %s", got)
	}
}

func TestACampaignCountsOnlyTheReactionsToIt(t *testing.T) {
	other := promotion(919800000002, day+11*time.Hour, "delivered")
	things := append(export(func(int, *reportdb.Outcome) {}), other)
	for _, person := range []uint64{919800000001, other.Person, 7} {
		things = append(things, reportdb.Reaction{Person: person, Time: other.Time.Add(time.Hour)}, reportdb.Reaction{Person: person, Time: other.Time.Add(time.Hour), OptOut: true})
	}
	if f := campaignCard(t, things).Now; f.Replies != 1 || f.OptOuts != 1 || f.Marketing.Sent != 1200 {
		t.Errorf("%d replies and %d opt-outs of %d", f.Replies, f.OptOuts, f.Marketing.Sent)
	}
}
