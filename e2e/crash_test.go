package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

const appSecret = "the-app-secret"

// receiverOf reads from a process's log the address that it chose.
func receiverOf(t *testing.T, p *process) (address string) {
	t.Helper()
	eventually(t, "the receiver is listening", func() bool {
		address = regexp.MustCompile(`http://127\.0\.0\.1:\d+/webhook`).FindString(p.output())
		return address != ""
	})
	return address
}

// postSigned returns the status, or zero if no answer came.
func postSigned(client *http.Client, address, body string) (status int, text string) {
	mac := hmac.New(sha256.New, []byte(appSecret))
	mac.Write([]byte(body))
	request, _ := http.NewRequest(http.MethodPost, address, strings.NewReader(body))
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	response, err := client.Do(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(answer)
}

func cappedBody(id string) string {
	return fmt.Sprintf(`{"object":"whatsapp_business_account","entry":[{"id":"770000000000101","changes":[{"field":"messages","value":{
		"messaging_product":"whatsapp","metadata":{"phone_number_id":"880000000000201"},"statuses":[
		{"id":%q,"status":"failed","timestamp":"%d","recipient_id":"919812345678","errors":[{"code":131049}]}]}}]}]}`, id, time.Now().Unix())
}

// column runs a query on the engines that env names, and returns its words.
func column(t *testing.T, env []string, query string) []string {
	t.Helper()
	var address string
	for _, setting := range env {
		if value, ok := strings.CutPrefix(setting, "CAPWATCH_CLICKHOUSE_HTTP_URL="); ok {
			address = strings.TrimSuffix(value, "capwatch") + "?database=capwatch"
		}
	}
	response, err := http.Post(address, "text/plain", strings.NewReader(query))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s %v", query, text, err)
	}
	return strings.Fields(string(text))
}

func TestEveryAcknowledgedWebhookSurvivesSIGKILL(t *testing.T) {
	t.Parallel()
	dir, client := t.TempDir(), &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 32}, Timeout: patience}
	var sent, acknowledged atomic.Int64
	var promised sync.Map

	// The first kill comes before anything is stored, and the others around an insert.
	for _, load := range []time.Duration{0, 1020 * time.Millisecond, 1500 * time.Millisecond} {
		server, _ := serve(t, dir, "CAPWATCH_APP_SECRET="+appSecret)
		address, before := receiverOf(t, server), acknowledged.Load()
		var killed atomic.Bool
		var callers sync.WaitGroup
		for range 32 {
			callers.Go(func() {
				for !killed.Load() && t.Context().Err() == nil {
					id := fmt.Sprint("wamid.", sent.Add(1))
					if status, _ := postSigned(client, address, cappedBody(id)); status == http.StatusOK {
						promised.Store(id, true)
						acknowledged.Add(1)
					}
				}
			})
		}
		time.Sleep(load)
		eventually(t, "the receiver is under load", func() bool { return acknowledged.Load() > before+200 })
		_ = server.signal(syscall.SIGKILL)
		killed.Store(true)
		callers.Wait()
	}

	_, env := serve(t, dir, "CAPWATCH_APP_SECRET="+appSecret)
	var stored []string
	eventually(t, "every body that got a 200 is stored", func() bool {
		stored = column(t, env, "SELECT DISTINCT id FROM facts")
		var kept int64
		for _, id := range stored {
			if _, ok := promised.Load(id); ok {
				kept++
			}
		}
		return kept == acknowledged.Load()
	})
	// A body that was stored just as its answer was lost counts too, and none counts twice.
	eventually(t, "the report counts each stored message once", func() bool {
		totals := capwatch(t, env, "report", "--format", "json").report(t).Totals
		stored = column(t, env, "SELECT DISTINCT id FROM facts")
		return int(totals.Attempted) == len(stored) && int(totals.Capped) == len(stored)
	})
	t.Logf("%d bodies got a 200, and %d are counted", acknowledged.Load(), len(stored))
}
