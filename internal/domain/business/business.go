// Package business says which accounts share people, and which of them a question is about.
package business

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"capwatch/pipeline"
)

// Listing is one row of the accounts file.
type Listing struct {
	Account, Business string
	Zone              *time.Location    // nil if the row gives none
	Labels            map[string]string // for alerts, without the prefix label_
}

// Directory is the accounts file. It never changes. A nil one stands for no file,
// and so for one business that has every account.
type Directory struct {
	byAccount  map[string]Listing
	byBusiness map[string][]Listing // in the file's order
}

// NewDirectory takes one listing for each account.
func NewDirectory(listings ...Listing) *Directory {
	d := &Directory{byAccount: map[string]Listing{}, byBusiness: map[string][]Listing{}}
	for _, l := range listings {
		d.byAccount[l.Account], d.byBusiness[l.Business] = l, append(d.byBusiness[l.Business], l)
	}
	return d
}

// Of returns an account's business, which for an unlisted one is its id. With no file it is "".
func (d *Directory) Of(account string) string {
	if d == nil {
		return ""
	}
	account = cmp.Or(account, pipeline.Unknown)
	return cmp.Or(d.byAccount[account].Business, account)
}

// Labels returns an account's alert labels. The caller must not change them.
func (d *Directory) Labels(account string) map[string]string {
	if d == nil {
		return nil
	}
	return d.byAccount[account].Labels
}

// Lists reports whether some row names this business.
func (d *Directory) Lists(business string) bool { return d != nil && d.byBusiness[business] != nil }

// Businesses lists them by name.
func (d *Directory) Businesses() []string {
	if d == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(d.byBusiness))
}

// Len returns the number of listed accounts.
func (d *Directory) Len() int { return len(d.byAccount) }

// All yields each listed account with its business, in order of account.
func (d *Directory) All() iter.Seq2[string, string] {
	return func(yield func(account, business string) bool) {
		if d == nil {
			return
		}
		for _, account := range slices.Sorted(maps.Keys(d.byAccount)) {
			if !yield(account, d.Of(account)) {
				return
			}
		}
	}
}

// accountsOf is the inverse of Of.
func (d *Directory) accountsOf(business string) (accounts []string) {
	for _, l := range d.byBusiness[business] {
		accounts = append(accounts, l.Account)
	}
	if _, listed := d.byAccount[business]; !listed {
		accounts = append(accounts, business)
	}
	return accounts
}

// Qualify puts a business, unless it is empty, before one of its own names.
func Qualify(business, name string) string {
	if business == "" {
		return name
	}
	return business + ": " + name
}
