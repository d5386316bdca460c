package files

import (
	"errors"
	"fmt"
	"iter"
)

// export is a kind of table whose rows become JSON records.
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
		w := &recordWriter{table: t, times: newTimeColumn(t, e.time), timeKey: e.time}
		for row, err := range settledRows(t, w.times) {
			document := Document{Line: row.Number}
			if err == nil {
				document.Body, err = w.record(row)
			}
			if !yield(document, err) || (err != nil && !isDamage(err)) {
				return
			}
		}
		if w.strangers > 0 {
			yield(Document{}, &Damage{Path: t.content.path, Line: w.firstStranger,
				Cause: fmt.Sprintf("the recipient is not a phone number (rows like this: %d); the rest of each row was read", w.strangers)})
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
			if short := len(row.Cells) < len(t.Header); err == nil && short && row.Unended && full && !ragged {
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
