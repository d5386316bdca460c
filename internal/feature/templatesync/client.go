// Package templatesync copies the template list and each number's quality rating from
// Meta's Graph API. It only reads, and sends its token to one address alone.
package templatesync

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"capwatch/internal/base/tlsconfig"
	"capwatch/internal/base/wait"
	"capwatch/internal/format/ascii"
	"capwatch/pipeline"
)

const (
	pageSize     = "100"
	maxPages     = 2000 // an account holds 6,000 templates at most
	maxPageBytes = 32 << 20
)

// Client reads the Graph API.
type Client struct {
	config Config
	base   *url.URL
	http   *http.Client
	log    *slog.Logger
	sleep  func(context.Context, time.Duration) error
}

// NewClient checks the settings and makes no request.
func NewClient(config Config, log *slog.Logger) (*Client, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	if err := checkAccounts(config.Accounts); err != nil {
		return nil, err
	}
	base, err := url.Parse(config.URL)
	if err != nil {
		return nil, err
	}
	// A redirect could carry the token elsewhere, so none is followed.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{config: config, base: base, log: log, sleep: wait.Sleep, http: &http.Client{Timeout: time.Minute, CheckRedirect: stay}}, nil
}

type paging struct {
	Next    string `json:"next"`
	Cursors struct {
		After string `json:"after"`
	} `json:"cursors"`
}

// list returns every item of an account's edge, or an error: part of a list would pass for deletions.
func list[T any](ctx context.Context, c *Client, account, edge, fields string) ([]T, error) {
	first := c.base.JoinPath(account, edge)
	first.RawQuery = url.Values{"fields": {fields}, "limit": {pageSize}}.Encode()
	var items []T
	seen := map[string]bool{}
	for address := first; len(seen) < maxPages && !seen[address.String()]; {
		seen[address.String()] = true
		body, err := c.get(ctx, address)
		if err != nil {
			return nil, err
		}
		var page struct {
			Data   *[]T   `json:"data"`
			Paging paging `json:"paging"`
		}
		if json.Unmarshal(body, &page) != nil || page.Data == nil {
			return nil, &pipeline.SettingError{Name: urlSetting, Problem: "its answer for " + edge + " is not a Graph API list", Fix: "check the address"}
		}
		items = append(items, *page.Data...)
		if page.Paging.Next == "" {
			return items, nil
		}
		if address, err = nextPage(first, page.Paging); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the pages of %s never end; try again later", edge)
}

// nextPage follows a link only on the configured host. Behind a proxy the link
// names Meta's own host, and the cursor serves instead.
func nextPage(first *url.URL, p paging) (*url.URL, error) {
	next, err := first.Parse(p.Next)
	if err == nil && next.Scheme == first.Scheme && next.Host == first.Host && next.User == nil {
		query := next.Query()
		query.Del("access_token") // errors and proxies' logs quote addresses
		next.RawQuery = query.Encode()
		return next, nil
	}
	if p.Cursors.After == "" {
		return nil, errors.New("the link to the next page leads away from " + urlSetting + ", so it was not followed")
	}
	own, query := *first, first.Query()
	query.Set("after", p.Cursors.After)
	own.RawQuery = query.Encode()
	return &own, nil
}

// get retries while Meta throttles or is away, for as long as the settings allow.
func (c *Client) get(ctx context.Context, address *url.URL) ([]byte, error) {
	left := c.config.Patience
	for wait := time.Second; ; wait = min(2*wait, time.Minute) {
		began := time.Now()
		body, err := c.getOnce(ctx, address)
		passing, ok := errors.AsType[*outage](err)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if !ok {
			return body, err
		}
		pause := max(wait, passing.retryAfter)
		left -= pause + time.Since(began)
		if left < 0 {
			return nil, fmt.Errorf("%w; run the sync again later, or raise CAPWATCH_GRAPH_PATIENCE", err)
		}
		c.log.Warn("waiting for Meta", "wait", pause, "cause", err.Error())
		if err := c.sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

func (c *Client) getOnce(ctx context.Context, address *url.URL) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, c.unreachable(err)
	}
	request.Header.Set("Authorization", "Bearer "+c.config.token())
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.unreachable(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes+1))
	switch {
	case err != nil:
		return nil, c.unreachable(err)
	case len(body) > maxPageBytes:
		return nil, fmt.Errorf("a page of the answer is over %d bytes", maxPageBytes)
	case response.StatusCode != http.StatusOK:
		return nil, c.refusal(response, body)
	}
	return body, nil
}

const (
	urlSetting            = "CAPWATCH_GRAPH_URL"
	tokenSetting          = "CAPWATCH_GRAPH_TOKEN"
	businessTokensSetting = "CAPWATCH_GRAPH_BUSINESS_TOKENS_FILE"
	accountsSetting       = "CAPWATCH_GRAPH_ACCOUNTS"
)

// Config says how to reach Meta's Graph API.
type Config struct {
	URL                string        `env:"GRAPH_URL" envDefault:"https://graph.facebook.com/v23.0" doc:"Meta's Graph API, with its version. Plain http is allowed on loopback only."`
	Token              string        `env:"GRAPH_TOKEN" secret:"true" doc:"A system user's access token with the whatsapp_business_management permission. It serves each business that has none of its own."`
	BusinessTokensFile string        `env:"GRAPH_BUSINESS_TOKENS_FILE" doc:"A token for each business: a table with business and token."`
	Accounts           []string      `env:"GRAPH_ACCOUNTS" doc:"The WhatsApp Business Account ids to sync, separated by commas. By default, those of the accounts file."`
	Patience           time.Duration `env:"GRAPH_PATIENCE" envDefault:"2m" doc:"How long to keep retrying one request while Meta throttles it or is away."`

	hasOwnToken bool // Token is from BusinessTokensFile
}

// Validate refuses an address that would carry the token in the clear.
func (c Config) Validate() error {
	address, err := url.Parse(c.URL)
	switch {
	case err != nil || address.Host == "" || address.User != nil || address.RawQuery != "" || (address.Scheme != "https" && address.Scheme != "http"):
		return &pipeline.SettingError{Name: urlSetting, Problem: "it is not a plain web address", Fix: "write it as https://graph.facebook.com/v23.0"}
	case address.Scheme == "http" && !tlsconfig.IsLoopback(address.Hostname()):
		return &pipeline.SettingError{Name: urlSetting, Problem: "http would send the token unencrypted", Fix: "use https"}
	case c.token() == "" && c.BusinessTokensFile == "":
		return &pipeline.SettingError{Name: tokenSetting, Problem: "it is not set", Fix: "set it to a system user's token with the whatsapp_business_management permission"}
	case strings.ContainsFunc(c.token(), func(r rune) bool { return r <= ' ' || r > '~' }):
		return &pipeline.SettingError{Name: tokenSetting, Problem: "it holds a space or a stray character", Fix: "set it to the token alone, without Bearer"}
	}
	return nil
}

func (c Config) token() string { return strings.TrimSpace(c.Token) }

func (c Config) tokenSetting() string {
	if c.hasOwnToken {
		return businessTokensSetting
	}
	return tokenSetting
}

func isMetaID(account string) bool { return account != "" && ascii.OnlyDigits(account) }

// checkAccounts does not quote a bad id, which may be a token pasted in the wrong place.
func checkAccounts(accounts []string) error {
	const fix = "give the numeric id of each WhatsApp Business Account, here or as arguments"
	if len(accounts) == 0 {
		return &pipeline.SettingError{Name: accountsSetting, Problem: "no account is named", Fix: fix}
	}
	for _, account := range accounts {
		if !isMetaID(account) {
			return &pipeline.SettingError{Name: accountsSetting, Problem: "an account id is not a number", Fix: fix}
		}
	}
	return nil
}
