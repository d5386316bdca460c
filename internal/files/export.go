package files

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
)

// export is a kind of table whose rows become JSON records. A column's name is its key.
type export struct {
	Layout
	time Column
}

func sendLog() export {
	return export{time: SentAt, Layout: Layout{
		Kind:  "a send log",
		Needs: [][]Column{{MessageID}, {SentAt, Date}},
		Optional: []Column{TimeOfDay, Recipient, UserID, ErrorCode, Account, PhoneNumberID,
			Template, Language, Category, Campaign, Segment, Journey},
	}}
}

func statusExport() export {
	return export{time: Timestamp, Layout: Layout{
		Kind:  "a status export",
		Needs: [][]Column{{MessageID}, {Status}},
		Optional: []Column{Timestamp, Date, TimeOfDay, Recipient, UserID, ErrorCode, Account, PhoneNumberID, BilledCategory, CallbackData,
			Template, Language, Category, Campaign, Segment, Journey},
	}}
}

func (e export) documents(t *Table) iter.Seq2[Document, error] {
	return func(yield func(Document, error) bool) {
		times := newTimeColumn(t, e.time)
		var encoder jx.Encoder
		for row, err := range settledRows(t, times) {
			document := Document{Line: row.Number}
			if err == nil {
				encoder.Reset()
				if err = e.encode(&encoder, t, times, row); err == nil {
					document.Body = bytes.Clone(encoder.Bytes())
				}
			}
			if !yield(document, err) || (err != nil && !isDamage(err)) {
				return
			}
		}
	}
}

// settledRows holds rows back from the first ambiguous date until a row settles the order, or none is left.
func settledRows(t *Table, times *timeColumn) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var held spool
		defer held.close()
		release := func() bool {
			for row, err := range held.drain() {
				if !yield(row, err) {
					return false
				}
			}
			return true
		}
		full, ragged := false, false // whether earlier rows had every cell
		for row, err := range t.Rows() {
			if short := len(row.Cells) < len(t.Header); err == nil && short && row.unended && full && !ragged {
				err = t.Refuse(row, "it is cut off")
			} else if err == nil {
				full, ragged = full || !short, ragged || short
			}
			if err == nil && times.order == orderUnknown {
				if _, doubt := times.read(row); held.count > 0 || errors.Is(doubt, errEitherOrder) {
					if err = held.add(row); err == nil {
						if times.order != orderUnknown && !release() {
							return
						}
						continue
					}
				}
			}
			if !yield(row, err) {
				return
			}
		}
		if held.count > 0 {
			release()
		}
	}
}

// encode passes on a value that it cannot read, so that ingest rejects the record and keeps it.
func (e export) encode(to *jx.Encoder, t *Table, times *timeColumn, row Row) error {
	text := func(column Column, value string) {
		if value != "" {
			to.FieldStart(column.String())
			to.Str(value)
		}
	}
	to.ObjStart()
	for _, column := range []Column{MessageID, Account, PhoneNumberID} {
		id, err := plainNumber(t.Text(row, column))
		if err != nil {
			return t.Errorf(row, "the %s %w", column, err)
		}
		text(column, id)
	}
	text(Status, strings.ToLower(t.Text(row, Status)))

	switch at, err := times.read(row); {
	case err == nil:
		to.FieldStart(e.time.String())
		to.Int64(at.Unix())
	case errors.Is(err, errNotDate):
		text(e.time, times.text(row))
	case errors.Is(err, errRepeatedHour):
		return t.Refuse(row, "its time "+err.Error())
	default:
		return t.Errorf(row, "the time %q %w", times.text(row), err)
	}

	digits, userID, err := t.Contact(row)
	if err != nil {
		return err
	}
	if e.time == SentAt { // a send record has one field for either
		digits, userID = cmp.Or(digits, userID), ""
	}
	text(Recipient, digits)
	text(UserID, userID)

	code, err := errorCode(t.Text(row, ErrorCode))
	if err != nil {
		return t.Errorf(row, "the error code %w", err)
	}
	if n, err := strconv.ParseUint(code, 10, 32); err != nil {
		text(ErrorCode, code)
	} else if n != 0 {
		to.FieldStart(ErrorCode.String())
		to.UInt64(n)
	}
	for _, column := range []Column{BilledCategory, CallbackData, Template, Language, Category, Campaign, Segment, Journey} {
		text(column, t.Text(row, column))
	}
	to.ObjEnd()
	return nil
}

var codeInText = regexp.MustCompile(`^\(?#?(\d+)\b|\b(13\d{4}|63\d{3})\b`)

// errorCode finds the number in cells such as "(#131049) Not delivered". Words alone are no code.
func errorCode(cell string) (string, error) {
	code, err := plainNumber(cell)
	if err != nil || allDigits(code) {
		return code, err
	}
	if found := codeInText.FindStringSubmatch(code); found != nil {
		return found[1] + found[2], nil
	}
	return "", nil
}
