package webhook

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// publicBodies reads other libraries' fixtures, which are not ours to include.
func publicBodies(t *testing.T) map[string]json.RawMessage {
	t.Helper()
	paths, _ := filepath.Glob("../../../shared/data/public-fixtures/*.json")
	if len(paths) == 0 {
		t.Skip("the public fixtures are not beside this checkout")
	}
	bodies := map[string]json.RawMessage{}
	for _, path := range paths {
		name, content := strings.TrimSuffix(filepath.Base(path), ".json"), readFile(t, path)
		if !strings.HasPrefix(name, "pywa-") {
			bodies[name] = content
			continue
		}
		var named map[string]json.RawMessage
		if err := json.Unmarshal(content, &named); err != nil {
			t.Fatal(err)
		}
		for key, body := range named {
			bodies[name+"/"+key] = body
		}
	}
	return bodies
}

func TestPublicFixtures(t *testing.T) {
	bodies := publicBodies(t)
	for name, want := range map[string]string{
		"pywa-call_status":                   "call_status",
		"pywa-message_status":                "status",
		"pywa-system":                        "inbound_message",
		"pywa-template_category_update":      fieldTemplateCategory,
		"pywa-template_quality_update":       fieldTemplateQuality,
		"pywa-template_status_update":        fieldTemplateStatus,
		"pywa-user_marketing_preferences":    fieldPreferences,
		"restfb-accountUpdate":               fieldAccount,
		"restfb-incoming-message-status-b":   "status",
		"restfb-incoming-message-status-g":   "status",
		"restfb-incoming-message-status-ui":  "[unreadable time]", // its time is the word TIMESTAMP
		"restfb-incoming-message-system":     "inbound_message",
		"restfb-incoming-message-text":       "inbound_message",
		"restfb-messageTemplateStatusUpdate": fieldTemplateStatus,
		"restfb-phoneNumberQualityUpdate":    fieldNumberQuality,
	} {
		found := false
		for key, body := range bodies {
			if !strings.HasPrefix(key, name) {
				continue
			}
			batch := decode([]byte(body))
			got := otherKind(batch)
			if len(batch.Rejects) > 0 {
				got = fmt.Sprint(reasons(batch))
			} else if len(batch.Facts) == 1 && batch.Facts[0].Phone+batch.Facts[0].UserID != "" {
				got = "status"
			}
			if found = true; got != want {
				t.Errorf("%s: got %s, want %s", key, got, want)
			}
			delete(bodies, key)
		}
		equal(t, found, true)
	}
	equal(t, len(bodies), 0)
}
