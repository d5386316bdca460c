package webhook

import (
	"cmp"
	"regexp"

	"capwatch/pipeline"
)

// readTemplateEvent goes by the keys, not the field, which Meta's own example of
// a quality update gets wrong.
func (d *Decoder) readTemplateEvent(c change, v value) (f *fault) {
	event := pipeline.TemplateEvent{
		Account:    c.Account,
		TemplateID: v.get("message_template_id").word(),
		Template:   clip(v.get("message_template_name").text(), maxNameBytes),
		Language:   v.get("message_template_language").word(),
	}
	category, coming := v.get("new_category").lowerWord(), v.get("correct_category").lowerWord()
	switch {
	case coming != "" && coming != category:
		// In an advance notice, new_category is the one that still holds.
		event.Change, event.Value, event.Previous = pipeline.TemplateCategoryNotice, coming, category
	case category != "":
		event.Change, event.Value, event.Previous = pipeline.TemplateCategory, category, v.get("previous_category").lowerWord()
	case v.has("new_quality_score"):
		event.Change = pipeline.TemplateQuality
		event.Value, event.Previous = v.get("new_quality_score").lowerWord(), v.get("previous_quality_score").lowerWord()
	default:
		event.Change, event.Value, event.Detail = pipeline.TemplateStatus, v.get("event").lowerWord(), templateReason(v)
	}
	if event.Value == "" || event.Template == "" && event.TemplateID == "" {
		return &fault{reasonIncomplete, "a template update needs a template and what changed"}
	}
	if event.Time, f = d.eventTime(c.timeOf(v)); f == nil {
		d.batch.Templates = append(d.batch.Templates, event)
	}
	return f
}

// templateReason prefers Meta's sentence to its keyword.
func templateReason(v value) string {
	keyword := v.get("reason")
	if keyword.is("none") {
		keyword = nil
	}
	return firstDetail(v.get("rejection_info").get("reason"), v.get("other_info").first("description", "title"), keyword)
}

func (d *Decoder) readAccountEvent(c change, v value) *fault {
	alert := v.get("alert_info")
	event := pipeline.AccountEvent{
		Sender:        c.Sender,
		DisplayNumber: cmp.Or(v.first("display_phone_number", "phone_number").word(), c.displayNumber),
		Field:         c.field,
		Event:         cmp.Or(v.first("event", "decision").word(), alert.get("alert_type").word()),
		Tier:          v.first("max_daily_conversations_per_business", "current_limit", "max_daily_conversation_per_phone").word(),
		Severity:      alert.get("alert_severity").word(),
		Detail: firstDetail(alert.get("alert_description"), v.get("ban_info").get("waba_ban_state"),
			v.get("violation_info").get("violation_type"), v.get("rejection_reason")),
	}
	for restriction := range v.get("restriction_info").items() {
		event.Detail = cmp.Or(event.Detail, firstDetail(restriction.get("restriction_type")))
	}
	if v.get("entity_type").is("phone_number") {
		event.Number = v.get("entity_id").word()
	}
	return d.addAccountEvent(event, c.timeOf(v))
}

// readValueError keeps an error that is tied to no message, and so fails none.
func (d *Decoder) readValueError(c change, item value) *fault {
	code, _ := item.get("code").code()
	return d.addAccountEvent(pipeline.AccountEvent{
		Sender:        c.Sender,
		DisplayNumber: c.displayNumber,
		Field:         "errors",
		Event:         withoutPeople(item.first("title", "message").word()),
		Code:          code,
		Detail:        withoutPeople(firstDetail(item.get("error_data").get("details"), item.first("details", "message"))),
	}, c.timeOf(item))
}

func (d *Decoder) addAccountEvent(event pipeline.AccountEvent, time value) (f *fault) {
	if event.Time, f = d.eventTime(time); f == nil {
		d.batch.Accounts = append(d.batch.Accounts, event)
	}
	return f
}

func firstDetail(choices ...value) string {
	for _, choice := range choices {
		if text := clip(choice.text(), maxDetailBytes); text != "" {
			return text
		}
	}
	return ""
}

var personal = regexp.MustCompile(`wamid\.\S+|\b[A-Z]{2}\.(ENT\.)?\d\w+|\+?\d[\d -]{6,}\d`)

// withoutPeople masks message ids, user ids and phones in an error's free text,
// which dashboards show and erase does not search.
func withoutPeople(text string) string { return personal.ReplaceAllLiteralString(text, "…") }
