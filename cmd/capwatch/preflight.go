package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"capwatch/internal/adapter/files"
	"capwatch/internal/feature/audience"
)

type preflightCommand struct {
	Audience string      `arg:"" help:"A CSV or xlsx file with a phone or user_id column, or - for standard input."`
	At       plannedTime `placeholder:"TIME" help:"When the message will be sent, such as 2026-12-01T09:00:00+05:30 or +36h. By default, now."`
	Template string      `placeholder:"NAME" help:"Flag people for whom this template has just failed."`
	Category string      `enum:",marketing,utility,authentication" default:"" placeholder:"NAME" help:"marketing, utility or authentication. By default Meta's word on --template, or else marketing."`
	Clean    tableFile   `placeholder:"FILE" help:"Write the people to send to, most engaged first, to this .csv or .xlsx file."`
	Out      tableFile   `placeholder:"FILE" help:"Write every row with its verdict to this .csv or .xlsx file."`
	Scope    scopeFlags  `embed:""`
	Format   string      `enum:"text,json,csv,xlsx" default:"text" help:"text, json, csv or xlsx."`
}

// plannedTime is a timeFlag, or with a + before it, that long from now.
type plannedTime struct{ timeFlag }

func (p *plannedTime) UnmarshalText(text []byte) error {
	length, ahead := bytes.CutPrefix(bytes.TrimSpace(text), []byte("+"))
	if err := p.timeFlag.UnmarshalText(length); err != nil {
		return fmt.Errorf("%w, or +36h for that long from now", err)
	}
	if ahead {
		p.Time = time.Now().Add(time.Since(p.Time).Truncate(time.Second)).Truncate(time.Second)
	}
	return nil
}

func (preflightCommand) Help() string {
	return `Each row gets a verdict: send, wait (until a time), never, or invalid. Your own columns are kept. A past --at is judged from the facts up to then. docs/suppression.md has the rules.

Examples:

  capwatch preflight audience.csv --clean to-send.csv
  capwatch preflight audience.xlsx --at +18h --template winter_sale --out verdicts.xlsx
  capwatch preflight audience.csv --format json`
}

func (c preflightCommand) Validate() error {
	if c.Clean != "" && filepath.Clean(string(c.Clean)) == filepath.Clean(string(c.Out)) {
		return errors.New("--clean and --out name the same file")
	}
	return refuseWorkbookOnTerminal(c.Format)
}

func (c preflightCommand) Run(ctx context.Context, out console) error {
	return withAdvisor(ctx, c.Scope, out, func(config files.Config, advisor *audience.Advisor) error {
		file, err := audience.ReadFile(c.Audience, out.Stdin, config)
		if err != nil {
			return err
		}
		for _, warning := range file.Warnings {
			fmt.Fprintln(out.Stderr, "capwatch:", warning)
		}
		plan := audience.Plan{At: c.At.in(advisor.Zone()), Template: c.Template, Category: c.Category}
		answer, err := advisor.Check(ctx, file.Recipients, plan)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(file.Recipients, func(r audience.Recipient) bool { return r.Problem != "" }); i >= 0 {
			fmt.Fprintf(out.Stderr, "capwatch: invalid rows: %d. The first: %s\n", answer.Summary.Invalid, file.Recipients[i].Problem)
		}
		if err := c.Clean.write(func(format string, w io.Writer) error { return file.WriteClean(format, w, answer) }); err != nil {
			return err
		}
		if err := c.Out.write(func(format string, w io.Writer) error { return file.WriteVerdicts(format, w, answer) }); err != nil {
			return err
		}
		switch c.Format {
		case "text":
			return answer.WriteText(out.Stdout)
		case "json":
			return file.WriteJSON(out.Stdout, answer)
		}
		fmt.Fprint(out.Stderr, answer.Summary.Text())
		return file.WriteVerdicts(c.Format, out.Stdout, answer)
	})
}
