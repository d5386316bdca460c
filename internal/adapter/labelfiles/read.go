package labelfiles

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"capwatch/internal/adapter/files"
	"capwatch/internal/domain/business"
	"capwatch/internal/format/column"
	"capwatch/internal/format/listkey"
	"capwatch/pipeline/enrich"
	"capwatch/pipeline/phone"
)

// leftOut counts the rows that could not be used.
type leftOut struct {
	count int
	first error
	// cutOff is set if the last row is one of them and has no line break.
	cutOff bool
	// notice says how the file was read, if the user may have meant otherwise.
	notice error
}

func (l *leftOut) add(row files.Row, err error) {
	l.cutOff = row.Unended
	l.count++
	if l.first == nil {
		l.first = err
	}
}

// eachRow passes use every row. A row that is refused is left out; any other
// fault, such as a gzip stream that is cut off, means that the list is not whole.
func eachRow(table *files.Table, use func(files.Row) error) (left leftOut, _ error) {
	used := 0
	for row, err := range table.Rows() {
		if err == nil {
			err = use(row)
		}
		if err == nil {
			used++
		} else if damage, ok := errors.AsType[*files.RecoverableError](err); ok && damage.Refused {
			left.add(row, err)
		} else {
			return left, err
		}
	}
	left.notice = table.Notice()
	if used == 0 && left.count > 0 {
		return left, fmt.Errorf("no row can be used; the first is %w", left.first)
	}
	return left, nil
}

// everyRow is eachRow for a file of which no row may be left out.
func everyRow(table *files.Table, use func(files.Row) error) error {
	for row, err := range table.Rows() {
		if err == nil {
			err = use(row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ownerColumns are those that tie a list's row to one client. With no accounts file
// there are none, since a CRM's export may have an account column of its own.
func ownerColumns(directory *business.Directory) []column.Column {
	if directory == nil {
		return nil
	}
	return []column.Column{column.Account, column.Business}
}

// eachOwnedRow is eachRow with whom each row holds for.
func eachOwnedRow(table *files.Table, directory *business.Directory, use func(files.Row, listkey.Owner) error) (leftOut, error) {
	var unlisted error
	left, err := eachRow(table, func(row files.Row) error {
		account, name, err := table.Owner(row)
		if err != nil {
			return err
		}
		if name != "" && !directory.Lists(name) && unlisted == nil {
			unlisted = table.Errorf(row, "the accounts file has no business %q, so the row holds only for an account with that id", name)
		}
		return use(row, listkey.Of(account, name))
	})
	left.notice = cmp.Or(left.notice, unlisted)
	return left, err
}

// CatalogueLayout is that of the template catalogue, with any more columns that the caller wants.
func CatalogueLayout(directory *business.Directory, more ...column.Column) files.Layout {
	return files.Layout{
		Kind:     "a template catalogue",
		Needs:    [][]column.Column{{column.Name, column.Template}, {column.Category}},
		Optional: slices.Concat(ownerColumns(directory), more, []column.Column{column.Language}),
	}
}

func readCatalogue(path string, config Config, directory *business.Directory) (*enrich.Catalogue, leftOut, error) {
	table, err := files.OpenTable(path, nil, CatalogueLayout(directory), config.Files)
	if err != nil {
		return nil, leftOut{}, err
	}
	defer table.Close()
	catalogue := new(enrich.Catalogue)
	left, err := eachOwnedRow(table, directory, func(row files.Row, owner listkey.Owner) error {
		name, language, category := table.Text(row, column.Template), table.Text(row, column.Language), table.Keyword(row, column.Category)
		if name == "" {
			name = table.Text(row, column.Name)
		}
		switch {
		case name == "" || category == "":
			return table.Refuse(row, "it lacks a name or a category")
		case row.Unended && isPartOfCategory(category):
			return table.Refuse(row, "it is cut off")
		case max(len(name), len(language), len(category)) > config.MaxLabelBytes:
			return table.Refuse(row, overLabelLimit(config))
		case !catalogue.Add(owner.Template(name), language, category):
			return table.Errorf(row, "an earlier row gives the template %q another category; remove one, or give each its language, or with CAPWATCH_ACCOUNTS_FILE its business", name)
		}
		return nil
	})
	return catalogue, left, err
}

func isPartOfCategory(text string) bool {
	return slices.ContainsFunc([]string{"marketing", "utility", "authentication"}, func(category string) bool {
		return text != category && strings.HasPrefix(category, text)
	})
}

func readSegments(path string, config Config, directory *business.Directory) (*enrich.Segments, leftOut, error) {
	table, err := files.OpenTable(path, nil, files.Layout{
		Kind:     "a segment list",
		Needs:    [][]column.Column{{column.Recipient, column.UserID}, {column.Segment}},
		Optional: ownerColumns(directory),
	}, config.Files)
	if err != nil {
		return nil, leftOut{}, err
	}
	defer table.Close()
	builder := new(enrich.SegmentsBuilder)
	left, err := eachOwnedRow(table, directory, func(row files.Row, owner listkey.Owner) error {
		segment := table.Text(row, column.Segment)
		digits, userID, err := table.Contact(row)
		switch {
		case err != nil:
			return err
		case digits == "" && userID == "":
			return table.Refuse(row, "it has no phone number")
		case segment == "":
			return table.Refuse(row, "it has no segment")
		case len(segment) > config.MaxLabelBytes:
			return table.Refuse(row, overLabelLimit(config))
		}
		if digits != "" {
			builder.Add(owner.Person(phone.Person(digits, "")), segment)
		}
		if userID != "" {
			builder.Add(owner.Person(phone.Person("", userID)), segment)
		}
		return nil
	})
	if err != nil {
		return nil, left, err
	}
	return builder.Build(), left, nil
}

func overLabelLimit(config Config) string {
	return fmt.Sprintf("a label is over the limit of %d bytes (CAPWATCH_MAX_LABEL_BYTES)", config.MaxLabelBytes)
}
