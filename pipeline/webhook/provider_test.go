package webhook

import (
	"fmt"
	"testing"

	"capwatch/pipeline"
)

func twilioForm(fields string) string {
	return "MessageSid=MM1&AccountSid=AC1&From=whatsapp%3A%2B915550009000&To=whatsapp%3A%2B915550000100&" + fields
}

func twilioStream(kind, data string) string {
	return `[{"type":"com.twilio.messaging.` + kind + `","time":"2026-12-01T06:10:00Z","data":` + data + `}]`
}

func gupshupEvent(word, detail string) string {
	return `{"app":"shop","timestamp":1796105499000,"version":2,"type":"message-event",
		"payload":{"id":"g1","type":"` + word + `","destination":"915550000100","payload":` + detail + `}}`
}

func infobipReport(members string) string {
	return `{"results":[{"messageId":"i1","to":"915550000100","sentAt":"2026-12-01T06:09:00.000+0000",` + members + `}]}`
}

func TestProviderStatuses(t *testing.T) {
	const twilioData = `{"messageSid":"MM1","accountSid":"AC1","from":"whatsapp:+915550009000","to":"whatsapp:+915550000100","tags":{"campaign":"a"}}`
	viaTwilio, viaGupshup, at := pipeline.Sender{Account: "AC1", Number: "915550009000"}, pipeline.Sender{Account: "shop"}, unix(1796105400)
	streamed := pipeline.Fact{Sender: viaTwilio, MessageID: "MM1", Status: "delivered", Time: at, Callback: `{"campaign":"a"}`}
	for body, want := range map[string]pipeline.Fact{
		twilioForm("MessageStatus=undelivered&ErrorCode=63050"):                        {Sender: viaTwilio, MessageID: "MM1", Status: "failed", Code: 131050, Time: recordTime},
		twilioForm("MessageStatus=delivered&EventType=READ"):                           {Sender: viaTwilio, MessageID: "MM1", Status: "read", Time: recordTime},
		twilioForm("SmsStatus=sent&Timestamp=1796105400") + "\r\n":                     {Sender: viaTwilio, MessageID: "MM1", Status: "sent", Time: at},
		twilioStream("message.delivered", twilioData):                                  streamed,
		twilioStream("message.delivered", quoted(twilioData)):                          streamed,
		gupshupEvent("read", `{"ts":1796105400}`):                                      {Sender: viaGupshup, MessageID: "g1", Status: "read", Time: at},
		gupshupEvent("failed", `{"code":1002}`):                                        {Sender: viaGupshup, MessageID: "g1", Status: "failed", Code: 131026, Time: unix(1796105499)},
		infobipReport(`"from":"915550009000","seenAt":"2026-12-01T06:10:00.251+0000"`): {MessageID: "i1", Status: "read", Time: at},
		infobipReport(`"doneAt":1796105400,"channel":"WHATSAPP","status":{"groupName":"EXPIRED"},"error":{"id":10},"callbackData":"campaign=a"`): {
			MessageID: "i1", Status: "failed", Time: at, Callback: "campaign=a",
		},
		`{"message_id":"f1","status":"Undelivered","timestamp":1796105400,"recipient":"+915550000100","error_code":63049,"account":"77","field":"messages",
			"phone_number_id":88,"billed_category":"marketing","callback_data":"a=b","template":"t","language":"l","category":"c","campaign":"m","segment":"s","journey":"j"}`: {
			Sender: shop, MessageID: "f1", Status: "failed", Time: at, Code: 131049, Billed: "marketing", Callback: "a=b",
			Labels: pipeline.Labels{Template: "t", Language: "l", Category: "c", Campaign: "m", Segment: "s", Journey: "j"},
		},
	} {
		want.Contact, want.Kind = asha, pipeline.KindOf(want.Status)
		equal(t, only(t, decode(body).Facts), want)
		equal(t, NeedsTime([]byte(body)), want.Time.Equal(recordTime))
		checkRejectsComeBack(t, (*Decoder).Webhook, []byte(body), []pipeline.Fact{want})
	}
}

func TestWordsBeforeSendingCountAsNothing(t *testing.T) {
	for _, body := range []string{
		twilioForm("MessageStatus=queued"), twilioForm("MessageStatus=accepted"), twilioForm("MessageStatus=sending"),
		gupshupEvent("enqueued", `{"whatsappMessageId":"w"}`), infobipReport(`"status":{"groupName":"PENDING"}`),
		`{"message_id":"a","status":"queued"}`,
	} {
		equal(t, only(t, decode(body).Facts).Kind, pipeline.KindOther)
	}
}

func TestProviderCodesFallInTheRightClass(t *testing.T) {
	classOf := func(body string) pipeline.Class { return pipeline.Describe(only(t, decode(body).Facts).Code).Class }
	for class, codes := range map[pipeline.Class][]int{
		pipeline.ClassMarketingLimit: {63049}, "opt-out": {63033, 63050}, "closed window": {63016},
		"recipient": {63003, 63024, 63032}, pipeline.ClassRateLimit: {63018},
		pipeline.ClassTemplate: {63027, 63028, 63041, 63042}, "other": {30008},
	} {
		for _, code := range codes {
			equal(t, classOf(twilioForm(fmt.Sprint("MessageStatus=failed&ErrorCode=", code))), class)
		}
	}
	for code, class := range map[int]pipeline.Class{1003: pipeline.ClassAccount, 1012: "opt-out", 4001: pipeline.ClassRateLimit} {
		equal(t, classOf(gupshupEvent("failed", fmt.Sprintf(`{"code":%d}`, code))), class)
	}
}

func TestProvidersOtherEventsAreSkipped(t *testing.T) {
	for body, kind := range map[string]string{
		`MessageSid=SM1&MessageStatus=failed&To=%2B915550000100`:                      skippedOtherChannel,
		twilioStream("message.failed", `{"messageSid":"SM1","to":"+915550000100"}`):   skippedOtherChannel,
		infobipReport(`"channel":"VIBER","status":{"groupName":"REJECTED"}`):          skippedOtherChannel,
		infobipReport(`"smsCount":1,"status":{"groupName":"DELIVERED"}`):              skippedOtherChannel,
		infobipReport(`"deletedAt":1796105400`):                                       skippedOtherEvent,
		twilioStream("compliance.brand-registered", `{}`):                             skippedOtherEvent,
		`{"app":"shop","type":"billing-event","payload":{}}`:                          skippedOtherEvent,
		`{"Type":"UnsubscribeConfirmation","SubscribeURL":"https://","Message":"hi"}`: skippedOtherEvent,
		`{"results":[]}`: skippedEmpty,
	} {
		equal(t, decode(body), pipeline.Batch{Skipped: map[string]int{kind: 1}})
	}
}

func TestProviderInboundMessages(t *testing.T) {
	for _, body := range []string{
		`MessageSid=SM1&SmsStatus=received&From=whatsapp%3A%2B915550000100&To=whatsapp%3A%2B919&ButtonText=Stop+promotions`,
		twilioStream("inbound-message.received", `{"from":"whatsapp:+915550000100","to":"whatsapp:+919","body":"stop"}`),
		`{"app":"shop","type":"message","payload":{"source":"915550000100","type":"quick_reply","payload":{"text":"Stop"}}}`,
		`{"results":[{"messageId":"1","from":"915550000100","integrationType":"WHATSAPP","receivedAt":1796105400,"message":{"text":"STOP"}}]}`,
	} {
		batch := decode(body)
		equal(t, []pipeline.Contact{only(t, batch.Inbound).Contact, only(t, batch.Preferences).Contact}, []pipeline.Contact{asha, asha})
		equal(t, len(batch.Facts), 0)
	}
}

func TestEnvelopesChangeNothing(t *testing.T) {
	event := string(compactCase(t, "43-aws-social-envelope"))
	notification := `{"Type":"Notification","Message":` + quoted(event) + `}`
	for _, body := range []string{
		notification,
		`{"Records":[{"EventSource":"aws:sns","Sns":` + notification + `}]}`,
		`{"Records":[{"receiptHandle":"r","body":` + quoted(notification) + `}]}`,
		`{"Messages":[{"ReceiptHandle":"r","Body":` + quoted(event) + `}]}`,
		`[{"json":` + event + `,"pairedItem":{"item":0}}]`,
		`{"headers":{},"body":` + quoted(event) + `}`,
	} {
		equal(t, decode(body), decode(event))
	}
	equal(t, only(t, decode(event).Facts).Sender, caseSender)
}

func TestBrokenEmbeddedDocumentIsRejectedAlone(t *testing.T) {
	batch := decode(`[{"whatsAppWebhookEntry":"{\"id\":"},` + statusBody(benchStatus) + `]`)
	equal(t, len(batch.Facts), 1)
	equal(t, reasons(batch), []string{reasonMalformed})
	equal(t, reasons(decode(batch.Rejects[0].Body)), []string{reasonMalformed})
}
