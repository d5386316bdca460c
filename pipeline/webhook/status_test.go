package webhook

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"capwatch/pipeline"
)

// statusWith decodes a sent status that has some more members.
func statusWith(t *testing.T, members string) pipeline.Fact {
	t.Helper()
	return only(t, decode(statusBody(`{"id":"wamid.A","status":"sent",`+members+`}`)).Facts)
}

func TestStatusKeepsEveryField(t *testing.T) {
	origin := pipeline.Origin{Topic: "whatsapp.webhooks", Partition: 3, Offset: 9}
	body := statusBody(`{"id":"wamid.A\/B","status":"FAILED","timestamp":"1796105400","recipient_id":"915550000100",
		"recipient_user_id":"IN.73","errors":[{"code":131049},{"code":1}],"pricing":{"category":"marketing_lite"},
		"biz_opaque_callback_data":"campaign=promo\u00e7\u00e3o \ud83c\udf81"}`)
	equal(t, run((*Decoder).Webhook, pipeline.Record{Origin: origin, Value: []byte(body)}, anyAge), pipeline.Batch{
		Facts: []pipeline.Fact{{
			Sender: shop, Contact: pipeline.Contact{Phone: "915550000100", UserID: "IN.73"}, MessageID: "wamid.A/B",
			Kind: pipeline.KindFailed, Status: "failed", Time: unix(1796105400), Code: 131049, Billed: "marketing_lite",
			Callback: "campaign=promoção 🎁", Origin: origin,
		}},
		Numbers: []pipeline.SendingNumber{{Sender: shop, DisplayNumber: "915550009000"}},
	})
}

func TestEachStatusHasItsOwnSender(t *testing.T) {
	var got []string
	for _, fact := range decode(compactCase(t, "09-many-entries-changes-statuses")).Facts {
		got = append(got, fact.Account[12:]+"/"+fact.Number[12:])
	}
	equal(t, got, []string{"101/201", "101/201", "101/201", "101/202", "102/203", "102/203"})
}

func TestTimeSpellings(t *testing.T) {
	for _, written := range []string{
		`1796105400`, `" 1796105400 "`, `1796105400.75`, `"1796105400.75"`, `1.7961054e9`, `1796105400999`, `"1796105400000123"`,
		`1796105400000000000`, `"2026-12-01T06:10:00Z"`, `"2026-12-01t06:10:00z"`, `"2026-12-01T11:40:00.9+05:30"`,
		`"2026-12-01T06:10:00.640+0000"`, `"2026-12-01 06:10:00+00:00"`, `"Tue, 01 Dec 2026 06:10:00 +0000"`,
	} {
		equal(t, statusWith(t, `"timestamp":`+written).Time, unix(1796105400))
	}
}

func TestMissingTimeIsTheEntrysThenTheRecords(t *testing.T) {
	for _, members := range []string{`"a":1`, `"timestamp":null`, `"timestamp":""`} {
		equal(t, statusWith(t, members).Time, entryTime)
	}
	equal(t, NeedsTime([]byte(statusBody(`{"id":"a","status":"sent"}`))), false)

	bare := []byte(`{"statuses":[` + benchStatus + `,{"id":"a","status":"sent"}]}`)
	equal(t, decode(bare).Facts[1].Time, recordTime)
	equal(t, NeedsTime(bare), true)
	equal(t, reasons(run((*Decoder).Webhook, pipeline.Record{Value: bare}, anyAge)), []string{reasonNoTime})
}

func TestSpanEdges(t *testing.T) {
	span := Span{Oldest: testNow.AddDate(0, 0, -30), Now: testNow}
	for at, want := range map[time.Time][]string{
		span.Oldest:                          nil,
		span.Oldest.Add(-time.Second):        {reasonTooOld},
		testNow.Add(time.Hour):               nil,
		testNow.Add(time.Hour + time.Second): {reasonTimeRange},
		unix(1420070400):                     {reasonTooOld},
		unix(1420070399):                     {reasonTimeRange},
	} {
		body := statusBody(fmt.Sprintf(`{"id":"a","status":"sent","timestamp":%d}`, at.Unix()))
		batch := run((*Decoder).Webhook, pipeline.Record{Value: []byte(body)}, span)
		equal(t, reasons(batch), want)
		equal(t, len(batch.Facts), 1-len(want))
	}
}

func TestErrorCodeSpellings(t *testing.T) {
	for errors, want := range map[string]uint32{
		`[{"code":131049.0}]`: 131049, `[{"code":" 131049"}]`: 131049, `{"code":131049}`: 131049,
		`[{"code":"n/a"},{"code":2}]`: 0, `[{"code":-1}]`: 0, `[{"code":4294967297}]`: 0, `[{"code":1.5}]`: 0, `[null]`: 0, `"oops"`: 0,
	} {
		equal(t, statusWith(t, `"errors":`+errors).Code, want)
	}
}

func TestRecipients(t *testing.T) {
	type person struct{ Phone, UserID, Member string }
	for members, want := range map[string]person{
		`"recipient_id":915550000100`:                                                       {Phone: "915550000100"},
		`"recipient_id":"IN.73"`:                                                            {UserID: "IN.73"},
		`"recipient_id":"PHONE_NUMBER"`:                                                     {},
		`"recipient_id":"120363418770915618@g.us"`:                                          {},
		`"recipient_id":"12036341877","recipient_type":"group"`:                             {},
		`"recipient_id":"12036341877","participant_recipient_id":"915550000100"`:            {Phone: "915550000100", Member: "915550000100"},
		`"recipient_id":"12036341877","recipient_participant_user_id":"IN.73"`:              {UserID: "IN.73", Member: "IN.73"},
		`"recipient_participant_id":"915550000100","recipient_participant_user_id":"IN.73"`: {"915550000100", "IN.73", "915550000100"},
	} {
		fact := statusWith(t, members)
		equal(t, person{fact.Phone, fact.UserID, fact.Member}, want)
	}
}

func TestContactsAreMatchedByID(t *testing.T) {
	batch := decode(`[` + changeBody("messages", `"statuses":[
		{"id":"a","status":"sent","recipient_id":"911"},{"id":"b","status":"sent","recipient_user_id":"IN.2"},
		{"id":"c","status":"sent","recipient_id":"913"},{"id":"d","status":"sent"}],
		"contacts":[{"user_id":"IN.9"},{"wa_id":"912","user_id":"IN.2"},null,{"wa_id":"911","user_id":"IN.1"},{"wa_id":"914"}]`) +
		`,` + statusBody(`{"id":"e","status":"sent","recipient_id":"911"}`) + `]`)
	var got []pipeline.Contact
	for _, fact := range batch.Facts {
		got = append(got, fact.Contact)
	}
	equal(t, got, []pipeline.Contact{{Phone: "911", UserID: "IN.1"}, {Phone: "912", UserID: "IN.2"}, {Phone: "913"}, {}, {Phone: "911"}})
}

func TestParsedCallbackDataIsTextAgain(t *testing.T) {
	equal(t, statusWith(t, `"biz_opaque_callback_data":{ "campaign": "a\"b" }`).Callback, `{"campaign":"a\"b"}`)
}

func TestStrayDimensionsAreMendedAndStillCount(t *testing.T) {
	long := strings.Repeat("é", 100)
	fact := only(t, decode(`{"id":"x`+long+`","changes":[{"value":{"metadata":{"phone_number_id":"8`+"\xff"+`"},
		"statuses":[{"id":"a","status":"`+long+`","pricing":{"category":"`+long+`"}}]}}]}`).Facts)
	equal(t, []string{fact.Account, fact.Number, fact.Status, fact.Billed}, []string{"x" + long[:126], "8\uFFFD", long[:128], long[:128]})
}

func TestANumberIsReportedOnce(t *testing.T) {
	decoder := NewDecoder(defaults)
	var batch pipeline.Batch
	for range 2 {
		decoder.Webhook(pipeline.Record{Value: compactCase(t, "09-many-entries-changes-statuses")}, anyAge, &batch)
	}
	equal(t, len(batch.Numbers), 3)
}

func TestKeyOrderChangesNothing(t *testing.T) {
	bodies := caseBodies(t)
	maps.DeleteFunc(bodies, func(_ string, body []byte) bool { return !json.Valid(body) || len(decode(body).Rejects) > 0 })
	rapid.Check(t, func(r *rapid.T) {
		body := bodies[rapid.SampledFrom(slices.Sorted(maps.Keys(bodies))).Draw(r, "case")]
		p := newParser(defaults)
		document, _ := p.parse(body)
		if got, want := decode(shuffled(r, document)), decode(body); fmt.Sprint(got) != fmt.Sprint(want) {
			r.Fatalf("got %+v\nwant %+v", got, want)
		}
	})
}

func shuffled(r *rapid.T, v value) string {
	children := slices.Collect(v.children())
	var parts []string
	switch {
	case v.isObject():
		for _, member := range rapid.Permutation(children).Draw(r, "order") {
			parts = append(parts, quoted(member.key())+" : "+shuffled(r, member))
		}
		return "{" + strings.Join(parts, ",\r\n") + "}"
	case v.isArray():
		for _, element := range children {
			parts = append(parts, shuffled(r, element))
		}
		return "[ " + strings.Join(parts, ",\t") + " ]"
	}
	return v[0].raw
}
