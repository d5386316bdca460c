package api

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"capwatch/internal/adapter/labelfiles"
	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/adapter/store/ingestdb"
	"capwatch/internal/adapter/store/oncalldb"
	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/base/settings"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/domain/oncall"
	"capwatch/internal/feature/audience"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
	"capwatch/pipeline/detect"
	"capwatch/pipeline/suppress"
)

// provider has two clients with a campaign of one name. All that is bolt's has "bolt" in it, and only bolt has a cap.
func provider(t *testing.T) *client {
	log := slog.New(slog.DiscardHandler)
	db := testenv.Must(store.Open(t.Context(), store.Config{DSN: testenv.ClickHouse(t)}, log))(t)
	t.Cleanup(db.Close)
	c := &client{T: t, host: "localhost", header: http.Header{"Content-Type": {"application/json"}}, seen: map[string]bool{}}
	c.spec = testenv.Must(openapi3.NewLoader().LoadFromData(specification))(t)

	write := func(name, text string) string {
		path := filepath.Join(t.TempDir(), name)
		c.must(os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	lists, config := settings.Defaults[labelfiles.Config](), settings.Defaults[Config]()
	lists.AccountsFile = write("accounts.csv", "account,business\nacme-1,acme\nacme-2,acme\nbolt-1,bolt\n")
	config.Token = "operator"
	config.BusinessTokensFile = write("tokens.csv", fmt.Sprintf("business,token_sha256\nacme,%x\nbolt,%X\n", sha256.Sum256([]byte("of-acme")), sha256.Sum256([]byte("of-bolt"))))
	accounts := testenv.Must(labelfiles.OpenAccounts(lists, log))(t)
	c.server = &Server{Config: config, DB: reportdb.New(db), OnCall: oncalldb.New(db), Advisor: audience.New(peopledb.New(db), settings.Defaults[suppress.Policy]()), Log: log,
		Accounts: accounts, Tokens: testenv.Must(labelfiles.OpenTokens(config.BusinessTokensFile, accounts, lists, log))(t)}

	c.saveBrakes = func(brakes []detect.Brake) error { return aggregatedb.New(db).SaveBrakes(t.Context(), brakes) }
	at := time.Now().UTC().Truncate(time.Hour).Add(-2 * time.Hour)
	var batch pipeline.Batch
	alerts := []pipeline.Alert{{ID: "platform", State: "firing", Severity: "critical", Scope: "account", FiredAt: at, Text: "acme and bolt"}}
	for account, kind := range map[string]pipeline.Kind{"acme-1": pipeline.KindDelivered, "acme-2": pipeline.KindDelivered, "bolt-1": pipeline.KindFailed} {
		batch.Facts = append(batch.Facts, pipeline.Fact{MessageID: account, Kind: kind, Code: 131049, Time: at, Sender: pipeline.Sender{Account: account},
			Contact: pipeline.Contact{Phone: capped, Person: 919812345601}, Labels: pipeline.Labels{Campaign: "winter", Template: "of " + account}})
		alerts = append(alerts, pipeline.Alert{ID: account, State: "firing", Severity: "critical", Account: account, Scope: "campaign", Name: "of " + account, FiredAt: at})
	}
	for i := range alerts {
		alerts[i].Affects, alerts[i].CauseKind, alerts[i].FirstCauseKind = []pipeline.Affected{}, "other", "other"
	}
	c.must(ingestdb.New(db).Insert(t.Context(), &batch))
	c.must(aggregate.Settle(t.Context(), aggregatedb.New(db)))
	c.must(aggregatedb.New(db).SaveAlerts(t.Context(), alerts))
	return c
}

func (c *client) as(token string) *client {
	c.header.Set("Authorization", "Bearer "+token)
	return c
}

const oneRecipient = `{"recipients": ["+` + capped + `"]}`

func TestEveryRouteKeepsABusinessToItsOwn(t *testing.T) {
	c := provider(t)
	unwalked := routes()
	for pattern, item := range c.spec.Paths.Map() {
		for method, operation := range item.Operations() {
			var keys []string
			for _, parameter := range operation.Parameters {
				if parameter.Value.In == "query" {
					keys = append(keys, parameter.Value.Name)
				}
			}
			i := slices.IndexFunc(unwalked, func(r route) bool { return r.method == method && r.path == pattern })
			if taken := append([]string{"business", "account"}, unwalked[i].keys...); !slices.Equal(keys, taken) {
				t.Errorf("%s takes %v, and the file says %v", pattern, taken, keys)
			}
			unwalked = slices.Delete(unwalked, i, i+1)

			// request is one that the business may make.
			request := func(business string) (path, body string) {
				id := business + "-1"
				mute := testenv.Must(c.server.OnCall.Mute(t.Context(), oncall.Target{Account: id}, time.Now().Add(time.Hour), ""))(t)
				c.must(c.saveBrakes([]detect.Brake{
					{Account: "acme-1", Scope: "campaign", Name: "winter", Advice: "stop", Reason: "acme"}, {Account: "bolt-1", Scope: "campaign", Name: "winter", Advice: "stop", Reason: "bolt"},
				}))
				if method == http.MethodDelete {
					id = mute.ID
				}
				bodies := map[string]string{"check": oneRecipient, "mute": `{"account": "` + id + `"}`}
				return strings.Replace(pattern, "{id}", id, 1), bodies[operation.OperationID]
			}
			path, body := request("acme")
			theirPath, theirBody := request("bolt")
			if theirPath != path {
				c.as("of-acme").call(method, theirPath, body, 404)
			}
			if body == oneRecipient {
				c.as("of-acme").call(method, path, `{"business": "bolt", `+body[1:], 403)
				c.as("of-acme").call(method, path, `{"account": "bolt-1", `+body[1:], 403)
			} else if body != "" {
				c.as("of-acme").call(method, path, theirBody, 403)
				c.as("of-acme").call(method, path, `{"alert_id": "bolt-1"}`, 404)
				c.as("of-acme").call(method, path, `{"campaign": "winter"}`, 400)
			}
			for _, query := range []string{"business=bolt", "account=bolt-1", "business=acme&account=bolt-1", "account=unlisted", "business=ACME", "business=bolt&business=acme"} {
				c.as("of-acme").call(method, path+"?"+query, body, 403)
			}
			for _, query := range []string{"business=acme&business=bolt", "business=", "account=", "Business=bolt", "phone=" + capped, "business=acme;account=bolt-1"} {
				c.as("of-acme").call(method, path+"?"+query, body, 400)
			}
			for _, token := range []string{"", "of-acm", fmt.Sprintf("%x", sha256.Sum256([]byte("of-acme")))} {
				c.as(token).call(method, path, body, 401)
			}
			if path == "/v1/brake" {
				path, theirPath = path+"?campaign=winter", path+"?campaign=winter"
			}
			own, theirs := string(c.as("of-acme").call(method, path, body, 200)), string(c.as("of-bolt").call(method, theirPath, theirBody, 200))
			if strings.Contains(own, "bolt") || strings.Contains(theirs, "acme") || path != "/openapi.yaml" && !strings.Contains(own, "acme") {
				t.Errorf("%s gives acme\n%s\nand bolt\n%s", path, own, theirs)
			}
		}
	}

	if len(unwalked) > 0 {
		t.Errorf("%s is not in the OpenAPI file", unwalked[0].path)
	}

	// A client that leaves its token out must not pass for the operator, even on loopback.
	c.server.Config.Token = ""
	c.as("").call("GET", "/v1/report", "", 401)
	c.server.Config.Token = "of-acme"
	c.as("of-acme").call("GET", "/v1/report?business=bolt", "", 403)
}

func TestTheOperatorsFilters(t *testing.T) {
	c := provider(t).as("operator")
	for target, want := range map[string]string{
		"report":                               `"campaign":[{"name":"winter","business":"acme","attempted":2,`,
		"report?business=acme":                 `"totals":{"attempted":2,`,
		"report?account=acme-2":                `"business":[{"name":"acme","attempted":1,`,
		"report?business=bolt&campaign=winter": `"totals":{"attempted":1,"delivered":0,"read":0,"failed":1,"capped":1}`,
		"report?business=bolt&campaign=other":  `"totals":{"attempted":0,`,
		"alerts":                               `"text":"acme and bolt"`,
		"alerts?campaign=of+bolt-1":            `{"alerts":[{"id":"bolt-1",`,
		"alerts?account=acme-2":                `"account":"acme-2","business":"acme"`,
	} {
		if got := string(c.call("GET", "/v1/"+target, "", 200)); !strings.Contains(got, want) {
			t.Errorf("%s: want %s in\n%s", target, want, got)
		}
	}
	for _, target := range []string{"report?campaign=winter", "report?business=acmee", "report?business=acme-1", "report?business=bolt&account=acme-1", "report?template=x"} {
		c.call("GET", "/v1/"+target, "", 400)
	}
	c.call("POST", "/v1/check", oneRecipient, 400)
	c.call("POST", "/v1/check?business=acme", `{"business": "bolt", `+oneRecipient[1:], 400)
	for owner, want := range map[string]string{`"business": "acme"`: "send", `"business": "bolt"`: "wait", `"account": "bolt-1"`: "wait"} {
		if got := string(c.call("POST", "/v1/check", "{"+owner+", "+oneRecipient[1:], 200)); !strings.Contains(got, `"verdict":"`+want+`"`) {
			t.Errorf("%s: %s", owner, got)
		}
	}
}
