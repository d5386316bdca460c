package api

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"capwatch/internal/adapter/store/oncalldb"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/base/tlsconfig"
	"capwatch/internal/domain/brake"
	"capwatch/internal/domain/business"
	"capwatch/internal/feature/audience"
	"capwatch/internal/format/listkey"
)

// call is a request that has been let in. A route can reach data only through it, and
// so only within its scope, whether or not the route gives any thought to businesses.
type call struct {
	*http.Request
	query          url.Values
	id             string // from the path
	config         Config
	defaultCountry string
	home           *time.Location

	scope   business.Scope
	own     string // the token's business; empty for the operator
	reports reportdb.DB
	onCall  oncalldb.DB
	advisor *audience.Advisor
	advise  func(campaign, template string) (brake.Advice, error)
}

// admit is the one check of who is asking, and of what they may see.
func (s *Server) admit(header http.Header, r *http.Request) (*call, error) {
	c := &call{Request: r, config: s.Config, defaultCountry: s.DefaultCountry, home: s.Zone, reports: s.DB, onCall: s.OnCall, advisor: s.Advisor}
	c.advise = func(campaign, template string) (brake.Advice, error) {
		brakes, err := s.brakes.read(r.Context(), s.OnCall)
		return brake.Advise(brakes, c.scope, campaign, template), err
	}
	// With no token, or with one in a cookie, any page in the user's browser could post here.
	if new(http.CrossOriginProtection).Check(r) != nil {
		return nil, &httpError{http.StatusForbidden, "a page of another site may not post here"}
	}
	var err error
	if c.own, err = s.caller(header, r); err != nil {
		return nil, err
	}
	if c.query, err = url.ParseQuery(r.URL.RawQuery); err != nil {
		return nil, badRequest("the query cannot be read; escape each ; and %% in it")
	}
	if s.Accounts != nil {
		c.scope.Directory = s.Accounts.Current()
	}
	return c, c.narrow(c.query.Get("business"), c.query.Get("account"))
}

// caller returns the business of the request's token, or "" for the operator.
func (s *Server) caller(header http.Header, r *http.Request) (string, error) {
	if s.Config.isOpen() {
		// A web page can point its own name at loopback, but cannot change the name that it sends.
		if !tlsconfig.IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			return "", &httpError{http.StatusForbidden, "without CAPWATCH_API_TOKEN the API answers only to localhost or a loopback address"}
		}
		return "", nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token != "" && strings.EqualFold(scheme, "Bearer") {
		offered, operators := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(s.Config.Token))
		// A token that is both has been given to a client, and so must not see all.
		if s.Config.BusinessTokensFile != "" {
			if name := (*s.Tokens.Current())[offered]; name != "" {
				return name, nil
			}
		}
		if subtle.ConstantTimeCompare(offered[:], operators[:]) == 1 {
			return "", nil
		}
	}
	header.Set("WWW-Authenticate", "Bearer")
	return "", &httpError{http.StatusUnauthorized, "send CAPWATCH_API_TOKEN, or your business's token, in the header Authorization: Bearer"}
}

// narrow limits the call to a business and an account, either of which may be empty. It never widens it.
func (c *call) narrow(name, account string) (err error) {
	directory := c.scope.Directory
	name, account = listkey.Name(name), listkey.Name(account)
	if c.own != "" && (cmp.Or(name, c.own) != c.own || account != "" && directory.Of(account) != c.own) {
		return &httpError{http.StatusForbidden, "this token is for another business"}
	}
	if differ(name, c.scope.Business) || differ(account, c.scope.Account) {
		return badRequest("the query and the body name different businesses or accounts")
	}
	c.scope, err = directory.Scope(cmp.Or(c.own, name, c.scope.Business), cmp.Or(account, c.scope.Account))
	c.scope.Home = c.home
	c.reports, c.onCall, c.advisor = c.reports.In(c.scope), c.onCall.In(c.scope), c.advisor.In(c.scope)
	return err
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

// checkKeys refuses what a route would otherwise ignore, since the answer would pass for a filtered one.
func (c *call) checkKeys(routes []string) error {
	known := append([]string{"business", "account"}, routes...)
	for key, values := range c.query {
		switch {
		case !slices.Contains(known, key): // it is not quoted, since it may be a phone
			return badRequest("the query has a key that this route does not know; it takes %s", strings.Join(known, ", "))
		case len(values) > 1:
			return badRequest("%s is given more than once", key)
		case strings.TrimSpace(values[0]) == "" && slices.Contains([]string{"business", "account", "campaign"}, key) && (key != "campaign" || c.query.Get("template") == ""):
			return badRequest("%s is empty; leave it out to mean all", key)
		}
	}
	return nil
}
