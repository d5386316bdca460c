package business

import (
	"cmp"
	"fmt"
	"time"

	"capwatch/pipeline"
)

// Scope is the accounts that a question is about. The zero value is all of them, with no accounts file.
type Scope struct {
	Directory *Directory
	Business  string         // empty for all
	Account   string         // empty for all of the business
	Home      *time.Location // the installation's zone; nil for UTC
}

// WrongScope is a question that names no business where it must, or one that cannot be meant.
type WrongScope struct{ Problem, Fix string }

func (e *WrongScope) Error() string { return e.Problem + "; " + e.Fix }

// NotFound is the error for a name that is no listed business, and no account that has something, such as "any stored message".
func NotFound(something string) error {
	return &WrongScope{"the accounts file has no such business, and no account with that id has " + something, "check the name, or list it in CAPWATCH_ACCOUNTS_FILE"}
}

// Scope checks a business and an account that a user gave. Either may be empty.
func (d *Directory) Scope(business, account string) (Scope, error) {
	scope := Scope{Directory: d, Business: business, Account: account}
	switch {
	case business != "" && d == nil:
		return scope, &WrongScope{"there is no accounts file, so there is only one business", "set CAPWATCH_ACCOUNTS_FILE, or name no business"}
	case account != "" && business != "" && d.Of(account) != business:
		return scope, &WrongScope{fmt.Sprintf("the account is not one of the business %q", business), "name only one of the two"}
	case account != "":
		scope.Business = d.Of(account)
	case business != "" && d.accountsOf(business) == nil:
		return scope, &WrongScope{fmt.Sprintf("%q is an account, and no business", business), "give it as the account"}
	}
	return scope, nil
}

// Whole widens an account to its business, within which people are shared.
func (s Scope) Whole() Scope {
	return Scope{Directory: s.Directory, Business: s.Business, Home: s.Home}
}

// IsAll reports whether nothing is left out.
func (s Scope) IsAll() bool { return s.Business == "" && s.Account == "" }

// IsFleet reports whether the scope holds several businesses.
func (s Scope) IsFleet() bool { return s.Directory != nil && s.Business == "" }

// RequireOne refuses a fleet, since what is known of a person holds within one business.
func (s Scope) RequireOne() error {
	if s.IsFleet() {
		return &WrongScope{"with an accounts file, what is known of people holds within one business", "name a business or an account: --business or --account, or on the API business or account"}
	}
	return nil
}

// Has reports whether an account is in the scope. An empty one is pipeline.Unknown.
func (s Scope) Has(account string) bool {
	if s.Account != "" {
		return s.Account == cmp.Or(account, pipeline.Unknown)
	}
	return s.Business == "" || s.Business == s.Directory.Of(account)
}

// Accounts lists those of a scope that is not all.
func (s Scope) Accounts() []string {
	if s.Account != "" {
		return []string{s.Account}
	}
	return s.Directory.accountsOf(s.Business)
}

// Zone returns the account's time zone, or else the first that its business has, or else the installation's.
func (s Scope) Zone() *time.Location {
	var zone *time.Location
	if s.Directory != nil {
		zone = s.Directory.byAccount[s.Account].Zone
		for _, l := range s.Directory.byBusiness[s.Business] {
			zone = cmp.Or(zone, l.Zone)
		}
	}
	return cmp.Or(zone, s.Home, time.UTC)
}
