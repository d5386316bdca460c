package main

import (
	"cmp"
	"context"
	"time"

	"capwatch/internal/adapter/labelfiles"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/base/settings"
	"capwatch/internal/feature/categoryaudit"
)

type auditCommand struct {
	Period    periodFlags `embed:""`
	Scope     scopeFlags  `embed:""`
	Templates string      `placeholder:"FILE" help:"A catalogue with name, category and text, or Meta's template list. By default, CAPWATCH_TEMPLATES_FILE."`
	Format    string      `enum:"text,json" default:"text" help:"text or json."`
}

func (auditCommand) Help() string {
	return `It lists the utility and authentication templates that were capped or billed as marketing, that Meta has moved to marketing or says it will, or whose text reads as marketing. The word check is only a hint. Texts come from the catalogue, or from ` + "`capwatch templates sync`" + `.

Examples:

  capwatch audit
  capwatch audit --from 30d --templates templates.csv --format json`
}

func (c auditCommand) Validate() error {
	return c.Period.check()
}

func (c auditCommand) Run(ctx context.Context, out console) error {
	config, err := settings.Load[labelfiles.Config]()
	if err != nil {
		return err
	}
	scope, err := c.Scope.open()
	if err != nil {
		return err
	}
	catalogue, err := categoryaudit.ReadCatalogue(cmp.Or(c.Templates, config.TemplatesFile), config.Files, scope.Directory, out.Log)
	if err != nil {
		return err
	}
	// The end is not included, and a sync may have run within this second.
	span, err := c.Period.span(scope.Zone(), thisSecond().Add(time.Second))
	if err != nil {
		return err
	}
	return withScope(ctx, scope, out, reportdb.New, func(db reportdb.DB) error {
		result, err := categoryaudit.Read(ctx, db, span, catalogue)
		if err != nil {
			return err
		}
		return printResult(result, c.Format, out.Stdout)
	})
}
