package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"capwatch/internal/app/api"
	"capwatch/internal/feature/audience"
)

func TestFromWebhooksToWhoMayBeMessaged(t *testing.T) {
	// Serve must start although the API's default port is taken, by this test or by another program.
	if taken, err := net.Listen("tcp", api.DefaultAddr); err == nil {
		defer taken.Close()
	}
	dir := t.TempDir()
	server, env := serve(t, filepath.Join(dir, "data"))
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	then := time.Now().UTC().Truncate(time.Second).Add(-2 * time.Hour)
	body := func(list, item string) string {
		return fmt.Sprintf(`{"entry":[{"id":"77","changes":[{"field":"messages","value":{"metadata":{"phone_number_id":"88"},%q:[{"timestamp":"%d",%s}]}}]}]}`+"\n",
			list, then.Unix(), item)
	}
	capwatch(t, env, "import", write("webhooks.jsonl",
		body("statuses", `"id":"wamid.A","status":"failed","recipient_id":"5215512345678","errors":[{"code":131049}],"biz_opaque_callback_data":"template=sale"`)+
			body("statuses", `"id":"wamid.B","status":"read","recipient_id":"919812345602","recipient_user_id":"IN.2"`)+
			body("statuses", `"id":"wamid.C","status":"read","recipient_id":"919812345603"`)+
			body("messages", `"id":"wamid.D","from_user_id":"IN.2","type":"text","text":{"body":"STOP"}`)))

	list := write("audience.csv", "Name,Phone\n=1+1,+91 98123 45604\nMaya, +52 55 1234 5678\nBela,+919812345602\n<script>,+919812345603\nagain,919812345603\nSam,+12125550100\nnone,unknown\n")
	verdicts := func(args ...string) (got string) {
		var answer audience.Preflight
		if err := json.Unmarshal([]byte(capwatch(t, env, append([]string{"preflight", "--format", "json"}, args...)...).stdout), &answer); err != nil {
			t.Fatal(err)
		}
		for _, r := range answer.Recipients {
			got += fmt.Sprintf("%s=%s;", r.Recipient, r.Verdict.Verdict)
		}
		return got
	}
	const want = "+91 98123 45604=send; +52 55 1234 5678=wait;+919812345602=never;+919812345603=send;919812345603=send;+12125550100=never;unknown=invalid;"
	eventually(t, "the verdicts reflect the import", func() bool { return verdicts(list) == want })
	if got := verdicts(list, "--at", "+23h"); got != strings.Replace(want, "wait", "send", 1) {
		t.Errorf("tomorrow: %s", got)
	}
	// An hour before the wait ends there, and hours after it in UTC.
	local := then.Add(23*time.Hour + 330*time.Minute).Format("2006-01-02 15:04")
	if got := capwatch(t, append(env, "CAPWATCH_TIME_ZONE=Asia/Kolkata"), "preflight", list, "--at", local).stdout; !strings.Contains(got, local+":00 Asia/Kolkata") || !strings.Contains(got, "1 capped") {
		t.Errorf("at a local time:\n%s", got)
	}
	if got := verdicts(list, "--at", "3h"); strings.Contains(got, "wait") || !strings.Contains(got, "602=send") {
		t.Errorf("before anything happened: %s", got)
	}

	clean, workbook := filepath.Join(dir, "clean.csv"), filepath.Join(dir, "verdicts.xlsx")
	summary := capwatch(t, env, "preflight", list, "--clean", clean, "--out", workbook, "--template", "sale").stdout
	if text, _ := os.ReadFile(clean); string(text) != "Name,Phone\n<script>,+919812345603\n'=1+1,+91 98123 45604\n" {
		t.Errorf("the clean list is:\n%s", text)
	}
	if !regexp.MustCompile(`(?s)Expect Meta to cap.*send +3\n +hold +1 .*drop +2 .*failed within 7 days: 1.*Rows that need a look`).MatchString(summary) {
		t.Errorf("the summary is:\n%s", summary)
	}
	if got := verdicts(workbook); got != want {
		t.Errorf("read back from the workbook: %s", got)
	}
	if got := capwatch(t, env, "suppressions").stdout; !strings.Contains(got, "+919812345602,IN.2,never,") ||
		!strings.Contains(got, then.AddDate(0, 0, 1).Format(time.RFC3339)+",whatsapp_capped,true") || strings.Count(got, "\n") != 3 {
		t.Errorf("the suppressions are:\n%s", got)
	}
	if got := capwatch(t, env, "explain", "+52", "55", "1234", "5678").stdout; !strings.Contains(got, "wamid.A") || !strings.Contains(got, "131049") {
		t.Errorf("the explanation is:\n%s", got)
	}
	if r := finish(t, command(t, append(env, "CAPWATCH_CAP_WAITS=12h"), "capwatch", "preflight", list), nil); r.status != 1 || !strings.Contains(r.stderr, "under 24 hours") {
		t.Errorf("a short ladder gave %+v", r)
	}
	if r := finish(t, command(t, env, "capwatch", "preflight", list, "--clean", "list.pdf"), nil); r.status != 2 {
		t.Errorf("a name with no format gave %+v", r)
	}

	alone := launch(t, command(t, append(env, "CAPWATCH_API_ADDR=127.0.0.1:0"), "capwatch", "api"))
	var address string
	eventually(t, "the API listens", func() bool {
		address = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(alone.output())
		return address != ""
	})
	response, err := http.Post(address+"/v1/check", "application/json", strings.NewReader(`{"recipients": ["525512345678"]}`))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if text, _ := io.ReadAll(response.Body); !strings.Contains(string(text), `"verdict":"wait"`) {
		t.Errorf("the API answered %s", text)
	}
	if logs := alone.output() + server.output(); strings.Contains(logs, "5512345678") {
		t.Errorf("a phone is in the logs:\n%s", logs)
	}
}
