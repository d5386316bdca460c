package templatesync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"capwatch/internal/domain/business"
	"capwatch/pipeline"
)

// Clients are those of each business. With no accounts file there is one, named "".
type Clients map[string]*Client

// NewClients gives each business in scope its token, or else the general one. If the
// settings name no account, it takes those of the accounts file.
func NewClients(config Config, scope business.Scope, tokens map[string]string, log *slog.Logger) (Clients, error) {
	if config.BusinessTokensFile != "" && scope.Directory == nil {
		return nil, &pipeline.SettingError{Name: businessTokensSetting, Problem: "there is no accounts file to say whose each account is", Fix: "set CAPWATCH_ACCOUNTS_FILE"}
	}
	accounts := config.Accounts
	if scope.Account != "" {
		accounts = []string{scope.Account}
	} else if len(accounts) == 0 {
		for account := range scope.Directory.All() {
			if isMetaID(account) { // a provider's own ids are none of Meta's
				accounts = append(accounts, account)
			}
		}
	}
	accounts = slices.DeleteFunc(slices.Clone(accounts), func(account string) bool { return !scope.Has(account) })
	if err := checkAccounts(accounts); err != nil {
		return nil, err
	}
	byBusiness := map[string][]string{}
	for _, account := range accounts {
		name := scope.Directory.Of(account)
		byBusiness[name] = append(byBusiness[name], account)
	}
	clients := Clients{}
	for name, accounts := range byBusiness {
		own := config
		own.Accounts, own.Token, own.hasOwnToken = accounts, cmp.Or(tokens[name], config.Token), tokens[name] != ""
		client, err := NewClient(own, log)
		if err != nil {
			return nil, err
		}
		clients[name] = client
	}
	return clients, nil
}

// Sync syncs each business apart, so that one's dead token holds up no other. synced is how many succeeded.
func (c Clients) Sync(ctx context.Context, store Store, now time.Time) (all Result, synced int, _ error) {
	all = Result{Changes: []Change{}, Numbers: []Number{}}
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(c)) {
		result, err := c[name].Sync(ctx, store, now)
		switch {
		case err != nil && (name == "" || ctx.Err() != nil):
			return all, synced, err
		case err != nil:
			failures = append(failures, fmt.Errorf("[business %q] %w", name, err))
			continue
		}
		synced++
		all.Templates, all.New, all.Stored = all.Templates+result.Templates, all.New+result.New, all.Stored+result.Stored
		all.Changes, all.Numbers = append(all.Changes, result.Changes...), append(all.Numbers, result.Numbers...)
	}
	return all, synced, errors.Join(failures...)
}
