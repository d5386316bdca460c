package labelfiles

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"capwatch/internal/domain/business"
	"capwatch/pipeline"
)

const twoClients = "account,business\n770000000000101,acme\n770000000000102,acme\n770000000000103,acme-retail\n"

func (f *fixture) withAccounts(text string) *fixture {
	f.config.AccountsFile = filepath.Join(f.TempDir(), "accounts")
	f.write(f.config.AccountsFile, text)
	return f
}

func (f *fixture) logger() *slog.Logger { return slog.New(slog.NewTextHandler(&f.log, nil)) }

func TestAccountsFileForms(t *testing.T) {
	for _, text := range []string{
		"account,business,time_zone,label_team\n770000000000101,acme,Asia/Kolkata,north\n7702,acme,,\n",
		"\ufeffWABA ID;Business Name;Timezone;Label Team;notes\r\n 7.70000000000101E+14 ; acme ;Asia/Kolkata;north;x\r\n\r\n7702;acme;;;\r\n7702;acme;;;again",
		"account,business,time_zone,label_team\n７７００００００００００１０１,ａｃｍｅ,Asia/Kolkata,north\n7702,acme\u00a0,,\n",
		"# our clients\nbusiness\tLABEL_TEAM\taccount\ttime zone\nacme\tnorth\t=\"770000000000101\"\tAsia/Kolkata\nacme\t\t7702.0\t\n",
	} {
		accounts := newFixture(t, catalogue, segments).withAccounts(text).open().accounts.Current()
		scope := business.Scope{Directory: accounts, Business: "acme", Account: "7702"}
		got := fmt.Sprint(maps.Collect(accounts.All()), accounts.Labels("770000000000101"), accounts.Labels("7702"), scope.Zone(), " ", accounts.Of("99"))
		if want := "map[770000000000101:acme 7702:acme] map[team:north] map[] Asia/Kolkata 99"; got != want {
			t.Errorf("%q gives %s", text, got)
		}
	}
}

func TestAWrongAccountsFileStopsAStartWithItsRow(t *testing.T) {
	for text, want := range map[string]string{
		"account,client_id\n1,acme\n":                   "row 1 has no business column",
		"account,business\n1,acme\n2,\n":                "row 3: it has no business",
		"account,business\nWABA 7701,acme\n":            "row 2: the account has a space",
		"account,business\n,acme\n":                     "row 2: it has no account",
		"account,business\n1,acme\n1,bolt\n":            `row 3: an earlier row puts the account "1" in the business "acme"`,
		"account,business\n1,acme\n2,Acme\n":            "row 3: an earlier row writes the business",
		"account,business\n1,Acme, Inc\n":               "line 2: refused, as it has more cells",
		"account,business\n7.7E+14,acme\n":              "row 2: the account was rounded by a spreadsheet",
		"account,business,time_zone\n1,acme,India\n":    `row 2: its time_zone: "India" is not a time zone`,
		"account,business,label_a\n1,acme,x\n1,acme,\n": "row 3: an earlier row gives the account",
		"account,business,label_severity\n1,acme,x\n":   "row 1: every alert has the label severity",
		"account,business,label_équipe\n1,acme,x\n":     "row 1: a label's name may hold only",
		"": "the file is empty",
	} {
		f := newFixture(t, catalogue, segments).withAccounts(text)
		if _, err := Open(f.config, f.logger()); !pipeline.IsSettingError(err) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "CAPWATCH_ACCOUNTS_FILE") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestAReloadKeepsTheLastGoodAccounts(t *testing.T) {
	f := newFixture(t, catalogue, segments).withAccounts(twoClients)
	source := f.open()
	for _, text := range []string{"", twoClients + "770000000000104,\n", strings.TrimSuffix(twoClients, "-retail\n"), twoClients[:len(twoClients)-13]} {
		f.write(f.config.AccountsFile, text)
		if settle(source); source.accounts.Current().Of("770000000000103") != "acme-retail" {
			t.Errorf("%q was loaded", text)
		}
	}
	f.write(f.config.AccountsFile, "account,business\n770000000000103,bolt")
	if settle(source); source.accounts.Current().Of("770000000000103") != "bolt" {
		t.Errorf("a move was not loaded:\n%s", &f.log)
	}
}

func TestListsByClient(t *testing.T) {
	const digits = "915550000001"
	f := newFixture(t, "name,category,account,business\nsale,marketing,,\nsale,utility,,acme\nsale,authentication,770000000000102,acme\n",
		"phone,segment,business\n"+digits+",all,\n"+digits+",vip,acme\n"+digits+",new,99\n").withAccounts(twoClients)
	source := f.open()
	of := func(account string) string {
		got := listed(source, pipeline.Fact{Sender: pipeline.Sender{Account: account}, Contact: pipeline.Contact{Phone: digits}, Labels: pipeline.Labels{Template: "Sale"}})
		return got.Category + " " + got.Segment
	}
	for account, want := range map[string]string{
		"770000000000101": "utility vip", "770000000000102": "authentication vip", "770000000000103": "marketing all", "99": "marketing new", "": "marketing all",
	} {
		if got := of(account); got != want {
			t.Errorf("%q: got %s, want %s", account, got, want)
		}
	}
	f.write(f.config.AccountsFile, "account,business\n770000000000103,acme\n")
	if settle(source); of("770000000000103") != "utility vip" {
		t.Errorf("after a move: %s", of("770000000000103"))
	}
}

func TestWithNoAccountsFileAListsAccountColumnIsItsOwn(t *testing.T) {
	if got := segmentOf(newFixture(t, catalogue, "account_id,phone,segment\n0015g00000,915550000001,old\n").open(), "915550000001"); got != "old" {
		t.Errorf("got %q", got)
	}
}

func TestTokensFile(t *testing.T) {
	hash := func(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }
	f := newFixture(t, catalogue, segments).withAccounts(twoClients)
	accounts, path := f.open().accounts, filepath.Join(t.TempDir(), "tokens")
	good := "token_sha256,business\n" + hash("one") + ",acme\n" + hash("two") + ",acme-retail\n"
	f.write(path, good)
	tokens, err := OpenTokens(path, accounts, f.config, f.logger())
	if err != nil {
		t.Fatal(err)
	}
	reloaded := func() []string {
		for range checksIfSuspect + 1 {
			tokens.check()
		}
		return slices.Sorted(maps.Values(*tokens.Current()))
	}
	for text, want := range map[string]string{
		good + "cw_SECRET,acme\n":             "row 4: its token_sha256 is not 64 hex digits",
		good + hash("three") + ",\n":          "row 4: it has no business",
		good + hash("") + ",acme\n":           "row 4: its token_sha256 is that of an empty token",
		good + hash("one") + ",acme-retail\n": "row 4: an earlier row gives this token to",
		"business,token\nacme,cw_SECRET\n":    "has no token_sha256 column",
	} {
		f.write(path, text)
		if _, err := OpenTokens(path, accounts, f.config, f.logger()); !pipeline.IsSettingError(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: %v", text, err)
		}
		if got := reloaded(); !slices.Equal(got, []string{"acme", "acme-retail"}) {
			t.Errorf("%q was loaded: %v", text, got)
		}
	}
	f.write(path, strings.TrimSuffix(good, "-retail\n"))
	if got := reloaded(); !slices.Equal(got, []string{"acme", "acme-retail"}) {
		t.Errorf("a file that is cut off gave a token to %v", got)
	}
	if err := os.Remove(path); err != nil || len(reloaded()) != 2 {
		t.Errorf("with the file gone: %v", err)
	}
	f.write(path, "business,token_sha256\n")
	if got := reloaded(); got != nil {
		t.Errorf("%v are not revoked", got)
	}
	if _, err := OpenTokens(path, newFixture(t, catalogue, segments).open().accounts, f.config, f.logger()); !pipeline.IsSettingError(err) {
		t.Errorf("with no accounts file: %v", err)
	}
}
