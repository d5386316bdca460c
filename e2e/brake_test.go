package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"capwatch/internal/dev/testenv"
)

func TestTheExampleSenderObeysTheBrake(t *testing.T) {
	server, env := serve(t, t.TempDir(), "CAPWATCH_API_ADDR=127.0.0.1:0", "CAPWATCH_APP_SECRET="+appSecret)
	site, receiver := consoleOf(t, server), receiverOf(t, server)
	capwatch(t, env, "opt-out", "+919812300000")

	// This Meta caps nine in ten of the campaign "bad", and posts each status as it answers.
	var accepted, firstBad atomic.Int64
	meta := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message struct {
			To     string
			Labels string `json:"biz_opaque_callback_data"`
		}
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil || r.URL.Path != "/8800/messages" || message.To == "+919812300000" {
			t.Errorf("Meta got %s %+v: %v", r.URL.Path, message, err)
		}
		n := accepted.Add(1)
		capped := strings.Contains(message.Labels, `"bad"`) && n%10 > 0
		if capped {
			firstBad.CompareAndSwap(0, time.Now().UnixMilli())
		}
		postSigned(http.DefaultClient, receiver, body(fmt.Sprint(n), time.Now(), capped, message.Labels))
		fmt.Fprintf(w, `{"messages": [{"id": "wamid.%d"}]}`, n)
	}))
	defer meta.Close()
	send := func(campaign string, people int, trial string) result {
		var phones strings.Builder
		for i := range people {
			fmt.Fprintf(&phones, "+9198123%05d\n", i)
		}
		sender := exec.Command(testenv.Build(t, "./examples/sender"), "-capwatch", site, "-meta", meta.URL,
			"-number", "8800", "-account", "7700", "-campaign", campaign, "-template", campaign+"_offer", "-rate", "100", "-trial", trial)
		return finish(t, sender, strings.NewReader(phones.String()))
	}
	advice := func(campaign string) string {
		_, text := fetch(t, "GET", site+"/v1/brake?account=7700&campaign="+campaign, nil, nil)
		return text
	}
	eventually(t, "the brake can say", func() bool { return strings.Contains(advice("bad"), `"go"`) })

	if r := send("good", 500, "100"); r.status != 0 || r.stdout != "Sent 499\n" {
		t.Errorf("a healthy send: %+v", r)
	}
	if r := send("bad", 20_000, "0"); r.status != 1 || !strings.Contains(r.stderr, "stopped by the brake") {
		t.Errorf("a bad send: %+v", r)
	}
	t.Logf("it stopped %v after the first bad status, with %d sent", time.Since(time.UnixMilli(firstBad.Load())), accepted.Load()-499)
	eventually(t, "the stop has its alert", func() bool { return strings.Contains(advice("bad"), `"alert_id":"`) })

	mute := capwatch(t, env, "alerts", "mute", "--campaign", "bad", "--until", "+1h").stdout
	eventually(t, "the mute releases the brake", func() bool { return strings.Contains(advice("bad"), `"go"`) })
	if listed := capwatch(t, env, "alerts").stdout; !strings.Contains(listed, "campaign bad") || !strings.Contains(listed, mute) {
		t.Errorf("the list is\n%s", listed)
	}
	capwatch(t, env, "alerts", "unmute", strings.Fields(mute)[1])
	eventually(t, "it holds again", func() bool { return strings.Contains(advice("bad"), `"stop"`) })

	if err := server.signal(syscall.SIGTERM); err != nil {
		t.Error(err)
	}
}
