package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"capwatch/internal/adapter/files"
	"capwatch/internal/adapter/labelfiles"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/base/settings"
	"capwatch/internal/domain/business"
	"capwatch/internal/feature/categoryaudit"
	"capwatch/internal/feature/scorecard"
	"capwatch/pipeline/aggregate"
)

// cardFlags are what report and replay take for the scorecard.
type cardFlags struct {
	Change      timeFlag `group:"Scorecard" placeholder:"DATE" help:"Compare the time since a change, up to 7 days or --to, with as long before it."`
	Conversions string   `group:"Scorecard" placeholder:"FILE" help:"Conversions by the fallback channel: date, and optionally channel, conversions and phone."`
	Zone        string   `group:"Scorecard" placeholder:"NAME" help:"The zone of hours, days and dates, such as Asia/Kolkata. By default the client's, or CAPWATCH_TIME_ZONE."`
}

func (f cardFlags) check(format string, period periodFlags) error {
	inZone := settings.Defaults[files.Config]()
	inZone.TimeZone = f.Zone
	switch {
	case format != "html" && f != (cardFlags{}):
		return errors.New("--change, --conversions and --zone are for the scorecard; add --format html")
	case !f.Change.IsZero() && !period.From.IsZero():
		return errors.New("give --change or --from, not both; --to sets how long each side of the change is")
	case f.Zone != "" && inZone.Validate() != nil:
		return errors.New("--zone must be a name such as Asia/Kolkata, or an offset such as +05:30")
	}
	return nil
}

// open reads the user's files, and leaves the period to be set.
func (f cardFlags) open(config labelfiles.Config, scope business.Scope, out console) (options scorecard.Options, err error) {
	config.Files = inZoneOf(scope, config.Files)
	config.Files.TimeZone = cmp.Or(f.Zone, config.Files.TimeZone)
	options.AroundChange = !f.Change.IsZero()
	options.Zone, err = config.Files.Zone()
	if err != nil {
		return options, err
	}
	options.Conversions, err = scorecard.ReadConversions(f.Conversions, out.Stdin, config.Files, out.Log)
	if err != nil {
		return options, err
	}
	options.Catalogue, err = categoryaudit.ReadCatalogue(config.TemplatesFile, config.Files, scope.Directory, out.Log)
	return options, err
}

// period never runs past now, since a period that is part empty would look like a fall.
func (f cardFlags) period(flags periodFlags, zone *time.Location, now time.Time) (aggregate.Span, error) {
	if flags.To.in(zone).After(now) {
		flags.To = timeFlag{Time: now}
	}
	if f.Change.IsZero() {
		return flags.span(zone, now)
	}
	flags.From = f.Change
	end := f.Change.in(zone).Add(week)
	if flags.To.IsZero() && end.Before(now) {
		now = end
	}
	span, err := flags.span(zone, now)
	if err != nil {
		return span, errors.New("--change must be before --to, and before the data ends")
	}
	return span, nil
}

func writeScorecard(ctx context.Context, db reportdb.DB, options scorecard.Options, to io.Writer) error {
	card, err := scorecard.Read(ctx, db, options)
	if err != nil {
		return err
	}
	return card.WriteHTML(to)
}
