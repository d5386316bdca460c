package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"capwatch/internal/adapter/files"
	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/base/settings"
	"capwatch/internal/domain/business"
	"capwatch/internal/feature/audience"
	"capwatch/pipeline"
	"capwatch/pipeline/suppress"
)

// peopleConfig is the settings of the commands that judge people.
type peopleConfig struct {
	Policy suppress.Policy
	Files  files.Config
	Store  store.Config
}

func withPeople(ctx context.Context, scope business.Scope, out console, work func(peopleConfig, peopledb.DB) error) error {
	config, err := settings.Load[peopleConfig]()
	if err != nil {
		return err
	}
	return withScope(ctx, scope, out, peopledb.New, func(db peopledb.DB) error { return work(config, db) })
}

// withAdvisor is for the commands that give verdicts, which with an accounts file are of one business.
func withAdvisor(ctx context.Context, flags scopeFlags, out console, work func(files.Config, *audience.Advisor) error) error {
	scope, err := flags.open()
	if err := cmp.Or(err, scope.RequireOne()); err != nil {
		return err
	}
	return withPeople(ctx, scope, out, func(config peopleConfig, db peopledb.DB) error {
		return work(config.Files, audience.New(db, config.Policy).In(scope))
	})
}

// typedPeople are phones and user ids given as arguments, or - for standard input.
type typedPeople []string

// check finds a wrong call before anything is done. outcome leads its error.
func (p typedPeople) check(outcome string) error {
	if slices.Contains(p, "-") {
		if len(p) > 1 {
			return errors.New("give phones or -, not both")
		}
		return nil
	}
	config, err := settings.Load[files.Config]()
	if err != nil {
		return nil //nolint:nilerr // Run reports a wrong setting
	}
	if _, err := contactsOf(p, "argument", config.DefaultCountry); err != nil {
		return fmt.Errorf("%s: %w", outcome, err)
	}
	return nil
}

// contactsOf refuses all if one cannot be read, since it may be a piece of a phone typed in groups.
func contactsOf(typed []string, unit, country string) (contacts []pipeline.Contact, _ error) {
	for i, text := range typed {
		if unit == "line" && strings.TrimSpace(text) == "" {
			continue
		}
		recipient := audience.ParseRecipient(text, country)
		if recipient.Problem != "" && unit == "argument" && len(typed) > 1 {
			recipient.Problem += " (put a phone with spaces in quotes)"
		}
		if recipient.Problem != "" {
			return nil, fmt.Errorf("%s %d: %s", unit, i+1, recipient.Problem)
		}
		contacts = append(contacts, recipient.Contact)
	}
	return contacts, nil
}

func (p typedPeople) contacts(stdin io.Reader, country string) ([]pipeline.Contact, error) {
	if p[0] != "-" {
		return contactsOf(p, "argument", country)
	}
	text, err := io.ReadAll(stdin)
	if err != nil {
		return nil, fmt.Errorf("read standard input: %w", err)
	}
	lines := strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(string(text))
	contacts, err := contactsOf(strings.Split(lines, "\n"), "line", country)
	if err == nil && len(contacts) == 0 {
		err = errors.New("standard input names nobody; give one phone or user id a line")
	}
	return contacts, err
}
