package categoryaudit

import (
	"cmp"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"capwatch/internal/adapter/files"
	"capwatch/internal/adapter/labelfiles"
	"capwatch/internal/domain/business"
	"capwatch/internal/format/column"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline/enrich"
)

// Entry is one row of the user's catalogue. All but Name and Category may be empty.
type Entry struct{ Name, Language, Category, Text, Account, Business string }

// ReadCatalogue reads the template catalogue with its texts. An empty path gives none.
func ReadCatalogue(path string, config files.Config, directory *business.Directory, log *slog.Logger) (entries []Entry, _ error) {
	if path == "" {
		return nil, nil
	}
	table, err := files.OpenTable(path, nil, labelfiles.CatalogueLayout(directory, column.Text), config)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	for row, err := range table.Rows() {
		if damage, ok := errors.AsType[*files.RecoverableError](err); ok && damage.Refused {
			log.Warn("a row of the catalogue is not audited", "error", err)
			continue
		} else if err != nil {
			return nil, err
		}
		entry := Entry{Name: cmp.Or(table.Text(row, column.Template), table.Text(row, column.Name)), Text: table.Text(row, column.Text),
			Language: enrich.Language(table.Text(row, column.Language)), Category: enrich.Category(table.Keyword(row, column.Category))}
		if entry.Account, entry.Business, err = table.Owner(row); err != nil {
			return nil, err
		}
		if entry.Name != "" {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// addCatalogue applies each row of a utility or authentication template to the accounts for which it is the closest.
func (s findings) addCatalogue(catalogue []Entry, scope business.Scope, states []*templateState) {
	named := map[[3]string]bool{}
	for _, entry := range catalogue {
		named[entry.owner()] = true
	}
	for _, entry := range catalogue {
		if !marketing.IsTransactional(entry.Category) {
			continue
		}
		own := entry.owner()
		holds := func(account, template string) bool {
			if !strings.EqualFold(template, entry.Name) {
				return false
			}
			closestFirst := [][3]string{{own[0], account, ""}, {own[0], "", scope.Directory.Of(account)}, {own[0], "", ""}}
			closest := slices.IndexFunc(closestFirst, func(owner [3]string) bool { return named[owner] })
			return closest >= 0 && closestFirst[closest] == own
		}
		if !s.addEntry(entry, holds, states) {
			s.addUnused(entry, scope)
		}
	}
}

// owner is the row's template, and then its account or else its business.
func (e Entry) owner() [3]string {
	if e.Account != "" {
		return [3]string{strings.ToLower(e.Name), e.Account, ""}
	}
	return [3]string{strings.ToLower(e.Name), "", e.Business}
}

// addEntry reports whether some account is known to have the template.
func (s findings) addEntry(entry Entry, holds func(account, template string) bool, states []*templateState) (known bool) {
	for _, meta := range states {
		if holds(meta.account, meta.template) && sameOrAny(meta.language, entry.Language) && meta.Category == marketing.Category {
			s.of(meta.account, meta.template, entry.Category).CatalogueOutdated = true
		}
	}
	for _, f := range s {
		if holds(f.Account, f.Template) {
			f.texts, known = append(f.texts, entry.Text), true
		}
	}
	return known
}

// addUnused has the wording checked of a template that is only in the catalogue, unless it is another client's.
func (s findings) addUnused(entry Entry, scope business.Scope) {
	account := entry.Account
	if account == "" && entry.Business != "" {
		accounts := business.Scope{Directory: scope.Directory, Business: entry.Business}.Accounts()
		if at := slices.IndexFunc(accounts, scope.Has); at >= 0 {
			account = accounts[at]
		} else {
			return
		}
	}
	if account == "" || scope.Has(account) {
		s.of(account, entry.Name, entry.Category).texts = []string{entry.Text}
	}
}
