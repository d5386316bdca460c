package notify

import (
	"strings"
	"unicode"
	"unicode/utf16"

	"capwatch/pipeline"
)

// joiner is invisible, but keeps a chat from reading its neighbours as one token.
const joiner = "\u2060"

type link struct{ title, address string }

func (l link) line() string { return "\n" + l.title + ": " + l.address }

// cutLinks parts an alert's words from the links that end its text. The words
// hold names from the sender's labels, so only these links may stay links.
func cutLinks(alert pipeline.Alert) (words string, links []link) {
	words = alert.Text
	for _, l := range []link{{"Runbook", alert.RunbookURL}, {"Dashboard", alert.DashboardURL}} {
		if before, found := strings.CutSuffix(words, l.line()); found {
			words, links = before, append([]link{l}, links...)
		}
	}
	return words, links
}

// forSlack makes the alert's text safe to show in Slack.
func forSlack(alert pipeline.Alert) pipeline.Alert {
	words, links := cutLinks(alert)
	alert.Text = escapeForSlack(words)
	for _, l := range links {
		alert.Text += strings.ReplaceAll(l.line(), "&", "&amp;")
	}
	return alert
}

func escapeForSlack(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(unlink(text))
}

// unlink breaks up what a chat would turn into a mention or a link by itself:
// @here, #channel, scheme://host and host.com.
func unlink(text string) string {
	var safe strings.Builder
	runes := []rune(text)
	for i, r := range runes {
		safe.WriteRune(r)
		if i+1 == len(runes) {
			break
		}
		next := runes[i+1]
		switch {
		case r == '@', r == ']' && next == '(', r == ':' && next == '/',
			(r == '.' || r == '#' || r == ':') && unicode.IsLetter(next):
			safe.WriteString(joiner)
		}
	}
	return safe.String()
}

// fit joins escaped words and links into at most limit UTF-16 units, by shortening the words.
func fit(words string, links []link, limit int) string {
	tail := ""
	for _, l := range links {
		if len(tail+l.line()) <= limit/2 { // half a link is of no use
			tail += l.line()
		}
	}
	room := limit - len(tail) - 1
	for i, r := range words {
		if room -= utf16.RuneLen(r); room < 0 {
			return words[:i] + "…" + tail
		}
	}
	return words + tail
}
