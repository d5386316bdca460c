package files

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/text/unicode/norm"

	"capwatch/internal/format/ascii"
	"capwatch/internal/format/column"
	"capwatch/internal/format/listkey"
	"capwatch/internal/format/outcome"
	"capwatch/pipeline/phone"
)

// How far down a header is looked for.
const (
	headerBytes = 64 << 10
	headerRows  = 100
)

// Row is one row of a table, with every cell as the user wrote it.
type Row struct {
	Number  int      // as a spreadsheet or an editor shows it
	Cells   []string // the slice is reused for the next row
	Unended bool     // it is the last, and no line break follows
}

// Cell returns the text at a place without stray spaces, or "" if there is none.
func (r Row) Cell(at int) string {
	if at < 0 || at >= len(r.Cells) {
		return ""
	}
	return cleanCell(r.Cells[at])
}

type rowSource interface {
	next() (Row, error) // io.EOF at the end
	close()
}

// Table is a CSV, TSV or xlsx file, or a file of JSON objects, whose header has been found.
type Table struct {
	Header []string // as the user wrote it

	content   *content
	rows      rowSource
	at        [column.Count]int // each column's place in a row, or -1
	reasonsAt []int
	phonesAt  []int // the recipient's, and those that may fill it in
	sample    []Row
	headerRow int
}

// OpenTable opens one file, or stdin for "-". The caller closes the table.
func OpenTable(path string, stdin io.Reader, layout Layout, config Config) (*Table, error) {
	in, err := Open([]string{path}, stdin, config)
	if err != nil {
		return nil, err
	}
	if in.sources[0].inFolder {
		return nil, fmt.Errorf("%s: it is a folder, and %s is one file", path, layout.Kind)
	}
	c, err := in.sources[0].open(in.options, new(atomic.Int64))
	if err != nil {
		return nil, err
	}
	table, err := newTable(c, newMatcher(layout, c.options))
	if err != nil {
		c.close()
	}
	return table, err
}

// Headers returns those of a table in which any usual column is recognised, and otherwise nil.
func Headers(file Named, config Config) []string {
	config.Columns = nil
	usual := []column.Column{column.Recipient, column.Status, column.Timestamp, column.Name, column.Campaign, column.Segment}
	table, err := OpenTable("-", file, Layout{Needs: [][]column.Column{usual}}, config)
	if err != nil {
		return nil
	}
	defer table.Close()
	return slices.Clone(table.Header)
}

func newTable(c *content, m *matcher) (_ *Table, err error) {
	t := &Table{content: c}
	var header match
	switch {
	case c.workbook != nil:
		t.rows, header, err = openWorkbook(c, m)
	case c.isJSON():
		t.rows, header = openObjects(c, m)
	default:
		t.rows, header, err = openDelimited(c, m)
	}
	if err != nil {
		return nil, err
	}
	t.Header, t.sample, t.headerRow = header.Cells, header.sample, header.Number
	if err := t.choose(header); err != nil {
		t.rows.close()
		return nil, err
	}
	return t, nil
}

func skipThrough(rows rowSource, number int) {
	for {
		if row, err := rows.next(); row.Number >= number || (err != nil && !isRecoverable(err)) {
			return
		}
	}
}

// Close releases the file.
func (t *Table) Close() {
	t.rows.close()
	t.content.close()
}

// Rows yields the rows below the header, without empty ones, totals and
// repeats of the header. It goes on after a *RecoverableError, and ends after any other error.
func (t *Table) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for {
			row, err := t.rows.next()
			switch fault := t.content.ending(); {
			case errors.Is(err, io.EOF):
				if fault != nil {
					yield(Row{}, fault)
				}
				return
			case err != nil:
			case row.Unended && fault != nil:
				err = t.Refuse(row, "it is cut off")
			case t.isFiller(row):
				continue
			case t.overflows(row):
				err = t.Refuse(row, "it has more cells than the header; put quotes around a value that holds the delimiter")
			}
			if !yield(row, err) || (err != nil && !isRecoverable(err)) {
				return
			}
		}
	}
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cleanCell(cell) != "" })
}

// isFiller spots a row that holds no record. A segment may well be named Total.
func (t *Table) isFiller(row Row) bool {
	if isBlank(row.Cells) || (len(t.Header) > 1 && isRemark(row.Cells[0]) && isBlank(row.Cells[1:])) || (t.at[column.Segment] != 0 && isTotal(row.Cells)) {
		return true
	}
	return slices.EqualFunc(row.Cells, t.Header, func(a, b string) bool { return cleanCell(a) == cleanCell(b) })
}

// overflows spots cells that may have shifted. In a workbook they cannot: those are notes in the margin.
func (t *Table) overflows(row Row) bool {
	return t.content.text != nil && len(row.Cells) > len(t.Header) && !isBlank(row.Cells[len(t.Header):])
}

// has reports whether the table has a column.
func (t *Table) has(c column.Column) bool { return t.at[c] >= 0 }

// Text returns a cell without stray spaces, or "" if there is none.
func (t *Table) Text(row Row, c column.Column) string {
	return row.Cell(t.at[c])
}

// Place returns where a column is in a row, or -1.
func (t *Table) Place(c column.Column) int { return t.at[c] }

// Notice is nil, or says how the rows so far were read, where the user may have meant otherwise.
func (t *Table) Notice() error { return t.content.encodingNotice() }

// Keyword returns a cell that holds one of a few fixed words, such as a status, in lower case.
func (t *Table) Keyword(row Row, c column.Column) string {
	return strings.ToLower(strings.TrimRight(norm.NFKC.String(t.Text(row, c)), ". "))
}

// Contact returns a row's phone, as international digits, and its user id.
// Either is "" if the row has nothing like one. An ambiguous phone is an error.
func (t *Table) Contact(row Row) (digits, userID string, err error) {
	var text string
	for _, at := range t.phonesAt {
		// Another column, such as "WhatsApp Number", may hold the business's own.
		if text == "" && (at == t.at[column.Recipient] || !outcome.IsWhatsApp(t.Header[at])) {
			text = row.Cell(at)
		}
	}
	digits, userID, err = t.contactOf(row, text)
	// Most tables' "user id" is the business's own, so the form decides.
	if id := t.Text(row, column.UserID); err == nil && userID == "" && phone.IsUserID(id) {
		userID = id
	}
	return digits, userID, err
}

// Owner returns a row's account and business. Either may be "", and either may be an id that a spreadsheet took for a number.
func (t *Table) Owner(row Row) (account, business string, err error) {
	if account, err = plainNumber(listkey.Name(t.Text(row, column.Account))); err != nil {
		return "", "", t.Errorf(row, "the account %w", err)
	}
	if strings.ContainsAny(account, " #") {
		return "", "", t.Errorf(row, "the account has a space or a #, as no id has; give the id alone")
	}
	if business, err = plainNumber(listkey.Name(t.Text(row, column.Business))); err != nil {
		return "", "", t.Errorf(row, "the business %w", err)
	}
	return account, business, nil
}

// contactOf reads a cell that holds a phone or a user id.
func (t *Table) contactOf(row Row, text string) (digits, userID string, err error) {
	if phone.IsUserID(text) {
		return "", text, nil
	}
	if text, err = plainNumber(text); err != nil {
		return "", "", t.Errorf(row, "the phone number %w", err)
	}
	part := func(c column.Column) string {
		return strings.ToUpper(withoutZeroFraction(strings.TrimPrefix(t.Text(row, c), "'")))
	}
	const longestLocalNumber = len("95550-0102")
	if text != "" && len(text) <= longestLocalNumber && (len(text) < longestLocalNumber || !ascii.OnlyDigits(text)) {
		text = part(column.AreaCode) + text
	}
	// Each of these may be missing, or name no country.
	countries := []string{part(column.CountryCode), t.content.options.DefaultCountry, part(column.Country)}
	if countries[0] == "" {
		countries = countries[1:]
	}
	for _, country := range countries {
		digits, err = phone.Parse(text, country)
		if !errors.Is(err, phone.ErrNoCountry) {
			break
		}
	}
	if errors.Is(err, phone.ErrNoCountry) {
		return "", "", t.Errorf(row, "%w; write it with + and the code, or set CAPWATCH_DEFAULT_COUNTRY, such as IN", err)
	}
	return digits, "", nil
}

// Errorf returns an error that names the file and the row.
func (t *Table) Errorf(row Row, format string, args ...any) error {
	return fmt.Errorf("%s, row %d: %w", t.content.path, row.Number, fmt.Errorf(format, args...))
}

// HeaderErrorf is Errorf for the header's row.
func (t *Table) HeaderErrorf(format string, args ...any) error {
	return t.Errorf(Row{Number: t.headerRow}, format, args...)
}

// Refuse returns the RecoverableError of leaving a row out.
func (t *Table) Refuse(row Row, cause string) *RecoverableError {
	return &RecoverableError{Path: t.content.path, Line: row.Number, Refused: true, Cause: "refused, as " + cause}
}
