package audience

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"capwatch/internal/adapter/files"
	"capwatch/internal/format/column"
	"capwatch/pipeline"
	"capwatch/pipeline/phone"
)

// File is an audience as the user wrote it.
type File struct {
	Header     []string
	Rows       [][]string
	Recipients []Recipient // one for each row
	Warnings   []error     // about the file as a whole
}

// ReadFile reads a table with a phone or user id column, or stdin for "-". A row
// that names nobody is kept, with its problem.
func ReadFile(path string, stdin io.Reader, config files.Config) (*File, error) {
	layout := files.Layout{Kind: "an audience", Needs: [][]column.Column{{column.Recipient, column.UserID}}, Optional: []column.Column{column.Segment}}
	table, err := files.OpenTable(path, stdin, layout, config)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	f := &File{Header: slices.Clone(table.Header)}
	phoneAt, userAt := table.Place(column.Recipient), table.Place(column.UserID)
	for row, err := range table.Rows() {
		var r Recipient
		damage, damaged := errors.AsType[*files.RecoverableError](err)
		switch {
		case err == nil:
			r = recipientOf(table, row)
		case !damaged:
			return nil, err
		case damage.Refused:
			r.Problem = "line " + strconv.Itoa(damage.Line) + " is " + damage.Cause
		default:
			f.Warnings = append(f.Warnings, damage)
			continue
		}
		r.Typed, r.Segment = cellAt(row.Cells, phoneAt), table.Text(row, column.Segment)
		if table.Text(row, column.Recipient) == "" && cellAt(row.Cells, userAt) != "" {
			r.Typed = cellAt(row.Cells, userAt)
		}
		f.Rows, f.Recipients = append(f.Rows, slices.Clone(row.Cells)), append(f.Recipients, r)
		for len(f.Header) < len(row.Cells) && row.Cells[len(row.Cells)-1] != "" {
			f.Header = append(f.Header, "") // a note in the margin is the user's too
		}
	}
	notice := table.Notice()
	if notice != nil {
		f.Warnings = append(f.Warnings, notice)
	}
	return f, nil
}

func recipientOf(table *files.Table, row files.Row) (r Recipient) {
	var err error
	r.Contact.Phone, r.Contact.UserID, err = table.Contact(row)
	switch {
	case err != nil:
		r.Problem = errors.Unwrap(err).Error() // without the file and the row
	case r.Contact.Phone != "" || r.Contact.UserID != "":
	case table.Text(row, column.Recipient)+table.Text(row, column.UserID) == "":
		r.Problem = problemEmpty
	default:
		r.Problem = problemNotPhone
	}
	return r
}

func cellAt(cells []string, place int) string {
	if place < 0 || place >= len(cells) {
		return ""
	}
	return cells[place]
}

// ownColumns lists the places of the user's columns, without those that an earlier run added.
func (f *File) ownColumns() (places []int) {
	for i, name := range f.Header {
		if !slices.Contains(addedColumns(), strings.TrimSpace(name)) {
			places = append(places, i)
		}
	}
	return places
}

// Recipient is someone to ask about.
type Recipient struct {
	Typed   string
	Segment string           // may be empty
	Contact pipeline.Contact // empty if there is a Problem
	Problem string           // why it is not a recipient, quoting nothing
}

const (
	problemEmpty     = "no phone number or user id"
	problemNotPhone  = "not a phone number or a user id"
	problemNoCountry = "the phone number has no country code; write it with + and the code, or set CAPWATCH_DEFAULT_COUNTRY"
)

// ParseRecipient reads a phone in any spelling, or a user id. country is that of
// a phone with no country code, and may be empty.
func ParseRecipient(typed, country string) Recipient {
	r, text := Recipient{Typed: typed}, strings.TrimSpace(typed)
	if phone.IsUserID(text) {
		r.Contact.UserID = text
		return r
	}
	digits, err := phone.Parse(text, strings.ToUpper(country))
	switch {
	case text == "":
		r.Problem = problemEmpty
	case errors.Is(err, phone.ErrNoCountry):
		r.Problem = problemNoCountry
	case err != nil:
		r.Problem = problemNotPhone
	default:
		r.Contact.Phone = digits
	}
	return r
}
