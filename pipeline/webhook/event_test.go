package webhook

import (
	"testing"

	"capwatch/pipeline"
)

var asha = pipeline.Contact{Phone: "915550000100"}

func messageBody(members string) string {
	return changeBody("messages", `"messages":[{"from":"915550000100","timestamp":"1796105400",`+members+`}]`)
}

func TestStopWords(t *testing.T) {
	for content, stops := range map[string]bool{
		`"text":{"body":"STOP"}`:                                 true,
		`"text":{"body":" ¡Stop!! 🛑️\n"}`:                        true,
		`"text":{"body":"Opt out."}`:                             true,
		`"button":{"text":"Stop promotions","payload":"p1"}`:     true,
		`"button":{"text":"No, thanks","payload":"UNSUBSCRIBE"}`: true,
		`"interactive":{"button_reply":{"title":"Baja"}}`:        true,
		`"text":{"body":"Don't stop"}`:                           false,
		`"text":{"body":"stop 2"}`:                               false,
		`"text":{"body":"?!"}`:                                   false,
		`"image":{"caption":"stop"}`:                             false,
	} {
		t.Run(content, func(t *testing.T) {
			batch := decode(messageBody(`"type":"text",` + content))
			equal(t, only(t, batch.Inbound), pipeline.InboundMessage{Sender: shop, Contact: asha, Time: unix(1796105400), Type: "text"})
			var want []pipeline.Preference
			if stops {
				want = append(want, pipeline.Preference{Sender: shop, Contact: asha, Time: unix(1796105400), Value: "stop", Source: "reply"})
			}
			equal(t, batch.Preferences, want)
		})
	}
}

func TestStopWordsAreASetting(t *testing.T) {
	config := defaults
	config.StopWords = []string{"बंद", "", "!"}
	for reply, want := range map[string]int{"बंद।": 1, "बद": 0, "stop": 0, "👍": 0} {
		var batch pipeline.Batch
		NewDecoder(config).Webhook(pipeline.Record{Value: []byte(messageBody(`"text":{"body":"` + reply + `"}`))}, anyAge, &batch)
		equal(t, len(batch.Preferences), want)
	}
}

func TestChangeOfIdentity(t *testing.T) {
	for members, want := range map[string][2]pipeline.Contact{
		`"from":"911","system":{"type":"user_changed_number","wa_id":"912"}`:                  {{Phone: "912"}, {Phone: "911"}},
		`"system":{"type":"user_changed_user_id","user_id":"IN.2","previous_user_id":"IN.1"}`: {{UserID: "IN.2"}, {UserID: "IN.1"}},
		`"from":"911","system":{"type":"customer_identity_changed","wa_id":"911"}`:            {{Phone: "911"}, {}},
	} {
		got := only(t, decode(changeBody("messages", `"messages":[{"type":"system",`+members+`}]`)).Inbound)
		equal(t, got, pipeline.InboundMessage{Sender: shop, Contact: want[0], Previous: want[1], Time: entryTime, Type: "system"})
	}
}

func TestOnlyAUsersCallIsInbound(t *testing.T) {
	batch := decode(changeBody("calls", `"calls":[
		{"from":"915550000100","event":"connect","direction":"USER_INITIATED","timestamp":"1796105400"},
		{"from":"915550000100","event":"terminate","direction":"USER_INITIATED"},
		{"from":"915550009000","event":"connect","direction":"BUSINESS_INITIATED"}]`))
	equal(t, only(t, batch.Inbound), pipeline.InboundMessage{Sender: shop, Contact: asha, Time: unix(1796105400), Type: "call"})
	equal(t, batch.Skipped, map[string]int{skippedCallEvent: 2})
}

var caseSender = pipeline.Sender{Account: "770000000000101", Number: "880000000000201"}

// decodeOld reads a case long after its facts would have expired.
func decodeOld(t *testing.T, name string) pipeline.Batch {
	t.Helper()
	return run((*Decoder).Webhook, pipeline.Record{Time: recordTime, Value: compactCase(t, name)}, Span{Oldest: testNow, Now: testNow})
}

func TestPreferencesAndClicks(t *testing.T) {
	at := unix(1796123400)
	equal(t, decodeOld(t, "31-user-preferences-stop-resume").Preferences, []pipeline.Preference{
		{Sender: caseSender, Contact: pipeline.Contact{Phone: "915550003100", UserID: "IN.7300000000003100"}, Time: at, Value: "stop", Source: "meta"},
		{Sender: caseSender, Contact: pipeline.Contact{UserID: "IN.7300000000003101"}, Time: at, Value: "resume", Source: "meta"},
	})
	equal(t, only(t, decodeOld(t, "39-link-click").Clicks), pipeline.LinkClick{
		Sender: caseSender, Time: unix(1796128200), Component: "cta", ClickID: "c188de5d416925ae953c", TrackingToken: "example-a5c548be",
	})
}

func TestTemplateEvents(t *testing.T) {
	event := func(id, name, language string, at int64, change pipeline.TemplateChange, value, previous, detail string) pipeline.TemplateEvent {
		return pipeline.TemplateEvent{
			Account: caseSender.Account, TemplateID: id, Template: name, Language: language,
			Time: unix(at), Change: change, Value: value, Previous: previous, Detail: detail,
		}
	}
	for name, want := range map[string]pipeline.TemplateEvent{
		"32-template-category-impending": event("9007199254740993", "parcel_update", "en-US", 1796083200, pipeline.TemplateCategoryNotice, "marketing", "utility", ""),
		"33-template-category-changed":   event("9007199254740993", "parcel_update", "en-US", 1796140000, pipeline.TemplateCategory, "marketing", "utility", ""),
		"34-template-status-paused":      event("6600000000000034", "winter_sale", "en_US", 1796125200, pipeline.TemplateStatus, "paused", "", "Paused after poor feedback."),
		"35-template-quality-drop":       event("6600000000000034", "winter_sale", "en_US", 1796125800, pipeline.TemplateQuality, "red", "yellow", ""),
	} {
		equal(t, only(t, decodeOld(t, name).Templates), want)
	}
}

func TestNoticesAreKnownByTheirKeys(t *testing.T) {
	const quality = `"message_template_name":"a","new_quality_score":"RED"`
	for _, body := range []string{`{` + quality + `}`, changeBody(fieldTemplateStatus, quality), `{"field":"` + fieldTemplateQuality + `",` + quality + `}`} {
		equal(t, only(t, decode(body).Templates).Change, pipeline.TemplateQuality)
	}
	for name, field := range map[string]string{"36-phone-number-quality": fieldNumberQuality, "37-business-capability": fieldCapability, "38-account-alert": fieldAlerts} {
		p := newParser(defaults)
		body, _ := p.parse(compactCase(t, name))
		bare := body.get("entry")[1:].get("changes")[1:].get("value")
		equal(t, only(t, decode(bare.encode()).Accounts).Field, field)
	}
}

func TestAccountEvents(t *testing.T) {
	account := pipeline.Sender{Account: caseSender.Account}
	for name, want := range map[string]pipeline.AccountEvent{
		"36-phone-number-quality": {Sender: account, DisplayNumber: "915550009000", Time: unix(1796126400), Field: fieldNumberQuality, Event: "THROUGHPUT_UPGRADE", Tier: "TIER_UNLIMITED"},
		"37-business-capability":  {Sender: account, Time: unix(1796127000), Field: fieldCapability, Tier: "10000"},
		"38-account-alert": {
			Sender: account, Time: unix(1796127600), Field: fieldAlerts, Severity: "WARNING",
			Event: "INCREASED_CAPABILITIES_ELIGIBILITY_DEFERRED", Detail: "The limit increase was put off.",
		},
		"40-value-level-errors": {
			Sender: caseSender, DisplayNumber: "915550009000", Time: recordTime, Field: "errors",
			Event: "Throughput exceeded", Code: 130429, Detail: "Too many sends at once.",
		},
	} {
		equal(t, only(t, decodeOld(t, name).Accounts), want)
	}
	equal(t, only(t, decode(`{"entity_type":"PHONE_NUMBER","entity_id":88,"alert_info":{}}`).Accounts).Number, "88")
	equal(t, only(t, decode(changeBody(fieldAccount, `"restriction_info":[{"restriction_type":"NO_SENDING"}]`)).Accounts).Detail, "NO_SENDING")
}

func TestSkippedKinds(t *testing.T) {
	for body, kind := range map[string]string{
		`[]`: skippedEmpty,
		`{"object":"whatsapp_business_account","entry":[]}`:           skippedEmpty,
		`{"object":"whatsapp_business_account","entry":[{"id":"7"}]}`: skippedEmpty,
		statusBody(``):                      skippedEmpty,
		changeBody("915550000100", `"a":1`): skippedOtherField,
		changeBody("history", `"messages":[{"from":"911","text":{"body":"stop"}}]`):                            "history",
		changeBody("messages", `"user_actions":[{"action_type":"later"}]`):                                     skippedOtherEvent,
		changeBody(fieldPreferences, `"user_preferences":[{"wa_id":"911","category":"calls","value":"stop"}]`): skippedOtherEvent,
		`{"statuses":[{"id":"wacid.1","status":"FAILED"}]}`:                                                    skippedCallStatus,
		changeBody("calls", `"statuses":[{"id":"1","status":"FAILED"}]`):                                       skippedCallStatus,
	} {
		batch := decode(body)
		batch.Numbers = nil
		equal(t, batch, pipeline.Batch{Skipped: map[string]int{kind: 1}})
	}
}

func TestAnErrorsFreeTextNamesNobody(t *testing.T) {
	batch := decode(changeBody("messages", `"errors":[{"code":131000,"title":"Failed for +91 55500-00100",`+
		`"error_data":{"details":"Error 131000: wamid.HBgMOTE1NTUwMDAwMTAw== to 915550000100 or IN.9649159209 failed"}}]`))
	event := only(t, batch.Accounts)
	equal(t, event.Event, "Failed for …")
	equal(t, event.Detail, "Error 131000: … to … or … failed")
}
