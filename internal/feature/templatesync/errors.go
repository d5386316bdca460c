package templatesync

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"capwatch/internal/base/textfmt"
	"capwatch/pipeline"
)

// outage is a failure that waiting may cure.
type outage struct {
	cause      string
	retryAfter time.Duration
}

func (o *outage) Error() string { return o.cause }

func (c *Client) unreachable(err error) error {
	if inner, ok := errors.AsType[*url.Error](err); ok {
		err = inner.Err
	}
	return &outage{cause: "cannot reach " + c.base.Host + ": " + c.quote(err.Error())}
}

// refusal goes by Meta's code: throttling, a dead token and a wrong id are all HTTP 400.
func (c *Client) refusal(response *http.Response, body []byte) error {
	var answer struct {
		Error struct {
			Message   string `json:"message"`
			Code      int    `json:"code"`
			Transient bool   `json:"is_transient"`
		} `json:"error"`
	}
	_ = json.Unmarshal(body, &answer) // a proxy's page leaves only the status to go by
	code, status := answer.Error.Code, response.StatusCode
	said := fmt.Sprintf("HTTP %d", status)
	if code != 0 {
		said = fmt.Sprintf("code %d: %s", code, c.quote(answer.Error.Message))
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 20)
	retryAfter := time.Duration(seconds) * time.Second
	switch {
	case status == http.StatusTooManyRequests || slices.Contains([]int{4, 17, 32, 613, 80007, 80008, 130429}, code):
		return &outage{"Meta is throttling requests (" + said + ")", retryAfter}
	case code == 190 || code == 102 || status == http.StatusUnauthorized:
		return &pipeline.SettingError{Name: c.config.tokenSetting(), Problem: "the token has expired or is not valid (" + said + ")",
			Fix: "make a new one for a system user in Meta's business settings"}
	case code == 3 || code == 10 || code/100 == 2 || status == http.StatusForbidden:
		return &pipeline.SettingError{Name: c.config.tokenSetting(), Problem: "the token may not read this account (" + said + ")",
			Fix: "give its system user the account and the whatsapp_business_management permission"}
	case status >= http.StatusInternalServerError || answer.Error.Transient || code == 1 || code == 2:
		return &outage{"Meta is not available (" + said + ")", retryAfter}
	case code == 100 || code == 803:
		return &pipeline.SettingError{Name: accountsSetting, Problem: "Meta shows this token no such account (" + said + ")",
			Fix: "give the WhatsApp Business Account's id, not a phone number's or a portfolio's"}
	}
	return &pipeline.SettingError{Name: urlSetting, Problem: "the request was not served (" + said + ")", Fix: "check the address and its version"}
}

// quote makes others' text safe to print. Meta's message for a malformed token repeats the token.
func (c *Client) quote(text string) string {
	for _, form := range []string{c.config.token(), url.QueryEscape(c.config.token())} {
		text = strings.ReplaceAll(text, form, "(token)")
	}
	return strings.TrimSpace(textfmt.Fit(textfmt.Plain(text), 200))
}
