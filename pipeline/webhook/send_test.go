package webhook

import (
	"strings"
	"testing"

	"capwatch/pipeline"
)

func sendWith(members string) string {
	return `{"message_id":"wamid.A","sent_at":1796105400,` + members + `}`
}

func TestSendKeepsEveryField(t *testing.T) {
	batch := decodeSend(byteOrderMark + `{"message_id":" wamid.A ","sent_at":"2026-12-01T11:40:00+05:30","recipient":"915550000100",
		"user_id":"IN.73","account":77,"phone_number_id":"88","error_code":"131050","template":"winter_sale","language":"en-US",
		"category":"Marketing","campaign":2026,"segment":" d\u00e9j\u00e0 ","journey":null,"note":{"campaign":"no"}}`)
	equal(t, batch, pipeline.Batch{Facts: []pipeline.Fact{{
		Sender: shop, Contact: pipeline.Contact{Phone: "915550000100", UserID: "IN.73"}, MessageID: "wamid.A",
		Kind: pipeline.KindSend, Time: unix(1796105400), Code: 131050,
		Labels: pipeline.Labels{Template: "winter_sale", Language: "en-US", Category: "Marketing", Campaign: "2026", Segment: "déjà"},
	}}})
}

func TestSendIsFoundInWhatKafkaConnectWrites(t *testing.T) {
	send := sendWith(`"campaign":"winter"`)
	for _, record := range []string{quoted(send), `{"schema":{"type":"struct"},"payload":` + send + `}`, `{"schema":null,"payload":` + quoted(send) + `}`} {
		equal(t, decodeSend(record), decodeSend(send))
	}
}

func TestSendRecipientSpellings(t *testing.T) {
	for _, written := range []string{
		`915550000100`, `915550000100.0`, `"+91 55500 00100"`, `"+91 (555) 000-0100"`, `"0091.555.000.0100"`, `"+91 (0)555 000 0100"`,
		`"whatsapp:+915550000100"`, `"tel:+91-5550000100"`, `"915550000100@s.whatsapp.net"`, `"\u202a+91\u00a055500\u201100100\u202c"`,
	} {
		equal(t, only(t, decodeSend(sendWith(`"recipient":`+written)).Facts).Contact, asha)
	}
	for written, want := range map[string]pipeline.Contact{
		`"IN.7300000000000100"`: {UserID: "IN.7300000000000100"}, `"9.19E+11"`: {}, `"asha@example.com"`: {}, `null`: {},
	} {
		equal(t, only(t, decodeSend(sendWith(`"recipient":`+written)).Facts).Contact, want)
	}
}

func TestBadSendIsRejectedAlone(t *testing.T) {
	good := sendWith(`"campaign":"` + strings.Repeat("a", 512) + `"`)
	for bad, reason := range map[string]string{
		`"wamid.A"`:                          reasonNotObject,
		`{"sent_at":1796105400}`:             reasonMessageID,
		`{"message_id":"a"}`:                 reasonNoTime,
		`{"message_id":"a","sent_at":"now"}`: reasonBadTime,
		`{"message_id":"a","sent_at":12}`:    reasonTimeRange,
		sendWith(`"error_code":"blocked"`):   reasonBadCode,
		sendWith(`"template":{"name":"a"}`):  reasonBadLabel,
	} {
		batch := decodeSend(`[` + good + `,` + bad + `,` + good + `]`)
		reject := only(t, batch.Rejects)
		equal(t, []string{reject.Reason, string(reject.Body)}, []string{reason, bad})
		equal(t, len(batch.Facts), 2)
		equal(t, reasons(decodeSend(bad)), []string{reason})
	}
}

func TestLongLabelNamesTheLimit(t *testing.T) {
	batch := decodeSend(sendWith(`"journey":"` + strings.Repeat("é", 257) + `"`))
	equal(t, len(batch.Facts), 0)
	equal(t, only(t, batch.Rejects).Detail, "journey is over the limit of 512 bytes (CAPWATCH_MAX_LABEL_BYTES)")
}

func TestSendThatMetaHolds(t *testing.T) {
	for status, want := range map[string]string{"held_for_quality_assessment": "held", "accepted": ""} {
		equal(t, only(t, decodeSend(sendWith(`"message_status":"`+status+`"`)).Facts).Status, want)
	}
}
