package console

import (
	"errors"
	"net/http"
	"strings"

	"capwatch/internal/feature/audience"
)

// lookUp answers the form's post itself, so that the number is in no address.
func (c *Console) lookUp(v *visit) error {
	if err := v.needOne(); err != nil {
		return err
	}
	subject, country := strings.TrimSpace(v.r.PostFormValue("subject")), c.config.Files.DefaultCountry
	if v.r.Method == http.MethodPost {
		country = strings.TrimSpace(v.r.PostFormValue("country"))
	}
	page := map[string]any{"Subject": subject, "Country": country}
	if subject != "" {
		explanation, err := v.Advisor.Explain(v.ctx, subject, country)
		if unknown, ok := errors.AsType[audience.UnknownSubject](err); ok {
			page["Problem"] = unknown.Error()
		} else if err != nil {
			return err
		}
		page["Found"] = explanation
	}
	return v.show("lookup", "Look up", page)
}
