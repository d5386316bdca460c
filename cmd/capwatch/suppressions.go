package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"capwatch/internal/adapter/files"
	"capwatch/internal/base/textfmt"
	"capwatch/internal/feature/audience"
	"capwatch/pipeline"
)

type suppressionsCommand struct {
	Since  timeFlag   `placeholder:"TIME" help:"List only what has changed since then, with those who have been released."`
	Out    tableFile  `placeholder:"FILE" help:"Write the list to this .csv or .xlsx file instead."`
	Scope  scopeFlags `embed:""`
	Format string     `enum:"text,json,csv,xlsx" default:"csv" help:"csv, xlsx, json or text."`
}

func (suppressionsCommand) Help() string {
	return `Each row has a tag for the CRM, and says whether to try another channel such as email. With --since, a row with the verdict send and no tag is someone to untag. Each run prints the --since that the next one should use.

Examples:

  capwatch suppressions --out suppressed.xlsx
  capwatch suppressions --since 2026-12-01T09:00:00Z --format json`
}

func (c suppressionsCommand) Validate() error {
	if c.Since.After(time.Now()) && !c.Since.zoneless {
		return errors.New("--since is in the future")
	}
	return refuseWorkbookOnTerminal(c.Format)
}

func (c suppressionsCommand) Run(ctx context.Context, out console) error {
	return withAdvisor(ctx, c.Scope, out, func(_ files.Config, advisor *audience.Advisor) error {
		since := c.Since.in(advisor.Zone())
		if since.After(time.Now()) {
			return &pipeline.SettingError{Name: "--since", Problem: "it is in the future", Fix: "give an earlier time"}
		}
		list, err := advisor.Suppressions(ctx, since)
		switch {
		case err != nil:
		case c.Out != "":
			err = c.Out.write(list.WriteTable)
		case c.Format == "json" || c.Format == "text":
			err = printResult(list, c.Format, out.Stdout)
		default:
			err = list.WriteTable(c.Format, out.Stdout)
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(out.Stderr, "%s. For what changes next, use --since %s\n", textfmt.Plural(len(list.Suppressions), "row"), list.NextSince.Format(time.RFC3339))
		return nil
	})
}
