package console

import (
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	tokenCookie = "capwatch_token"
	loginLife   = 30 * 24 * time.Hour
)

// withToken returns the request as the API would have it. The API itself takes no cookie.
func (v *visit) withToken() *http.Request {
	cookie, err := v.r.Cookie(tokenCookie)
	if err != nil {
		return v.r
	}
	token, _ := url.QueryUnescape(cookie.Value) // what cannot be read is no token
	v.LoggedIn = true
	return bearing(v.r, token)
}

func bearing(r *http.Request, token string) *http.Request {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+token)
	return r
}

func (v *visit) askForToken(next string, wrong bool) error {
	if v.r.Method != http.MethodGet && !wrong {
		next = "/"
	}
	return v.showWith(http.StatusUnauthorized, "login", "Sign in", struct {
		Next  string
		Wrong bool
	}{next, wrong})
}

func (c *Console) logIn(v *visit) error {
	token, next := strings.TrimSpace(v.r.PostFormValue("token")), v.r.PostFormValue("next")
	// Browsers read a backslash as a slash, and two slashes lead to another site.
	if target, err := url.ParseRequestURI(next); err != nil || target.Host != "" || strings.HasPrefix(next, "//") || strings.Contains(next, `\`) || next[0] != '/' {
		next = "/"
	}
	if _, err := c.gate.Admit(http.Header{}, bearing(v.r, token)); err != nil {
		return v.askForToken(next, true)
	}
	v.setToken(url.QueryEscape(token), int(loginLife.Seconds()))
	http.Redirect(v.w, v.r, next, http.StatusSeeOther)
	return nil
}

func (c *Console) logOut(v *visit) error {
	v.setToken("", -1)
	return v.goTo("/")
}

// setToken uses Lax, so that a link in a page from chat opens signed in.
func (v *visit) setToken(value string, seconds int) {
	http.SetCookie(v.w, &http.Cookie{
		Name: tokenCookie, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: strings.HasPrefix(v.r.Header.Get("Origin"), "https:"),
	})
}
