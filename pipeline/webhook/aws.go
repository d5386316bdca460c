package webhook

// awsEnvelope is an event of AWS End User Messaging Social, or any of the
// envelopes that it travels in: SNS, SQS and Lambda's. The event holds one of
// Meta's entries as a string. The ids and times outside it are AWS's own.
type awsEnvelope struct{}

func (awsEnvelope) contents(document value) value {
	switch {
	case document.has("whatsAppWebhookEntry"):
		return document.get("whatsAppWebhookEntry")
	case document.get("Type").is("Notification"), document.has("TopicArn") && !document.has("Type"):
		return document.first("Message")
	case document.has("ReceiptHandle"):
		return document.first("Body")
	case document.has("receiptHandle"):
		return document.first("body")
	}
	return document.first("Records", "Sns", "Messages")
}

func (a awsEnvelope) matches(document value) bool     { return a.contents(document) != nil }
func (a awsEnvelope) read(d *Decoder, document value) { d.readDocument(a.contents(document)) }

// snsNotice is SNS speaking of the subscription itself.
type snsNotice struct{}

func (snsNotice) matches(document value) bool { return document.has("SubscribeURL") }

// A request to confirm is rejected, not skipped: nothing arrives until a person
// opens its address, and capwatch never fetches one that it was sent.
func (snsNotice) read(d *Decoder, document value) {
	if document.get("Type").is("SubscriptionConfirmation") {
		d.rejectDocument(&fault{reasonSubscription, "if the topic is yours, open the SubscribeURL in this body"}, document)
	} else {
		d.skip(skippedOtherEvent)
	}
}
