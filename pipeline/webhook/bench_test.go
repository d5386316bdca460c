package webhook

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"capwatch/pipeline"
)

func compactCase(t testing.TB, name string) []byte {
	t.Helper()
	var compact bytes.Buffer
	if err := json.Compact(&compact, readFile(t, "testdata/cases/"+name+".json")); err != nil {
		t.Fatal(err)
	}
	return compact.Bytes()
}

const benchStatus = `{"id":"wamid.HBgMOTE1NTUwMDAwMTAwFQIAERgSODEyNzhENUY1MTVFOEU0RERDAA==","status":"delivered",` +
	`"timestamp":"1796105400","recipient_id":"915550000100",` +
	`"pricing":{"billable":true,"pricing_model":"PMP","type":"regular","category":"marketing"}}`

func BenchmarkDecode(b *testing.B) {
	labelled := strings.Replace(benchStatus, `"pricing"`, `"biz_opaque_callback_data":"{\"template\":\"winter_sale\",\"segment\":\"lapsed\"}","pricing"`, 1)
	for _, bench := range []struct {
		name string
		read entryPoint
		body []byte
	}{
		{"one status", (*Decoder).Webhook, []byte(statusBody(benchStatus))},
		{"with callback data", (*Decoder).Webhook, []byte(statusBody(labelled))},
		{"with contacts", (*Decoder).Webhook, compactCase(b, "01-sent-marketing")},
		{"failure", (*Decoder).Webhook, compactCase(b, "04-failed-131049")},
		{"100 statuses", (*Decoder).Webhook, []byte(statusBody(strings.Repeat(benchStatus+",", 99) + benchStatus))},
		{"aws", (*Decoder).Webhook, compactCase(b, "43-aws-social-envelope")},
		{"twilio", (*Decoder).Webhook, compactCase(b, "45-twilio-callback-63049")},
		{"send record", (*Decoder).Send, []byte(`{"message_id":"wamid.HBgMOTE1NTUwMDAwMTAwFQIAERgSODEyNzhENUY1MTVFOEU0RERDAA==",` +
			`"sent_at":1796112000,"recipient":"915550000100","template":"winback","campaign":"winback_d7","segment":"lapsed"}`)},
	} {
		b.Run(bench.name, func(b *testing.B) {
			decoder, record := NewDecoder(defaults), pipeline.Record{Time: recordTime, Value: bench.body}
			var batch pipeline.Batch
			b.SetBytes(int64(len(bench.body)))
			b.ReportAllocs()
			for b.Loop() {
				batch.Facts = batch.Facts[:0]
				bench.read(decoder, record, anyAge, &batch)
			}
			if len(batch.Facts) == 0 {
				b.Fatal("nothing was read")
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(batch.Facts)), "ns/fact")
		})
	}
}

func TestMetaStatusAllocatesNothing(t *testing.T) {
	for _, name := range []string{"01-sent-marketing", "04-failed-131049", "09-many-entries-changes-statuses"} {
		decoder, record := NewDecoder(defaults), pipeline.Record{Value: compactCase(t, name)}
		var batch pipeline.Batch
		equal(t, testing.AllocsPerRun(100, func() {
			batch.Facts = batch.Facts[:0]
			decoder.Webhook(record, anyAge, &batch)
		}), 0)
		equal(t, len(batch.Facts) > 0, true)
	}
}
