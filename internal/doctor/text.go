package doctor

import (
	"fmt"
	"io"
	"strings"

	"capwatch/internal/terminal"
)

// WriteText writes the report for a person.
func (r Report) WriteText(to io.Writer) error {
	const indent, width = "                  ", 110
	var text strings.Builder
	for _, check := range r.Checks {
		body, status := check.Detail, string(check.Status)
		if check.Fix != "" {
			body += "\nFix: " + check.Fix
		}
		if check.Status == Failed {
			status = strings.ToUpper(status)
		}
		fmt.Fprintf(&text, "%-5s %-11s %s\n", status, check.Name, strings.TrimSpace(terminal.Wrap(body, indent, width)))
	}
	fmt.Fprintf(&text, "\n%d passed, %d warned, %d failed, %d skipped\n", r.Count(Passed), r.Count(Warned), r.Count(Failed), r.Count(Skipped))
	_, err := io.WriteString(to, text.String())
	return err
}
