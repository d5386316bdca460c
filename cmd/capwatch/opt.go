package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"capwatch/internal/adapter/files"
	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/business"
	"capwatch/internal/feature/audience"
	"capwatch/pipeline"
)

// optFlags say whom opt-out and opt-in are about.
type optFlags struct {
	People        typedPeople `arg:"" optional:"" name:"phone" sep:"none" help:"Phone numbers or user ids, or - to read them from standard input, one a line."`
	File          string      `placeholder:"FILE" help:"A CSV or xlsx file with a phone or user_id column, instead."`
	Scope         scopeFlags  `embed:""`
	AllBusinesses bool        `help:"With an accounts file, record it for every client."`
}

type optOutCommand struct{ optFlags }

func (optOutCommand) Help() string {
	return `From now on their verdict is never, on every account of the business, until they resume or you run opt-in. Nothing is sent to Meta or to a provider.

Examples:

  capwatch opt-out "+91 98123 45678" IN.13491208655302741918
  capwatch opt-out --file unsubscribed.csv`
}

func (c optOutCommand) Run(ctx context.Context, out console) error { return c.record(ctx, out, true) }

type optInCommand struct{ optFlags }

func (optInCommand) Help() string {
	return `It lifts every stop of theirs so far, so use it only with their consent. Meta is not told, and still refuses marketing to someone who has stopped it in WhatsApp.

Examples:

  capwatch opt-in "+91 98123 45678"
  capwatch opt-in - < consented.txt`
}

func (c optInCommand) Run(ctx context.Context, out console) error { return c.record(ctx, out, false) }

const nothingRecorded = "nothing was recorded"

func (f optFlags) Validate() error {
	if (len(f.People) == 0) == (f.File == "") {
		return errors.New("give either phones or --file")
	}
	if f.AllBusinesses && f.Scope != (scopeFlags{}) {
		return errors.New("give either one business or --all-businesses")
	}
	return f.People.check(nothingRecorded)
}

func (f optFlags) record(ctx context.Context, out console, stop bool) error {
	scope, err := f.Scope.open()
	if err != nil {
		return err
	}
	if scope.IsFleet() && !f.AllBusinesses {
		return &business.WrongScope{Problem: "with an accounts file, consent is given to one business", Fix: "give --business, --account or --all-businesses"}
	}
	return withPeople(ctx, scope, out, func(config peopleConfig, db peopledb.DB) error {
		contacts, err := f.contacts(out.Stdin, config.Files)
		if err != nil {
			return fmt.Errorf("%s: %w", nothingRecorded, err)
		}
		people, err := db.RecordByHand(ctx, contacts, stop, config.Policy.EraseKeys)
		if err != nil {
			return err
		}
		what := "opt-in"
		if stop {
			what = "opt-out"
		}
		_, err = fmt.Fprintf(out.Stdout, "Recorded %s.\n", textfmt.Plural(people, what))
		return err
	})
}

// contacts refuses a file that is not read whole, since someone left out would go unnoticed.
func (f optFlags) contacts(stdin io.Reader, config files.Config) (contacts []pipeline.Contact, _ error) {
	if f.File == "" {
		return f.People.contacts(stdin, config.DefaultCountry)
	}
	file, err := audience.ReadFile(f.File, stdin, config)
	switch {
	case err != nil:
		return nil, err
	case len(file.Warnings) > 0:
		return nil, file.Warnings[0]
	case len(file.Recipients) == 0:
		return nil, errors.New("the file names nobody")
	}
	for i, recipient := range file.Recipients {
		if recipient.Problem != "" {
			return nil, fmt.Errorf("row %d after the header: %s", i+1, recipient.Problem)
		}
		contacts = append(contacts, recipient.Contact)
	}
	return contacts, nil
}
