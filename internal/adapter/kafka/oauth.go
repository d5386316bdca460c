package kafka

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"capwatch/internal/base/tlsconfig"
	"capwatch/pipeline"
)

const (
	tokenURLSetting = "CAPWATCH_KAFKA_OAUTH_TOKEN_URL"
	tokenTimeout    = 10 * time.Second
)

// isSafeTokenURL allows plain HTTP only on loopback, since the request carries the client secret.
func isSafeTokenURL(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.User != nil {
		return false
	}
	return parsed.Scheme == "https" || parsed.Scheme == "http" && tlsconfig.IsLoopback(parsed.Hostname())
}

// oauthLogin asks for a token at the first login, and again when that one expires.
func (s Security) oauthLogin() sasl.Mechanism {
	grant := clientcredentials.Config{ClientID: s.User, ClientSecret: s.Password, TokenURL: s.TokenURL, Scopes: s.Scopes}
	tokens := grant.TokenSource(context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Timeout: tokenTimeout}))
	return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
		token, err := tokens.Token()
		if err != nil {
			return oauth.Auth{}, tokenError(err)
		}
		return oauth.Auth{Token: token.AccessToken, Extensions: s.Extensions}, nil
	})
}

// tokenError tells a wrong setting from an outage. It leaves out the server's
// own words, which may repeat the secret.
func tokenError(err error) error {
	refused, answered := errors.AsType[*oauth2.RetrieveError](err)
	if !answered {
		// Not wrapped, or a failure to reach the token server would be blamed on the brokers' settings.
		return errors.New("get an OAuth token: " + err.Error())
	}
	problem := fmt.Sprintf("the OAuth token server answered %d", refused.Response.StatusCode)
	switch refused.Response.StatusCode {
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden:
		return &pipeline.SettingError{Name: passwordSetting, Problem: problem, Fix: "correct it, " + userSetting + " or CAPWATCH_KAFKA_OAUTH_SCOPES"}
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return &pipeline.SettingError{Name: tokenURLSetting, Problem: problem, Fix: "set it to your identity provider's token endpoint"}
	}
	return errors.New(problem)
}
