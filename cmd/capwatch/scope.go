package main

import (
	"context"
	"errors"
	"log/slog"

	"capwatch/internal/adapter/files"
	"capwatch/internal/adapter/labelfiles"
	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/commondb"
	"capwatch/internal/app/process"
	"capwatch/internal/base/settings"
	"capwatch/internal/domain/business"
	"capwatch/internal/format/listkey"
)

// scopeFlags choose one client.
type scopeFlags struct {
	Business givenName `placeholder:"NAME" help:"One business of the accounts file. With that file, a question about people needs this or --account."`
	Account  givenName `placeholder:"ID" help:"One WhatsApp Business Account. For people, the business that it belongs to."`
}

// givenName is a flag that may be left out, but not left empty: a script's unset variable must not mean everybody.
type givenName string

func (n *givenName) UnmarshalText(text []byte) error {
	if *n = givenName(listkey.Name(string(text))); *n == "" {
		return errors.New("it is empty")
	}
	return nil
}

// open reads the accounts file.
func (f scopeFlags) open() (business.Scope, error) {
	config, err := settings.Load[labelfiles.Config]()
	if err != nil {
		return business.Scope{}, err
	}
	accounts, err := labelfiles.OpenAccounts(config, process.QuietLog(slog.LevelWarn))
	if err != nil {
		return business.Scope{}, err
	}
	scope, err := accounts.Current().Scope(string(f.Business), string(f.Account))
	if err == nil {
		scope.Home, err = config.Files.Zone()
	}
	return scope, err
}

// withScope is withStore for one scope.
func withScope[DB interface{ In(business.Scope) DB }](ctx context.Context, scope business.Scope, out console, part func(*store.Store) DB, work func(DB) error) error {
	return withStore(ctx, func(conn *store.Store) *store.Store { return conn }, func(conn *store.Store) error {
		commondb.New(conn).In(scope).WarnOfMissingFile(ctx, out.Log)
		return work(part(conn).In(scope))
	})
}

// inZoneOf has a client's files read in its zone, if it has one.
func inZoneOf(scope business.Scope, config files.Config) files.Config {
	config.TimeZone = scope.Zone().String()
	return config
}
