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

type rowSource interface {
	next() (Row, error) // io.EOF at the end
	close()
}

// Table is a CSV, TSV or xlsx file, or a file of JSON objects, whose header has been found.
type Table struct {
	Header []string // as the user wrote it

	content *content
	rows    rowSource
	at      positions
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
	table, err := newTable(c, layout)
	if err != nil {
		c.close()
	}
	return table, err
}

func newTable(c *content, layout Layout) (_ *Table, err error) {
	t, m := &Table{content: c}, newMatcher(layout, c.options.Columns)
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
	if len(header.repeated) > 0 {
		t.rows.close()
		return nil, t.Errorf(header.Row, "two columns could be the %[1]s; rename one, or set CAPWATCH_COLUMNS=%[1]s=HEADER", header.repeated[0])
	}
	t.Header, t.at = header.Cells, header.at
	return t, nil
}

// findHeader returns the row near the top that has most of the layout's columns.
func findHeader(rows rowSource, m *matcher) (best match) {
	for range headerRows {
		row, err := rows.next()
		if err != nil && !isDamage(err) {
			break
		}
		if found := m.match(row); found.betterThan(best) {
			best = found
			best.Cells = slices.Clone(row.Cells)
		}
	}
	return best
}

func skipThrough(rows rowSource, number int) {
	for {
		if row, err := rows.next(); row.Number >= number || (err != nil && !isDamage(err)) {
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
// repeats of the header. It goes on after a *Damage, and ends after any other error.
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
			if !yield(row, err) || (err != nil && !isDamage(err)) {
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
	if isBlank(row.Cells) || (len(t.Header) > 1 && isRemark(row.Cells[0]) && isBlank(row.Cells[1:])) || (t.at[Segment] != 0 && isTotal(row.Cells)) {
		return true
	}
	return slices.EqualFunc(row.Cells, t.Header, func(a, b string) bool { return cleanCell(a) == cleanCell(b) })
}

// overflows spots cells that may have shifted. In a workbook they cannot: those are notes in the margin.
func (t *Table) overflows(row Row) bool {
	return t.content.text != nil && len(row.Cells) > len(t.Header) && !isBlank(row.Cells[len(t.Header):])
}

// has reports whether the table has a column.
func (t *Table) has(column Column) bool { return t.at[column] >= 0 }

// Text returns a cell without stray spaces, or "" if there is none.
func (t *Table) Text(row Row, column Column) string {
	if at := t.at[column]; at >= 0 && at < len(row.Cells) {
		return cleanCell(row.Cells[at])
	}
	return ""
}

// Keyword returns a cell that holds one of a few fixed words, such as a status, in lower case.
func (t *Table) Keyword(row Row, column Column) string {
	return strings.ToLower(strings.TrimRight(norm.NFKC.String(t.Text(row, column)), ". "))
}

// Contact returns a row's phone, as international digits, and its user id.
// Either is "" if the row has nothing like one. An ambiguous phone is an error.
func (t *Table) Contact(row Row) (digits, userID string, err error) {
	// Most tables' "user id" is the business's own, so the form decides.
	if id := t.Text(row, UserID); phone.IsUserID(id) {
		userID = id
	}
	text := t.Text(row, Recipient)
	if phone.IsUserID(text) {
		return "", text, nil
	}
	if text, err = plainNumber(text); err != nil {
		return "", "", t.Errorf(row, "the phone number %w", err)
	}
	digits, err = phone.Parse(text, t.content.options.DefaultCountry)
	if errors.Is(err, phone.ErrNoCountry) {
		return "", "", t.Errorf(row, "%w; write it with + and the code, or set CAPWATCH_DEFAULT_COUNTRY, such as IN", err)
	}
	return digits, userID, nil
}

// Errorf returns an error that names the file and the row.
func (t *Table) Errorf(row Row, format string, args ...any) error {
	return fmt.Errorf("%s, row %d: %w", t.content.path, row.Number, fmt.Errorf(format, args...))
}

// Refuse returns the Damage of leaving a row out.
func (t *Table) Refuse(row Row, cause string) *Damage {
	return &Damage{Path: t.content.path, Line: row.Number, Refused: true, Cause: "refused, as " + cause}
}
