package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"capwatch/internal/feature/audience"
	"capwatch/pipeline/enrich"
)

// bytesPerRecipient leaves room for the longest user id.
const bytesPerRecipient = 256

type checkRequest struct {
	Recipients []string  `json:"recipients"`
	At         time.Time `json:"at"`
	Template   string    `json:"template"`
	Category   string    `json:"category"`
	Segment    string    `json:"segment"`
	MaxRisk    *float64  `json:"max_risk"`
	Business   string    `json:"business"`
	Account    string    `json:"account"`
}

func check(c *call) (any, error) {
	const form = `the body must be one JSON object such as {"recipients": ["+919812345678"]}, with optional at (RFC 3339), template, category, segment, business and account, all as strings, and the number max_risk`
	tooMany := &httpError{http.StatusRequestEntityTooLarge,
		fmt.Sprintf("one request may check %d recipients (CAPWATCH_API_MAX_RECIPIENTS); split it", c.config.MaxRecipients)}
	decoder := json.NewDecoder(http.MaxBytesReader(nil, c.Body, int64(c.config.MaxRecipients)*bytesPerRecipient+4096))
	decoder.DisallowUnknownFields()
	var request checkRequest
	err := decoder.Decode(&request)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || len(request.Recipients) > c.config.MaxRecipients {
		return nil, tooMany
	}
	// Who may ask comes before what is asked.
	if err := c.narrow(request.Business, request.Account); err != nil {
		return nil, err
	}
	_, after := decoder.Token()
	oneObject := err == nil && errors.Is(after, io.EOF)
	if !oneObject || request.Recipients == nil {
		return nil, badRequest(form) // the decoder's own message may quote a phone
	}
	plan := audience.Plan{At: request.At, Template: request.Template, Category: enrich.Category(request.Category), MaxRisk: request.MaxRisk}
	if plan.MaxRisk != nil && (*plan.MaxRisk < 0 || *plan.MaxRisk > 1) {
		return nil, badRequest("max_risk must be from 0 to 1")
	}
	if !slices.Contains([]string{"", "marketing", "utility", "authentication"}, plan.Category) {
		return nil, badRequest("category must be marketing, utility or authentication")
	}
	recipients := make([]audience.Recipient, len(request.Recipients))
	for i, typed := range request.Recipients {
		recipients[i] = audience.ParseRecipient(typed, c.defaultCountry)
		recipients[i].Segment = request.Segment
	}
	return c.advisor.Check(c.Context(), recipients, plan)
}
