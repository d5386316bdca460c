// Package listkey lets one catalogue or segment list hold the rows of many clients. A row
// for an account or a business is kept under a key that only its messages are looked up by.
package listkey

import (
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/unicode/norm"
)

// Name gives one spelling to the ways in which an account or a business may be typed.
func Name(text string) string { return strings.Join(strings.Fields(norm.NFKC.String(text)), " ") }

// Owner stands for whom a row holds. The zero value is everybody.
type Owner uint64

// Of returns the owner of a row that names an account, a business, or neither.
func Of(account, business string) Owner {
	switch {
	case account != "":
		return Owner(xxh3.HashStringSeed(account, 1))
	case business != "":
		return Owner(xxh3.HashStringSeed(business, 2))
	}
	return 0
}

// Template returns the key of a template's name.
func (o Owner) Template(name string) string {
	if o == 0 {
		return name
	}
	return strconv.FormatUint(uint64(o), 36) + "\x00" + name
}

// Person returns the key of a person, as phone.Person numbers them. Nobody stays nobody.
func (o Owner) Person(person uint64) uint64 {
	if person == 0 {
		return 0
	}
	return person ^ uint64(o)
}
