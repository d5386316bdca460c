package templatesync

import (
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"capwatch/internal/adapter/store/ingestdb"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/domain/business"
)

func TestEachBusinessIsSyncedWithItsOwnToken(t *testing.T) {
	var used sync.Map
	meta := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		used.Store(strings.Split(r.URL.Path, "/")[1], r.Header.Get("Authorization"))
		switch {
		case r.Header.Get("Authorization") == "Bearer dead-secret":
			refuse(w, http.StatusBadRequest, 190, "Malformed access token dead-secret")
		case strings.HasSuffix(r.URL.Path, "message_templates"):
			fmt.Fprint(w, `{"data": [{"id": "1", "name": "sale", "language": "en", "status": "APPROVED", "category": "MARKETING"}]}`)
		default:
			fmt.Fprint(w, `{"data": []}`)
		}
	}))
	defer meta.Close()
	directory := business.NewDirectory(business.Listing{Account: "11", Business: "acme"}, business.Listing{Account: "21", Business: "bolt"},
		business.Listing{Account: "22", Business: "bolt"}, business.Listing{Account: "31", Business: "cove"}, business.Listing{Account: "AC9f", Business: "cove"})
	config := Config{URL: meta.URL, Token: "general", BusinessTokensFile: "tokens.csv"}
	tokens := map[string]string{"acme": "dead-secret", "bolt": "bolts"}
	clients := testenv.Must(NewClients(config, business.Scope{Directory: directory}, tokens, slog.New(slog.DiscardHandler)))(t)

	result, synced, err := clients.Sync(t.Context(), ingestdb.New(openStore(t)), time.Now())
	if synced != 2 || result.New != 3 || err == nil || !strings.Contains(err.Error(), `[business "acme"] account 11: `+businessTokensSetting) || strings.Contains(err.Error(), "dead-secret") {
		t.Errorf("synced %d businesses and %d templates: %v", synced, result.New, err)
	}
	if got := fmt.Sprint(maps.Collect(used.Range)); got != "map[11:Bearer dead-secret 21:Bearer bolts 22:Bearer bolts 31:Bearer general]" {
		t.Errorf("the tokens went to %s", got)
	}
	if one, err := NewClients(config, business.Scope{Directory: directory, Business: "bolt"}, tokens, nil); len(one) != 1 || one["bolt"] == nil {
		t.Errorf("for one business: %v, %v", one, err)
	}
}
