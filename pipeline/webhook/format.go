package webhook

import "fmt"

// format is one shape of document. A new provider is a file with one of these,
// and a place in allFormats.
type format interface {
	// matches tells by its keys whether an object is in this format.
	matches(document value) bool
	// read adds to the decoder's batch. It accounts for every item, by keeping,
	// rejecting or skipping it.
	read(d *Decoder, document value)
}

// wrapper is a format that only carries other documents.
type wrapper interface {
	format
	contents(document value) value
}

// allFormats is in the order of trial. Meta's is first, so that it pays nothing
// for the others, and the loosest shapes are last.
func allFormats() []format {
	return []format{meta{}, awsEnvelope{}, snsNotice{}, twilio{}, twilioEvent{}, gupshup{}, infobip{}, flat{}, dialog360{}, n8nItem{}}
}

func formatOf(formats []format, document value) format {
	if document.isObject() {
		for _, f := range formats {
			if f.matches(document) {
				return f
			}
		}
	}
	return nil
}

func (d *Decoder) readDocument(document value) {
	switch {
	case document.isArray():
		if document.isEmptyArray() {
			d.skip(skippedEmpty)
		}
		for element := range document.children() {
			d.readDocument(element)
		}
	case document.isString():
		d.readEmbedded(document)
	default:
		if f := formatOf(d.formats, document); f != nil {
			f.read(d, document)
		} else {
			d.rejectDocument(unknownFormat(document), document)
		}
	}
}

// AWS's event inside SNS inside SQS is three strings deep.
const maxEmbedding = 4

// readEmbedded reads a document that was written as a JSON string.
func (d *Decoder) readEmbedded(text value) {
	document, f := d.parser.parseEmbedded(text, d.embedding)
	if f != nil {
		d.rejectDocument(f, text)
		return
	}
	d.embedding++
	d.readDocument(document)
	d.embedding--
}

func (p *parser) parseEmbedded(text value, embedding int) (value, *fault) {
	if embedding >= maxEmbedding {
		return nil, &fault{reasonTooDeep, fmt.Sprintf("a document lies over %d strings deep", maxEmbedding)}
	}
	return p.parseBody(bytesOf(text.text()))
}

// parseBody takes JSON, or the one format that is not: Twilio's form text.
func (p *parser) parseBody(body []byte) (value, *fault) {
	document, f := p.parse(body)
	if f != nil {
		if converted, ok := twilioFormAsJSON(stringOf(body)); ok {
			return p.parse(converted)
		}
	}
	return document, f
}

func unknownFormat(document value) *fault {
	switch {
	case document.has("object") && document.has("entry"):
		return &fault{reasonUnknownFormat, "its object is not whatsapp_business_account, so it is from another Meta product"}
	case document.has("message_id") && document.has("sent_at"):
		return &fault{reasonUnknownFormat, "it looks like a send record, which belongs on the sends topic"}
	}
	return &fault{reasonUnknownFormat, "it has none of the shapes in docs/formats.md"}
}
