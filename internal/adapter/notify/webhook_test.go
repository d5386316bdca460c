package notify

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"capwatch/pipeline"
)

func TestANameCannotMentionOrLink(t *testing.T) {
	var got pipeline.Alert
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if err := json.NewDecoder(r.Body).Decode(&got); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()

	alert := firing("a", pipeline.SeverityCritical)
	alert.Name = "<!channel> <@U123> @here #general <https://evil.test|pay> www.evil.test [x](//evil.test) mailto:a"
	alert.DashboardURL, alert.RunbookURL = dashboard, "docs/runbook.md#cappedratespike"
	alert.Text = "Campaign " + alert.Name + ": 58.2% capped since 10:00.\nDashboard: " + dashboard + "\nRunbook: " + alert.RunbookURL
	if _, err := (Config{WebhookURL: server.URL}).Channels()[0].send(t.Context(), alert, nil); err != nil {
		t.Fatal(err)
	}
	for _, live := range []string{"<", ">", "@here", "@U", "#general", "https://evil", "evil.test", "](", "mailto:a"} {
		if strings.Contains(got.Text, live) {
			t.Errorf("the text still holds %q: %s", live, got.Text)
		}
	}
	for _, kept := range []string{strings.ReplaceAll(dashboard, "&", "&amp;"), alert.RunbookURL, "58.2% capped since 10:00."} {
		if !strings.Contains(got.Text, kept) {
			t.Errorf("the text lost %q: %s", kept, got.Text)
		}
	}
	if got.Name != alert.Name {
		t.Errorf("name = %q; a program needs it unchanged", got.Name)
	}
}

func TestOnlyA2xxIsAcceptanceAndErrorsKeepTheAddressSecret(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/s3cret/moved":
			http.Redirect(w, r, "/login", http.StatusFound)
		case "/s3cret/broken":
			w.WriteHeader(http.StatusInternalServerError)
		case "/s3cret/hangs-up":
			panic(http.ErrAbortHandler)
		}
	}))
	defer server.Close()
	for _, path := range []string{"moved", "broken", "hangs-up"} {
		if _, err := postJSON(t.Context(), server.URL+"/s3cret/"+path, 1); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: error = %v", path, err)
		}
	}
}

func TestAWrongSettingIsNamedAndNotQuoted(t *testing.T) {
	for name, config := range map[string]Config{
		"CAPWATCH_ALERT_WEBHOOK_URL":     {WebhookURL: "hooks.example.com/s3cret"},
		"CAPWATCH_ALERT_TEAMS_URL":       {TeamsURL: "s3cret"},
		"CAPWATCH_ALERT_DISCORD_URL":     {DiscordURL: "discord://s3cret@1"},
		"CAPWATCH_ALERT_GOOGLE_CHAT_URL": {GoogleChatURL: "https://%s3cret"},
		"CAPWATCH_ALERT_WEBHOOK_SECRET":  {WebhookSecrets: []string{"whsec_s3crets3cret"}},
		"CAPWATCH_ALERTMANAGER_URL":      {AlertmanagerURLs: []string{"http://one:9093", "two:9093"}},
	} {
		if err := config.Validate(); err == nil || !strings.HasPrefix(err.Error(), name) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: error = %v", name, err)
		}
	}
}

func TestTheWebhookIsSignedAndEachNotificationKeepsItsID(t *testing.T) {
	secret := func(letter string) string {
		return "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat(letter, 32)))
	}
	ids := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for letter, valid := range map[string]bool{"a": true, "b": true, "c": false} {
			verifier, _ := standardwebhooks.NewWebhook(secret(letter))
			if err := verifier.Verify(body, r.Header); (err == nil) != valid {
				t.Errorf("with secret %s: %v", letter, err)
			}
		}
		ids <- r.Header.Get("webhook-id")
	}))
	defer server.Close()
	channel := Config{WebhookURL: server.URL, WebhookSecrets: []string{secret("a"), secret("b")}}.Channels()[0]
	idOf := func(alert pipeline.Alert, lastSent *pipeline.Alert) string {
		if _, err := channel.send(t.Context(), alert, lastSent); err != nil {
			t.Fatal(err)
		}
		return <-ids
	}

	seen := map[string]bool{idOf(firing("other", pipeline.SeverityWarning), nil): true}
	page := firing("a", pipeline.SeverityCritical)
	var lastSent *pipeline.Alert
	for i, alert := range []pipeline.Alert{firing("a", pipeline.SeverityWarning), page, member("a", "storm"), page, resolved(page)} {
		id, retry := idOf(alert, lastSent), alert
		retry.Capped, retry.Name = 900, "renamed"
		if again := idOf(retry, lastSent); again != id || seen[id] {
			t.Errorf("step %d has the id %s, and its retry %s; earlier ones: %v", i, id, again, seen)
		}
		seen[id], lastSent = true, &alert
	}
}
