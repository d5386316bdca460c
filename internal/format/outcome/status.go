// Package outcome reads what became of a message from the words that providers
// and exports use for it: the status, and the reason for a failure.
package outcome

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Meta's words for the statuses that count.
const (
	Sent      = "sent"
	Delivered = "delivered"
	Read      = "read"
	Failed    = "failed"
)

// Held marks the send record of a message that Meta holds for pacing.
const Held = "held"

// These patterns match text as plainWords gives it, in English, Portuguese, Spanish and Indonesian.
const (
	sentWords      = `sent|dispatched|enviad[oa]|terkirim|dikirim`
	deliveredWords = `delivered|delivrd|delivery ack|entregue|entregad[oa]|recebid[oa]|recibid[oa]|diterima|tersampaikan|sampai`
	readWords      = `read|seen|played|viewed|opened|clicked|replied|lid[oa]|leid[oa]|vist[oa]|visualizad[oa]|respondid[oa]|dibaca|terbaca|dilihat|dibalas`
	failedWords    = `fail|failed|failure|error|errored|undelivered|undeliverable|undeliv|unsent|rejected|rejectd|expired|bounced|dropped|blocked|capped|` +
		`falha|falhou|falhad[oa]|erro|rejeitad[oa]|expirad[oa]|bloquead[oa]|fallo|falla|fallid[oa]|rechazad[oa]|gagal|ditolak|kedaluwarsa`
	// uncountedWords say that a message has not left yet, or nothing about its outcome.
	uncountedWords = `queued|enqueued|pending|accepted|submitted|scheduled|sending|processing|created|in progress|held for quality assessment|` +
		`deleted|canceled|cancelled|skipped|warning|verified|pendente|pendiente|na fila|en cola|agendad[oa]|programad[oa]|enviando|cancelad[oa]|` +
		`menunggu|tertunda|diproses|dijadwalkan|dibatalkan`
	negations = `not|no|nao|tidak`
	// fillers may stand around a status word and add nothing to it.
	fillers = `message|msg|mensagem|mensaje|pesan|delivery|send|sending|envio|pengiriman|was|is|foi|fue|sudah|telah|successfully|com sucesso|con exito`
)

// phrase matches one of words alone, or with fillers around it.
func phrase(words, after string) *regexp.Regexp {
	return regexp.MustCompile(`^(?:(?:` + fillers + `) )*(?:` + words + `)` + after + `$`)
}

const fillersAfter = `(?: (?:` + fillers + `|(?:to|by|on) \pL+))*`

// Anything may follow a word of failure, since that is where exports put its reason.
var statusPhrases = []struct {
	status  string
	pattern *regexp.Regexp
}{
	{Failed, phrase(failedWords+`|(?:`+negations+`) (?:(?:`+fillers+`) )*(?:`+sentWords+`|`+deliveredWords+`)`, `(?: .*)?`)},
	{Read, phrase(`(?:(?:`+deliveredWords+`) (?:and |e |y |dan )?)?(?:`+readWords+`)`, fillersAfter)},
	{Delivered, phrase(deliveredWords+`|unread|(?:(?:`+deliveredWords+`) (?:but )?)?(?:`+negations+`|belum) (?:`+readWords+`)`, fillersAfter)},
	{Sent, phrase(sentWords, fillersAfter)},
}

var uncounted = phrase(uncountedWords, `(?: .*)?`)

// Status returns Meta's word for a status, or "" if the text is none that counts.
func Status(text string) string {
	switch text {
	case Sent, Delivered, Read, Failed:
		return text
	}
	words := plainWords(text)
	for _, p := range statusPhrases {
		if p.pattern.MatchString(words) {
			return p.status
		}
	}
	return ""
}

// IsUncounted reports whether a status is known to say nothing of an outcome, as "queued" does.
func IsUncounted(text string) bool { return uncounted.MatchString(plainWords(text)) }

// maxTextBytes is more than any status or reason needs. The rest of a longer text is not read.
const maxTextBytes = 2048

// plainWords returns the words of a text in lower case, without accents, and one space apart.
func plainWords(text string) string {
	spaced := strings.Map(func(r rune) rune {
		switch {
		case unicode.IsLetter(r), unicode.IsDigit(r):
			return unicode.ToLower(r)
		case unicode.IsMark(r):
			return -1
		}
		return ' '
	}, norm.NFKD.String(text[:min(len(text), maxTextBytes)]))
	return strings.Join(strings.Fields(spaced), " ")
}
