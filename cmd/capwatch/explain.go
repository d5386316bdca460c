package main

import (
	"context"
	"strings"

	"capwatch/internal/adapter/files"
	"capwatch/internal/feature/audience"
)

type explainCommand struct {
	Subject []string   `arg:"" name:"id-or-phone" sep:"none" help:"A message id, a phone number or a user id."`
	Scope   scopeFlags `embed:""`
	Format  string     `enum:"text,json" default:"text" help:"text or json."`
}

func (explainCommand) Help() string {
	return `For a phone or a user id, it explains that person's latest failure of the last 30 days, or else their latest message.

Examples:

  capwatch explain +91 98123 45678
  capwatch explain wamid.HBgMOTE5ODEyMzQ1Njc4FQIAERgS --format json`
}

func (c explainCommand) Run(ctx context.Context, out console) error {
	return withAdvisor(ctx, c.Scope, out, func(config files.Config, advisor *audience.Advisor) error {
		subject := strings.TrimSpace(strings.Join(c.Subject, " ")) // a phone may be typed in groups
		explanation, err := advisor.Explain(ctx, subject, config.DefaultCountry)
		if err != nil {
			return err
		}
		return printResult(explanation, c.Format, out.Stdout)
	})
}
