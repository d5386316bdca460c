package notify

import (
	"context"
	"net/url"
	"strings"

	"capwatch/pipeline"
)

const (
	discordLimit = 2000
	// roomyLimit stays within Google Chat's 32,000 bytes and Teams' 28 KB, even if JSON writes each character in six.
	roomyLimit = 4000
)

type object = map[string]any

// chat posts what message makes of an alert's words and links.
func chat(address string, message func(words string, links []link) object) sender {
	return func(ctx context.Context, alert pipeline.Alert, _ *pipeline.Alert) (string, error) {
		words, links := cutLinks(alert)
		return postJSON(ctx, address, message(unlink(words), links))
	}
}

// googleChatMessage swaps the bracket of <users/all> and <address|title>, for which Google Chat has no escape.
func googleChatMessage(words string, links []link) object {
	return object{"text": fit(strings.ReplaceAll(words, "<", "‹"), links, roomyLimit)}
}

// teamsMessage is an Adaptive Card of text runs, which unlike text blocks are not read as Markdown.
func teamsMessage(words string, links []link) object {
	words = strings.ReplaceAll(words, "{{", "{"+joiner+"{") // a card's date functions
	body, actions := []object{}, []object{}
	for line := range strings.SplitSeq(fit(words, nil, roomyLimit), "\n") {
		body = append(body, object{"type": "RichTextBlock", "inlines": []object{{"type": "TextRun", "text": line}}})
	}
	for _, l := range links {
		actions = append(actions, object{"type": "Action.OpenUrl", "title": l.title, "url": l.address})
	}
	return object{"type": "message", "attachments": []object{{
		"contentType": "application/vnd.microsoft.card.adaptive",
		"content": object{
			"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2",
			"body": body, "actions": actions,
		},
	}}}
}

func discordMessage(words string, links []link) object {
	const suppressEmbeds = 1 << 2
	var escaped strings.Builder
	for _, r := range words {
		if strings.ContainsRune("\\*_~`|<[", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return object{"content": fit(escaped.String(), links, discordLimit), "allowed_mentions": object{"parse": []string{}}, "flags": suppressEmbeds}
}

// confirmedByDiscord adds wait=true, without which Discord reports no error for a message that it fails to save.
func confirmedByDiscord(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	query := parsed.Query()
	query.Set("wait", "true")
	parsed.RawQuery = query.Encode()
	return parsed.String()
}
