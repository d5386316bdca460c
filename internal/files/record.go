package files

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"strconv"

	"github.com/go-faster/jx"
)

// recordWriter turns rows into JSON. A column's name is its key.
type recordWriter struct {
	table   *Table
	times   *timeColumn
	timeKey Column
	encoder jx.Encoder
	// Rows whose recipient could not be read. Their messages still count.
	strangers, firstStranger int
}

// record passes on a time that it cannot read, so that ingest rejects the record and keeps it.
func (w *recordWriter) record(row Row) ([]byte, error) {
	t, times, to := w.table, w.times, &w.encoder
	to.Reset()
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
			return nil, t.Errorf(row, "the %s %w", column, err)
		}
		text(column, id)
	}
	text(Status, t.Keyword(row, Status))

	switch at, err := times.read(row); {
	case err == nil:
		to.FieldStart(w.timeKey.String())
		to.Int64(at.Unix())
	case errors.Is(err, errNotDate):
		text(w.timeKey, times.text(row))
	case errors.Is(err, errRepeatedHour):
		return nil, t.Refuse(row, "its time "+err.Error())
	default:
		return nil, t.Errorf(row, "the time %q %w", times.text(row), err)
	}

	digits, userID, err := t.Contact(row)
	if err != nil {
		return nil, err
	}
	if digits == "" && userID == "" && t.Text(row, Recipient) != "" {
		w.strangers, w.firstStranger = w.strangers+1, cmp.Or(w.firstStranger, row.Number)
	}
	text(Recipient, digits)
	text(UserID, userID)

	code, err := errorCode(t.Text(row, ErrorCode))
	if err != nil {
		return nil, t.Errorf(row, "the error code %w", err)
	}
	if n, err := strconv.ParseUint(code, 10, 32); err != nil {
		text(ErrorCode, code)
	} else if n != 0 {
		to.FieldStart(ErrorCode.String())
		to.UInt64(n)
	}
	text(BilledCategory, t.Keyword(row, BilledCategory))
	text(Category, t.Keyword(row, Category))
	for _, column := range []Column{CallbackData, Template, Language, Campaign, Segment, Journey} {
		text(column, t.Text(row, column))
	}
	to.ObjEnd()
	return bytes.Clone(to.Bytes()), nil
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
