package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// longestPause keeps one wrong Retry-After from silencing a route for good.
const longestPause = time.Hour

// busyError is a receiver's request to send it nothing for a while.
type busyError struct {
	status int
	wait   time.Duration // zero if it did not say
}

func (e *busyError) Error() string {
	if e.wait == 0 {
		return "the receiver answered " + statusText(e.status)
	}
	return fmt.Sprintf("the receiver answered %s, and asked for a pause of %s", statusText(e.status), e.wait)
}

func postJSON(ctx context.Context, address string, body any) (answer string, err error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return "", err
	}
	return post(ctx, address, nil, encoded)
}

// post sends JSON. What it returns leaves out the address, which is often a
// secret, and the receiver's own words, which may repeat it.
func post(ctx context.Context, address string, header http.Header, body []byte) (answer string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return "", errors.New("the address is not valid")
	}
	maps.Copy(request.Header, header)
	request.Header.Set("Content-Type", "application/json")
	// Following a redirect would turn the POST into a GET, and lose the alert with a 200.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return "", errors.Unwrap(err) // always a *url.Error, whose own text has the address
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 1<<16)) // lets the connection be reused
	status := response.StatusCode
	if status/100 == 2 {
		return statusText(status), nil
	}
	if wait := retryAfter(response.Header); wait > 0 || status == http.StatusTooManyRequests {
		return "", &busyError{status, wait}
	}
	return "", errors.New("the receiver answered " + statusText(status))
}

func statusText(status int) string {
	return strings.TrimSpace(strconv.Itoa(status) + " " + http.StatusText(status))
}

// retryAfter reads seconds or a date, and gives zero for anything else.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, longestPause.Seconds()) * float64(time.Second))
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The date is by the receiver's clock, which may differ from ours.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(until.Sub(now), 0), longestPause)
}
