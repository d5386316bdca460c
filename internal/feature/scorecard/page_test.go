package scorecard

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"capwatch/internal/adapter/files"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/base/settings"
	"capwatch/internal/domain/caveat"
)

// weekOf is messages to new people, spread over the week that starts some time after monday.
func weekOf(after time.Duration, sent, capped int) (messages []any) {
	for i := range sent {
		at, outcome := after+time.Duration(i)*(memory/time.Duration(sent)), "read"
		if i < capped {
			outcome = "capped"
		}
		messages = append(messages, promotion(uint64(monday().Add(at).Unix()), at, outcome))
	}
	return messages
}

// unread makes the messages from one place on fail with no code.
func unread(messages []any, from int) []any {
	for i := from; i < len(messages); i++ {
		m := messages[i].(reportdb.Outcome)
		m.Failed, m.Delivered, m.Read = true, false, false
		messages[i] = m
	}
	return messages
}

func TestCaveatsStandAboveTheHeadlineAsText(t *testing.T) {
	card := cardOf(t, nil, unread(weekOf(0, 10, 0), 5)...)
	card.InputCaveats = caveat.Of(caveat.OfUnknownStatuses(1, []string{"<script>"}))
	top, _, _ := strings.Cut(html(t, card), "<h1>")
	if !strings.Contains(top, "5 messages failed for a reason") || !strings.Contains(top, "&lt;script&gt;") {
		t.Errorf("above the headline:\n%s", top)
	}
}

func TestThePageComparesOnlyWhatItCan(t *testing.T) {
	for name, c := range map[string]struct {
		messages   []any
		has, lacks []string
	}{
		"a rise": {append(weekOf(-memory, 1000, 100), weekOf(0, 2000, 400)...),
			[]string{"400 of 2,000", "20.0% in lost reach, up from 10.0%", "7 Dec – 13 Dec 2026</b>, against 30 Nov – 6 Dec 2026", "100%</em>", "Before: 100 (10.0%)", `"bad">▲`}, nil},
		"a fall":         {append(weekOf(-memory, 1000, 300), weekOf(0, 1000, 100)...), []string{"down from 30.0%", `"good">▼`}, nil},
		"chance":         {append(weekOf(-memory, 1000, 100), weekOf(0, 1000, 110)...), []string{"not clearly different"}, []string{"▲", "▼"}},
		"nothing before": {weekOf(0, 1000, 100), []string{"nothing is compared"}, []string{"Before:", ">before:", "Rate is", "against 30 Nov"}},
		"half a period before": {append(weekOf(-memory, 1000, 1000)[500:], weekOf(0, 1000, 100)...),
			[]string{"only rates are compared", "Before: 100.0%"}, []string{"Before: 500", "before: 500", "%</em>"}},
		"a floor": {unread(append(weekOf(-memory, 1000, 300), weekOf(0, 1000, 120)...), 1500),
			[]string{"held back at least 120 of 1,000", "at least 12.0% in lost reach", "Ask your provider"}, []string{"▼ Rate is down</em> <small>Before: 300", "down from", ">12.0%"}},
		"a floor of zero": {unread(weekOf(0, 1000, 0), 900),
			[]string{"Meta held back is unknown", "between 0 and 100", "<b>unknown</b>"}, []string{"0.0% of sent", "in lost reach"}},
		"too few":     {weekOf(0, 99, 33), []string{"33 of 99", "too few messages to give a rate", "No recommendation"}, []string{"33.3%"}},
		"no messages": {nil, []string{"No marketing messages"}, []string{"<svg"}},
	} {
		page := html(t, cardOf(t, nil, c.messages...))
		for _, text := range c.has {
			if !strings.Contains(page, text) {
				t.Errorf("%s: the page lacks %q", name, text)
			}
		}
		for _, text := range append(c.lacks, "NaN", "Inf", "ZgotmplZ", "waste", "spend", "<script", "http:", "https:", "url(") {
			if strings.Contains(page, text) {
				t.Errorf("%s: the page has %q", name, text)
			}
		}
		expectFootnotes(t, name, page)
	}
}

func expectFootnotes(t *testing.T, name, page string) {
	for _, link := range strings.Split(page, `href="#`)[1:] {
		if note, _, _ := strings.Cut(link, `"`); !strings.Contains(page, `<div id="`+note+`"><dt>`) {
			t.Errorf("%s: there is no footnote %q", name, note)
		}
	}
}

func conversionsIn(text string) (*Conversions, error) {
	return ReadConversions("-", strings.NewReader(text), settings.Defaults[files.Config](), slog.New(slog.DiscardHandler))
}

func TestConversionsAreCountedByChannelAndTiedToCaps(t *testing.T) {
	file, err := conversionsIn(`Date;Channel;Phone
01/12/2026;email;
08/12/2026;Email;+91 98123 45678
08/12/2026 09:00;sms;919812345678
13/12/2026;email;919800000000
14/12/2026;email;919812345678
soon;email;
`)
	must(t, err)
	card := cardOf(t, file, promotion(919812345678, day+10*time.Hour, "capped"))
	if got := card.Now.ByChannel; got["email"] != 2 || got["sms"] != 1 || card.Now.ConversionsAfterCap != 1 || card.Before.conversions() != 1 {
		t.Errorf("now %v, %d after a cap, before %v", got, card.Now.ConversionsAfterCap, card.Before.ByChannel)
	}
	if page := html(t, card); !strings.Contains(page, "1 row of the conversions file could not be read") || strings.Contains(page, "9812345678") {
		t.Error("the page hides the unread row, or shows a phone")
	}
}

func TestConversionsMayBeDailyTotals(t *testing.T) {
	file, err := conversionsIn("date,conversions\n2026-12-07,\"1,200\"\n2026-12-08,３\n2026-12-09,2.5\n2026-12-10,\nTotal,1203\n")
	must(t, err)
	if got := cardOf(t, file).conversionsTile(); got.Value != "1,203" || got.Before != "" || file.LeftOut != 2 {
		t.Errorf("%+v, with %d rows left out", got, file.LeftOut)
	}
}

func TestAFileOfAnotherPeriodIsNotAFallToZero(t *testing.T) {
	file, err := conversionsIn("date,conversions\n2026-11-30,500\n")
	must(t, err)
	if got := cardOf(t, file).conversionsTile(); got.Value != "–" || got.Change != "" {
		t.Errorf("%+v", got)
	}
}

func TestAnUnusableConversionsFileSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		"channel,conversions\nemail,3\n":    "no converted_at column",
		"date,channel\n03/04/2026,email\n":  "CAPWATCH_DATE_ORDER",
		"date,channel\nlast week,email\n":   "line 2",
		"date,phone\n2026-12-07,9.19E+11\n": "rounded",
	} {
		if _, err := conversionsIn(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}
