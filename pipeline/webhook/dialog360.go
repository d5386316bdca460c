package webhook

// dialog360 is 360dialog's On-Premises form: a value's lists at the top level,
// naming no account or number. Its Cloud API bodies are Meta's own.
type dialog360 struct{}

func (dialog360) matches(document value) bool {
	return document.get("statuses").isArray() || document.get("messages").isArray() ||
		document.get("user_preferences").isArray()
}

func (dialog360) read(d *Decoder, document value) { d.readValue(&change{}, document) }
