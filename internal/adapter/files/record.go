package files

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"capwatch/internal/format/ascii"
	"capwatch/internal/format/column"
	"capwatch/internal/format/date"
)

// recordWriter turns rows into JSON, with a column's name as its key. It settles what
// only a file leaves open: dates, phones and spreadsheets' numbers. Words are left to ingest.
type recordWriter struct {
	table   *Table
	times   *timeColumn
	timeKey column.Column
	encoder jx.Encoder
	// Rows whose recipient could not be read. Their messages still count.
	badRecipients, firstBadRecipient int
	unheardReplies                   bool // some rows are inbound, and no column has their text
}

// record is a row's values, by column.
type record [column.Count]string

func (w *recordWriter) send(row Row) (Document, error) {
	r, err := w.read(row)
	return Document{Body: w.encode(&r)}, err
}

// read passes on a time that it cannot read, so that ingest rejects the record and keeps it.
func (w *recordWriter) read(row Row) (r record, err error) {
	t := w.table
	for _, c := range [...]column.Column{column.MessageID, column.Account, column.PhoneNumberID, column.ErrorCode} {
		if r[c], err = plainNumber(t.Text(row, c)); err != nil {
			return r, t.Errorf(row, "the %s %w", c, err)
		}
	}
	switch at, err := w.times.read(row); {
	case err == nil:
		r[w.timeKey] = strconv.FormatInt(at.Unix(), 10)
	case errors.Is(err, date.ErrNotDate):
		r[w.timeKey] = w.times.text(row)
	case errors.Is(err, date.ErrRepeatedHour):
		return r, t.Refuse(row, "its time "+err.Error())
	default:
		return r, t.Errorf(row, "the time %q %w", w.times.text(row), err)
	}

	if r[column.Recipient], r[column.UserID], err = t.Contact(row); err != nil {
		return r, err
	}
	if r[column.Recipient]+r[column.UserID] == "" && t.Text(row, column.Recipient) != "" {
		w.badRecipients, w.firstBadRecipient = w.badRecipients+1, cmp.Or(w.firstBadRecipient, row.Number)
	}

	var reasons []string
	for _, at := range t.reasonsAt {
		if reason, _ := plainNumber(row.Cell(at)); reason != "" && at != t.at[column.ErrorCode] {
			reasons = append(reasons, reason)
		}
	}
	r[column.Reason] = strings.Join(reasons, reasonSeparator)
	for _, c := range [...]column.Column{column.Status, column.BilledCategory, column.Category} {
		r[c] = t.Keyword(row, c)
	}
	for _, c := range [...]column.Column{column.CallbackData, column.Template, column.Language, column.Campaign, column.Segment, column.Journey} {
		r[c] = t.Text(row, c)
	}
	return r, nil
}

const reasonSeparator = "\x00"

func (w *recordWriter) encode(r *record) []byte {
	e := &w.encoder
	e.Reset()
	e.ObjStart()
	for i, value := range r {
		c := column.Column(i)
		switch {
		case value == "", c == column.ErrorCode && value == "0":
		case (c == w.timeKey || c == column.ErrorCode) && ascii.OnlyDigits(value) && value[0] != '0':
			e.FieldStart(c.String())
			e.RawStr(value)
		case c == column.ErrorCode:
			e.FieldStart("error") // under its own key, text that holds no code would get the row rejected
			e.Str(value)
		case c == column.Reason:
			e.FieldStart(c.String())
			e.ArrStart()
			for reason := range strings.SplitSeq(value, reasonSeparator) {
				e.Str(reason)
			}
			e.ArrEnd()
		default:
			e.FieldStart(c.String())
			e.Str(value)
		}
	}
	e.ObjEnd()
	return bytes.Clone(e.Bytes())
}
