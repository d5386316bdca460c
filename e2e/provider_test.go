package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"capwatch/internal/dev/testenv"
)

func TestAProviderKeepsItsClientsApart(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	clients := []string{
		"CAPWATCH_ACCOUNTS_FILE=" + write("accounts.csv", "account,business,time_zone\n11,acme,Asia/Kolkata\n12,acme,\n21,bolt,\n"),
		"CAPWATCH_TEMPLATES_FILE=" + write("templates.csv", "name,category,business\nsale,marketing,\nsale,utility,bolt\n"),
	}
	var made struct {
		Token string
		Hash  string `json:"token_sha256"`
	}
	if err := json.Unmarshal([]byte(capwatch(t, clients, "token", "--business", "bolt", "--format", "json").stdout), &made); err != nil {
		t.Fatal(err)
	}
	tokens := "CAPWATCH_BUSINESS_TOKENS_FILE=" + write("tokens.csv", "business,token_sha256\nbolt,"+made.Hash+"\n")
	server, engines := serve(t, filepath.Join(dir, "data"), append(clients, tokens, "CAPWATCH_API_ADDR=127.0.0.1:0")...)
	env := slices.Concat(engines, clients)

	then := time.Now().UTC().Truncate(time.Minute).Add(-2 * time.Hour)
	event := func(account, list, item string) string {
		return fmt.Sprintf(`{"entry":[{"id":%q,"changes":[{"field":"messages","value":{%q:[{"timestamp":"%d",%s}]}}]}]}`+"\n", account, list, then.Unix(), item)
	}
	const labels = `"biz_opaque_callback_data":"template=sale&campaign=winter"`
	webhooks := write("webhooks.jsonl",
		event("12", "statuses", `"id":"wamid.A","status":"failed","recipient_id":"919812345601","errors":[{"code":131049}],`+labels)+
			event("21", "statuses", `"id":"wamid.B","status":"sent","recipient_id":"919812345603",`+labels)+
			event("21", "messages", `"id":"wamid.C","from":"919812345601","type":"text","text":{"body":"hello"}`)+
			event("11", "messages", `"id":"wamid.D","from":"919812345602","type":"text","text":{"body":"STOP"}`))
	capwatch(t, env, "import", webhooks)
	local := then.Add(330 * time.Minute).Format(time.DateTime)
	capwatch(t, env, "import", "--account", "11", write("spring.csv", "phone,status,sent_at\n+919812345604,delivered,"+local+"\n"))
	eventually(t, "all is counted", func() bool { return capwatch(t, env, "report", "--format", "json").report(t).Totals.Attempted == 3 })

	list := write("audience.csv", "phone\n+919812345601\n+919812345602\n")
	verdicts := func(args ...string) string {
		text := capwatch(t, env, append([]string{"preflight", list, "--format", "csv"}, args...)...).stdout
		return strings.Join(regexp.MustCompile(`,(send|wait|never),`).FindAllString(text, -1), "")
	}
	if acme, bolt := verdicts("--account", "11"), verdicts("--business", "bolt"); acme != ",wait,,never," || bolt != ",send,,send," {
		t.Errorf("acme gets %s, and bolt %s", acme, bolt)
	}
	for want, args := range map[string][]string{
		`"name": "utility"`:                  {"report", "--business", "bolt", "--format", "json"},
		"acme: winter":                       {"report"},
		"Asia/Kolkata":                       {"report", "--business", "acme"},
		"delivered at " + local:              {"explain", "+919812345604", "--business", "acme"},
		"bolt: winter":                       {"replay", webhooks},
		"scorecard · acme":                   {"report", "--business", "acme", "--format", "html"},
		"919812345602,,never":                {"suppressions", "--business", "acme"},
		"no table holds a row of the 1 pers": {"erase", "+919812345602", "--business", "bolt"},
	} {
		if got := capwatch(t, env, args...).stdout; !strings.Contains(got, want) {
			t.Errorf("%v: want %q in\n%s", args, want, got)
		}
	}
	for _, args := range [][]string{
		{"preflight", list}, {"preflight", list, "--business", "acmee"}, {"suppressions"}, {"explain", "wamid.A"}, {"opt-in", "+919812345602"},
		{"erase", "+919812345602", "--business", ""}, {"report", "--campaign", "winter"}, {"report", "--campaign", "winter", "--failures"},
	} {
		if r := finish(t, command(t, env, "capwatch", args...), nil); r.status != 2 || r.stdout != "" {
			t.Errorf("%v: exit status %d\n%s%s", args, r.status, r.stdout, r.stderr)
		}
	}
	if warning := capwatch(t, engines, "suppressions").stderr; !strings.Contains(warning, "CAPWATCH_ACCOUNTS_FILE is not set here") {
		t.Errorf("without the file: %s", warning)
	}

	address := regexp.MustCompile(`read API" url=(\S+)`).FindStringSubmatch(server.output())[1]
	asBolt := func() string {
		request := testenv.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, address+"/v1/check", strings.NewReader(`{"recipients": ["+919812345602"]}`)))(t)
		request.Header.Set("Authorization", "Bearer "+made.Token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return string(testenv.Must(io.ReadAll(response.Body))(t))
	}
	if got := asBolt(); !strings.Contains(got, `"verdict":"send"`) {
		t.Errorf("before the move: %s", got)
	}
	write("accounts.csv", "account,business,time_zone\n11,bolt,Asia/Kolkata\n12,acme,\n21,bolt,\n")
	eventually(t, "the stop has moved with its account", func() bool { return strings.Contains(asBolt(), `"verdict":"never"`) })
	write("tokens.csv", "business,token_sha256\n")
	eventually(t, "the token is revoked", func() bool { return strings.Contains(asBolt(), "Authorization") })
}
