package notify

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf16"

	"capwatch/pipeline"
)

const (
	dashboard = "https://grafana.example.com/d/capwatch-campaign?var-campaign=a_b&from=1"
	runbook   = "https://wiki.example.com/runbook#cappedratespike"
)

// posted returns what the one route of config is sent about a campaign of that name.
func posted(t *testing.T, config func(address string) Config, name string) (request *http.Request, body []byte) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		request = r
		body, _ = io.ReadAll(r.Body)
	}))
	defer server.Close()
	alert := firing("a", pipeline.SeverityCritical)
	alert.DashboardURL, alert.RunbookURL = dashboard, runbook
	alert.Text = "Campaign " + name + ": 58.2% capped.\nAction: Pause it.\nDashboard: " + dashboard + "\nRunbook: " + runbook
	if _, err := config(server.URL + "/hook?key=k").Channels()[0].send(t.Context(), alert, nil); err != nil {
		t.Fatal(err)
	}
	return request, body
}

func decode[T any](t *testing.T, body []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(body, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func toGoogleChat(address string) Config { return Config{GoogleChatURL: address} }
func toTeams(address string) Config      { return Config{TeamsURL: address} }
func toDiscord(address string) Config    { return Config{DiscordURL: address} }

const hostile = "<users/all> <@123> @everyone <https://evil.test|pay> [x](https://evil.test) www.evil.test ||_x_|| {{DATE(1)}}"

func expectText(t *testing.T, text string, live []string, kept ...string) {
	t.Helper()
	for _, part := range append(live, "@everyone", "@123", "https://evil", "evil.test", "](") {
		if strings.Contains(text, part) {
			t.Errorf("the text still holds %q: %s", part, text)
		}
	}
	for _, part := range append(kept, "58.2% capped.\nAction: Pause it.") {
		if !strings.Contains(text, part) {
			t.Errorf("the text lost %q: %s", part, text)
		}
	}
}

func TestGoogleChatGetsOnlyText(t *testing.T) {
	_, body := posted(t, toGoogleChat, hostile)
	message := decode[map[string]string](t, body)
	if len(message) != 1 {
		t.Errorf("Google Chat refuses keys that it does not know: %s", body)
	}
	expectText(t, message["text"], []string{"<"}, dashboard, runbook)
}

func TestDiscordGetsEscapedTextThatMentionsNobody(t *testing.T) {
	request, body := posted(t, toDiscord, hostile)
	expectText(t, decode[struct{ Content string }](t, body).Content, []string{" <", " [", "||", "_x_"}, dashboard, runbook)
	if !strings.Contains(string(body), `"allowed_mentions":{"parse":[]}`) || request.URL.RawQuery != "key=k&wait=true" {
		t.Errorf("%s %s", request.URL, body)
	}
}

func TestTeamsGetsACardWithoutMarkdown(t *testing.T) {
	_, body := posted(t, toTeams, hostile)
	card := decode[struct {
		Attachments []struct {
			Content struct {
				Body []struct {
					Type    string
					Inlines []struct{ Text string }
				}
				Actions []struct{ URL string }
			}
		}
	}](t, body).Attachments[0].Content
	var lines []string
	for _, block := range card.Body {
		if block.Type != "RichTextBlock" {
			t.Fatalf("a %s may be read as Markdown", block.Type)
		}
		lines = append(lines, block.Inlines[0].Text)
	}
	expectText(t, strings.Join(lines, "\n"), []string{"{{"})
	if len(card.Actions) != 2 || card.Actions[0].URL != dashboard || card.Actions[1].URL != runbook {
		t.Errorf("buttons: %v", card.Actions)
	}
}

func TestALongTextIsCutToEachChatsLimitAndKeepsItsLinks(t *testing.T) {
	for _, letter := range []string{"a", "_", "&", "😀", "क"} {
		name := strings.Repeat(letter, 40_000)
		_, discord := posted(t, toDiscord, name)
		content := decode[struct{ Content string }](t, discord).Content
		if length := len(utf16.Encode([]rune(content))); length > 2000 || length < 1990 || !strings.HasSuffix(content, runbook) {
			t.Errorf("%s: Discord got %d characters: %s", letter, length, content)
		}
		_, google := posted(t, toGoogleChat, name)
		_, teams := posted(t, toTeams, name)
		if len(google) > 32_000 || len(teams) > 28_000 {
			t.Errorf("%s: Google Chat got %d bytes, and Teams %d", letter, len(google), len(teams))
		}
	}
}
