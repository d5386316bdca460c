package webhook

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"capwatch/pipeline"
)

// numbered joins n copies of a pattern, with each # replaced by the copy's number.
func numbered(n int, pattern string) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = strings.ReplaceAll(pattern, "#", fmt.Sprintf("%05d", i))
	}
	return strings.Join(copies, ",")
}

const numberedStatus = `{"id":"wamid.#","status":"failed","timestamp":"1796105400","recipient_id":"9155500#","errors":[{"code":131049}]}`

// mixedBody has n each of contacts, messages and statuses in one value.
func mixedBody(n int) string {
	return changeBody("messages", `"contacts":[`+numbered(n, `{"wa_id":"9155500#","user_id":"IN.#","profile":{"name":"Asha"}}`)+`],`+
		`"messages":[`+numbered(n, `{"from_user_id":"IN.#","timestamp":"1796105400","type":"text","text":{"body":"stop"}}`)+`],`+
		`"statuses":[`+numbered(n, numberedStatus)+`]`)
}

func infobipBody(n int) string {
	return `{"results":[` + numbered(n, `{"messageId":"m#","to":"9155500#","doneAt":"2026-12-01T13:50:00.640+0000","status":{"groupName":"DELIVERED"}}`) + `]}`
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func decodeParts(t testing.TB, parts [][]byte, limit int) (batch pipeline.Batch) {
	t.Helper()
	decoder := NewDecoder(defaults)
	for _, part := range parts {
		if len(part) > limit || len(parts) > 1 && !json.Valid(part) {
			t.Fatalf("a part of %d bytes is invalid or over %d", len(part), limit)
		}
		decoder.Webhook(pipeline.Record{Time: recordTime, Value: part}, anyAge, &batch)
	}
	return batch
}

func splittableBodies(n int) map[string]string {
	statuses := `"statuses":[` + numbered(n, numberedStatus) + `]`
	entry := `{"id":"77","changes":[{"field":"messages","value":{` + statuses + `}}]}`
	return map[string]string{
		"mixed value":   mixedBody(n),
		"many entries":  `{"object":"whatsapp_business_account","entry":[` + numbered(n, `{"id":"7#","changes":[{"value":{"statuses":[`+numberedStatus+`]}}]}`) + `]}`,
		"many changes":  `{"id":"77","changes":[` + numbered(n, `{"field":"messages","value":{"statuses":[`+numberedStatus+`]}}`) + `]}`,
		"array":         `[` + mixedBody(n) + `,` + numbered(n, statusBody(numberedStatus)) + `]`,
		"change":        byteOrderMark + `{"field":"messages","value":{` + statuses + `}}`,
		"bare value":    `{"messaging_product":"whatsapp",` + statuses + `}`,
		"360dialog":     `{` + statuses + `}`,
		"infobip":       infobipBody(n),
		"flat rows":     `[` + numbered(n, `{"message_id":"m#","status":"sent"}`) + `]`,
		"aws in sns":    `{"Type":"Notification","Message":` + quoted(`{"whatsAppWebhookEntry":`+quoted(entry)+`}`) + `}`,
		"n8n's webhook": `[{"json":{"headers":{},"body":` + mixedBody(n) + `}}]`,
	}
}

func TestSplitKeepsEverything(t *testing.T) {
	for name, body := range splittableBodies(12) {
		t.Run(name, func(t *testing.T) {
			want := decode(body)
			equal(t, len(want.Facts) >= 12 && len(want.Rejects) == 0, true)
			rapid.Check(t, func(r *rapid.T) {
				limit := rapid.IntRange(480, max(len(body), 480)).Draw(r, "limit")
				parts, err := Split([]byte(body), limit)
				if err != nil {
					r.Fatal(err)
				}
				if got := decodeParts(t, parts, limit); fmt.Sprint(got) != fmt.Sprint(want) {
					r.Fatalf("got %+v\nwant %+v", got, want)
				}
			})
		})
	}
}

func TestSplitFillsKafkaRecords(t *testing.T) {
	const limit = 1_000_000
	body := mixedBody(11_000)
	equal(t, len(body) > 3*limit, true)
	parts, err := Split([]byte(body), limit)
	equal(t, err, nil)
	equal(t, len(parts) <= 5, true)
	got, want := decodeParts(t, parts, limit), decode(body)
	sameFacts(t, got.Facts, want.Facts)
	equal(t, []int{len(got.Facts), len(got.Inbound), len(got.Preferences)}, []int{11_000, 11_000, 11_000})
	equal(t, got.Facts[10_999].UserID, "IN.10999")
}

func TestSplitLeavesASmallBodyAlone(t *testing.T) {
	parts, err := Split([]byte("not even JSON"), 13)
	equal(t, err, nil)
	equal(t, string(only(t, parts)), "not even JSON")
}

func TestSplitDropsOnlyContentThatIsNeverRead(t *testing.T) {
	long := strings.Repeat("x", 5000)
	body := `[` + changeBody("history", `"history":[{"threads":["`+long+`"]}]`) + `,` + changeBody("messages",
		`"messages":[{"from":"915550000100","type":"text","text":{"body":"`+long+`"}}],"statuses":[`+benchStatus+`]`) + `]`
	parts, err := Split([]byte(body), 1000)
	equal(t, err, nil)
	got := decodeParts(t, parts, 1000)
	equal(t, got, decode(body))
	equal(t, []int{len(got.Facts), len(got.Inbound), got.Skipped["history"]}, []int{1, 1, 1})
}

func TestSplitRefuses(t *testing.T) {
	long := strings.Repeat("9", 2000)
	for name, c := range map[string]struct{ body, reason string }{
		"cut off":        {mixedBody(20)[:2000], reasonMalformed},
		"unknown":        {`{"a":"` + long + `"}`, reasonUnknownFormat},
		"deep":           {strings.Repeat("[", 2000), reasonTooDeep},
		"huge status":    {statusBody(`{"id":"` + long + `"}`), reasonTooLarge},
		"huge envelope":  {changeBody("messages", `"a":"`+long+`","statuses":[`+benchStatus+`]`), reasonTooLarge},
		"runaway growth": {`{"messaging_product":"whatsapp","a":"` + long[:930] + `","statuses":[` + numbered(500, `{"id":"#"}`) + `]}`, reasonTooLarge},
	} {
		parts, err := Split([]byte(c.body), 1000)
		if err == nil || parts != nil || !strings.HasPrefix(err.Error(), c.reason) || strings.Contains(err.Error(), "999") {
			t.Errorf("%s: %d parts, error %v", name, len(parts), err)
		}
	}
}
