package webhook

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/go-faster/jx"

	"capwatch/pipeline"
)

// addInbound keeps that a person wrote, and whether it was to opt out.
func (d *Decoder) addInbound(message pipeline.InboundMessage, time value, stop bool) (f *fault) {
	if message.Contact == (pipeline.Contact{}) {
		return &fault{reasonIncomplete, "an inbound message has neither a phone nor a user id"}
	}
	if message.Time, f = d.eventTime(time); f != nil {
		return f
	}
	d.batch.Inbound = append(d.batch.Inbound, message)
	if stop {
		d.batch.Preferences = append(d.batch.Preferences, pipeline.Preference{
			Sender: message.Sender, Contact: message.Contact, Time: message.Time, Value: "stop", Source: "reply",
		})
	}
	return nil
}

// addProviderInbound rejects in Meta's format, so that no text can ride along
// under a key that is not known here.
func (d *Decoder) addProviderInbound(sender pipeline.Sender, author pipeline.Contact, kind string, time value, replies ...value) {
	message := pipeline.InboundMessage{Sender: sender, Contact: author, Type: cmp.Or(kind, "unknown")}
	stop := d.stopWords.match(replies...)
	if f := d.addInbound(message, time, stop); f != nil {
		c := change{Sender: message.Sender, field: fieldMessages, entryTime: time}
		d.rejectInList(&c, f, "messages", nil, func(e *jx.Encoder) {
			e.ObjStart()
			writeText(e, "from", message.Phone)
			writeText(e, "from_user_id", message.UserID)
			writeText(e, "type", message.Type)
			writeStopMark(e, stop)
			e.ObjEnd()
		})
	}
}

// A longer reply is not a stop word, whatever its punctuation.
const maxStopReplyBytes = 256

// stopWords holds each word as lettersOf gives it.
type stopWords map[string]bool

func newStopWords(words []string) stopWords {
	set := stopWords{}
	for _, word := range words {
		set[lettersOf(word)] = true
	}
	delete(set, "")
	return set
}

// match reports whether any of the replies is a stop word and nothing more.
func (s stopWords) match(replies ...value) bool {
	for _, reply := range replies {
		if text := reply.text(); text != "" && len(text) <= maxStopReplyBytes && s[lettersOf(text)] {
			return true
		}
	}
	return false
}

// lettersOf lowers text, and drops its spaces, punctuation and emoji. Marks stay,
// because in many scripts they are the vowels.
func lettersOf(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && !unicode.Is(unicode.Variation_Selector, r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}
