package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"capwatch/internal/adapter/files"
	"capwatch/internal/adapter/labelfiles"
	"capwatch/internal/app/process"
	"capwatch/internal/base/settings"
	"capwatch/internal/feature/audience"
)

type preflightCommand struct {
	Audience string      `arg:"" help:"A CSV or xlsx file with a phone or user_id column, or - for standard input."`
	At       plannedTime `placeholder:"TIME" help:"When the message will be sent, such as 2026-12-01T09:00:00+05:30 or +36h. By default, now."`
	Template string      `placeholder:"NAME" help:"Flag people for whom this template has just failed."`
	Category string      `enum:",marketing,utility,authentication" default:"" placeholder:"NAME" help:"marketing, utility or authentication. By default Meta's word on --template, or else marketing."`
	MaxRisk  *chance     `placeholder:"P" help:"Hold back people whose risk of a cap is above this, such as 0.6 or 60%."`
	Clean    tableFile   `placeholder:"FILE" help:"Write the people to send to, least risky first, to this .csv or .xlsx file."`
	Out      tableFile   `placeholder:"FILE" help:"Write every row with its verdict to this .csv or .xlsx file."`
	Scope    scopeFlags  `embed:""`
	Format   string      `enum:"text,json,csv,xlsx" default:"text" help:"text, json, csv or xlsx."`
}

// chance is a flag from 0 to 1.
type chance float64

func (r *chance) UnmarshalText(text []byte) error {
	number, inPercent := strings.CutSuffix(strings.TrimSpace(string(text)), "%")
	value, err := strconv.ParseFloat(strings.Replace(number, ",", ".", 1), 64)
	if inPercent {
		value /= 100
	}
	if inRange := value >= 0 && value <= 1; err != nil || !inRange {
		return errors.New("give a chance from 0 to 1, such as 0.6 or 60%")
	}
	*r = chance(value)
	return nil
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
	return `It says what share Meta will cap, and whom to leave out to lower it. Each row gets a risk and a verdict: send, wait, never or invalid. Your own columns are kept, and one named segment sharpens the risks. A past --at is judged from the facts up to then. docs/suppression.md has the rules.

Examples:

  capwatch preflight audience.csv --max-risk 0.6 --clean to-send.csv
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
		plan := audience.Plan{At: c.At.in(advisor.Zone()), Template: c.Template, Category: c.Category, MaxRisk: (*float64)(c.MaxRisk)}
		lists, err := settings.Load[labelfiles.Config]()
		if err != nil {
			return err
		}
		segments := labelfiles.OpenSegments(lists, process.QuietLog(slog.LevelWarn))
		answer, err := advisor.With(audience.Options{Lists: segments.Lists()}).Check(ctx, file.Recipients, plan)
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
