package webhook

import (
	"bytes"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"capwatch/pipeline"
)

func addCases(t testing.TB, add func(body []byte)) {
	for name, body := range caseBodies(t) {
		if name, ok := strings.CutSuffix(name, ".json"); ok && validJSON(body) && !bytes.HasPrefix(body, []byte(byteOrderMark)) {
			body = compactCase(t, name)
		}
		add(body)
	}
	for _, body := range splittableBodies(2) {
		add([]byte(body))
	}
}

// FuzzWebhook holds the decoder to encoding/json and to its own promises.
func FuzzWebhook(f *testing.F) {
	addCases(f, func(body []byte) { f.Add(body) })
	f.Add([]byte(`{"statuses":[{"id":"\ud83c\udf81\ud83c\u0041\udf81\ud83c\n\ud83c","st\u0061tus":"sent","timestamp":-0.0e+1}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		before := bytes.Clone(body)
		batch := decode(body)
		if !bytes.Equal(body, before) {
			t.Fatal("the record was changed")
		}
		checkBatch(t, batch)
		checkAgainstEncodingJSON(t, body, batch)
		checkRejectsComeBack(t, (*Decoder).Webhook, body, batch.Facts)

		undated := run((*Decoder).Webhook, pipeline.Record{Value: body}, anyAge)
		if len(undated.Facts) < len(batch.Facts) && !NeedsTime(body) {
			t.Fatal("a status took its record's time, but NeedsTime is false")
		}
	})
}

func FuzzSend(f *testing.F) {
	f.Add([]byte(`{"message_id":"wamid.A","sent_at":1796112000,"recipient":"+91 (555) 000-0100","template":"winback","error_code":"131050"}`))
	f.Add([]byte(`[{"message_id":7,"sent_at":"2026-12-01T08:00:00.5+05:30","recipient":"IN.73","account":77,"phone_number_id":"88","journey":"\u00e9"},null]`))
	f.Add([]byte(`{"message_id":"a","sent_at":1.796112e12,"user_id":null,"language":"en","category":"","campaign":3,"segment":"s"}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		batch := decodeSend(body)
		checkBatch(t, batch)
		if !validJSON(body) && (len(batch.Facts) > 0 || len(batch.Rejects) != 1) {
			t.Fatalf("invalid JSON gave %+v", batch)
		}
		checkRejectsComeBack(t, (*Decoder).Send, body, batch.Facts)
	})
}

func FuzzSplit(f *testing.F) {
	addCases(f, func(body []byte) { f.Add(body, uint8(220)) })
	f.Add([]byte(mixedBody(4)), uint8(70))
	f.Add([]byte(infobipBody(4)), uint8(100))
	f.Fuzz(func(t *testing.T, body []byte, share uint8) {
		limit := len(body) * int(share) / 256
		parts, err := Split(body, limit)
		if err != nil {
			return
		}
		whole, joined := decode(body), decodeParts(t, parts, limit)
		if !refusedByLimit(whole) {
			sameFacts(t, joined.Facts, whole.Facts)
		}
	})
}

// refusedByLimit is true where a smaller or shallower copy may rightly read better.
func refusedByLimit(batch pipeline.Batch) bool {
	for _, reject := range batch.Rejects {
		if reject.Reason == reasonTooDeep || reject.Reason == reasonTooLarge || reject.Reason == reasonTooManyBad {
			return true
		}
	}
	return false
}

// sameFacts is equal without reflection on the passing path, which fuzzing needs.
func sameFacts(t testing.TB, got, want []pipeline.Fact) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if len(got) != len(want) || got[i] != want[i] {
			equal(t, got, want)
		}
	}
}

// checkBatch checks what holds for any input.
func checkBatch(t *testing.T, b pipeline.Batch) {
	t.Helper()
	if len(b.Facts)+len(b.Inbound)+len(b.Preferences)+len(b.Templates)+len(b.Accounts)+len(b.Clicks)+len(b.Rejects)+len(b.Skipped) == 0 {
		t.Fatal("the record vanished")
	}
	bounded := func(limit int, texts ...string) {
		for _, text := range texts {
			if len(text) > limit || !utf8.ValidString(text) {
				t.Fatalf("%q is too long or not UTF-8", text)
			}
		}
	}
	for _, fact := range b.Facts {
		bounded(maxWordBytes, fact.Account, fact.Number, fact.Status, fact.Billed)
		bounded(maxUserIDBytes, fact.UserID, fact.Member)
		bounded(maxMessageIDBytes, fact.MessageID)
		l := fact.Labels
		bounded(defaults.MaxLabelBytes, l.Template, l.Language, l.Category, l.Campaign, l.Segment, l.Journey)
		if fact.MessageID == "" || strings.Trim(fact.Phone, "0123456789") != "" ||
			fact.Time.Year() < 2015 || fact.Time.After(testNow.Add(time.Hour)) {
			t.Fatalf("unfit fact %+v", fact)
		}
	}
}

// checkRejectsComeBack has every fact rejected as too old, then puts the rejects
// back on the topic at a later time. The same facts must come out.
func checkRejectsComeBack(t *testing.T, read entryPoint, body []byte, want []pipeline.Fact) {
	t.Helper()
	first := run(read, pipeline.Record{Time: recordTime, Value: body}, Span{Oldest: testNow.AddDate(1, 0, 0), Now: testNow})
	if refusedByLimit(first) {
		return
	}
	var got []pipeline.Fact
	for _, reject := range first.Rejects {
		if reject.Reason == reasonTooOld {
			again := run(read, pipeline.Record{Time: testNow, Value: reject.Body}, anyAge)
			if refusedByLimit(again) {
				return
			}
			got = append(got, again.Facts...)
		}
	}
	sameFacts(t, got, want)
}
