package labelfiles

import (
	"cmp"
	"errors"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"

	"capwatch/internal/adapter/files"
	"capwatch/internal/domain/business"
	"capwatch/internal/format/column"
	"capwatch/internal/format/date"
)

// Accounts holds the last good version of the accounts file.
type Accounts = List[business.Directory]

// OpenAccounts loads the accounts file. If none is set, Current returns nil.
func OpenAccounts(config Config, log *slog.Logger) (*Accounts, error) {
	accounts := &Accounts{name: "accounts file", setting: "CAPWATCH_ACCOUNTS_FILE", path: config.AccountsFile, size: (*business.Directory).Len}
	accounts.read = func(path string) (*business.Directory, leftOut, error) {
		return readAccounts(path, config, accounts.Current())
	}
	return accounts, accounts.open(config, log)
}

// readAccounts leaves no row out, since that would part an account from its business's opt-outs.
// before is the last good version, or nil.
func readAccounts(path string, config Config, before *business.Directory) (*business.Directory, leftOut, error) {
	table, err := files.OpenTable(path, nil, files.Layout{
		Kind:     "an accounts file",
		Needs:    [][]column.Column{{column.Account}, {column.Business}},
		Optional: []column.Column{column.TimeZone},
	}, config.Files)
	if err != nil {
		return nil, leftOut{}, err
	}
	defer table.Close()
	labels, err := labelColumns(table.Header)
	if err != nil {
		return nil, leftOut{}, table.HeaderErrorf("%w", err)
	}
	var listings []business.Listing
	var left leftOut
	seen, spellings := map[string]business.Listing{}, map[string]string{}
	err = everyRow(table, func(row files.Row) error {
		l, err := readListing(table, row, labels, config)
		earlier, repeated := seen[l.Account]
		spelling := cmp.Or(spellings[strings.ToLower(l.Business)], l.Business)
		switch {
		case err != nil:
			return err
		case repeated && earlier.Business != l.Business:
			return table.Errorf(row, "an earlier row puts the account %q in the business %q; remove one", l.Account, earlier.Business)
		case repeated && (earlier.Zone.String() != l.Zone.String() || !maps.Equal(earlier.Labels, l.Labels)):
			return table.Errorf(row, "an earlier row gives the account %q another zone or label; remove one", l.Account)
		case spelling != l.Business:
			return table.Errorf(row, "an earlier row writes the business %q as %q; write both alike, or tell them apart by more than case", l.Business, spelling)
		case !repeated:
			listings, seen[l.Account], spellings[strings.ToLower(l.Business)] = append(listings, l), l, l.Business
		}
		left.cutOff = row.Unended && isCutName(l.Business, before)
		return nil
	})
	left.notice = table.Notice()
	return business.NewDirectory(listings...), left, err
}

// isCutName reports whether a name is the start of a known business's. Half of acme-retail must not join acme.
func isCutName(name string, known *business.Directory) bool {
	for _, other := range known.All() {
		if other != name && strings.HasPrefix(other, name) {
			return true
		}
	}
	return false
}

func readListing(table *files.Table, row files.Row, labels map[string]int, config Config) (l business.Listing, err error) {
	if l.Account, l.Business, err = table.Owner(row); err != nil {
		return l, err
	}
	switch {
	case l.Account == "":
		return l, table.Errorf(row, "it has no account; give the WhatsApp Business Account id")
	case l.Business == "":
		return l, table.Errorf(row, "it has no business; give one, or remove the row to make the account a business of its own")
	}
	if zone := table.Text(row, column.TimeZone); zone != "" {
		if l.Zone, err = date.Zone(zone); err != nil {
			return l, table.Errorf(row, "its time_zone: %w; give a name such as Asia/Kolkata, or an offset such as +05:30", err)
		}
	}
	l.Labels = map[string]string{}
	longest := max(len(l.Account), len(l.Business))
	for name, at := range labels {
		if value := row.Cell(at); value != "" {
			l.Labels[name], longest = value, max(longest, len(value))
		}
	}
	if longest > config.MaxLabelBytes {
		return l, table.Errorf(row, "%s", overLabelLimit(config))
	}
	return l, nil
}

var (
	labelHeader = regexp.MustCompile(`^label[ _:-]+(.*)$`)
	// Alertmanager refuses an alert with any other name of a label.
	labelName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
)

// labelColumns returns each label's place in a row.
func labelColumns(header []string) (map[string]int, error) {
	own := []string{"alertname", "severity", "service", "alert_id", "account", "scope", "name", "business", "part_of"}
	places := map[string]int{}
	for at := range header {
		found := labelHeader.FindStringSubmatch(strings.ToLower(files.Row{Cells: header}.Cell(at)))
		if found == nil {
			continue
		}
		name := strings.NewReplacer(" ", "_", "-", "_").Replace(found[1])
		_, repeated := places[name]
		switch {
		case !labelName.MatchString(name):
			return nil, errors.New("a label's name may hold only a to z, digits and _; rename the column " + found[0])
		case slices.Contains(own, name):
			return nil, errors.New("every alert has the label " + name + " already; rename the column")
		case repeated:
			return nil, errors.New("two columns are the label " + name + "; remove one")
		}
		places[name] = at
	}
	return places, nil
}
