package files

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

var errMixedOrder = errors.New("has its day and month in the other order than earlier rows; if each row is right as it stands, set CAPWATCH_DATE_ORDER for the rest")

// timeColumn reads a table's times, and learns from them whether the day comes first.
type timeColumn struct {
	table     *Table
	column    Column
	order     dateOrder
	zone      *time.Location
	zoneNote  string // from a header such as "Sent at (UTC)"
	since1904 bool
}

func newTimeColumn(t *Table, column Column) *timeColumn {
	c := &timeColumn{table: t, column: column, order: t.content.options.order, zone: t.content.options.zone}
	if !t.has(column) {
		c.column = Date
	}
	if t.has(c.column) {
		if _, note := splitNote(t.Header[t.at[c.column]]); isZone(note, c.zone) {
			c.zoneNote = note
		}
	}
	if sheet, ok := t.rows.(*sheetRows); ok {
		c.since1904 = sheet.since1904
	}
	return c
}

func (c *timeColumn) text(row Row) string { return c.table.Text(row, c.column) }

func (c *timeColumn) read(row Row) (time.Time, error) {
	text := c.text(row)
	number, err := plainNumber(text)
	if err != nil && !c.isExactFloat(text, &number) {
		return time.Time{}, err
	}
	if at, ok := unixTime(strings.Replace(number, ",", ".", 1)); ok {
		return at, nil
	}
	written, ok := c.written(strings.TrimPrefix(text, "'"))
	if !ok || !written.hasClock {
		written, ok = c.joined(row, written, ok)
	}
	if !ok {
		return time.Time{}, errNotDate
	}
	if own := written.evidence(); c.order == orderUnknown {
		c.order = own
	} else if own != orderUnknown && own != c.order && c.table.content.options.order == orderUnknown {
		return time.Time{}, errMixedOrder
	}
	if written.zone == "" {
		written.zone = c.zoneNote
	}
	return written.resolve(c.order, c.zone)
}

// isExactFloat accepts what a workbook stores in exponent form, where nothing has been rounded.
func (c *timeColumn) isExactFloat(text string, number *string) bool {
	value, err := strconv.ParseFloat(text, 64)
	*number = strconv.FormatFloat(value, 'f', -1, 64)
	return err == nil && c.table.content.workbook != nil
}

func (c *timeColumn) written(text string) (writtenDate, bool) {
	if d, ok := serialDate(text, c.since1904); ok {
		return d, true
	}
	return parseDate(text)
}

// joined puts together a day and a time of day that have a column each.
func (c *timeColumn) joined(row Row, alone writtenDate, isDate bool) (writtenDate, bool) {
	day, ok := alone, isDate
	clock := c.table.Text(row, TimeOfDay)
	if !isDate {
		day, ok = c.written(c.table.Text(row, Date))
		clock = c.text(row)
	}
	if !ok || clock == "" {
		return alone, isDate
	}
	if fraction, err := strconv.ParseFloat(clock, 64); err == nil && fraction >= 0 && fraction < 1 {
		clock = time.Unix(min(86399, int64(math.Round(fraction*86400))), 0).UTC().Format(time.TimeOnly)
	}
	if s := (&dateScanner{strings.Join(strings.Fields(clock), " ")}); s.clock(&day) && s.rest == "" {
		return day, true
	}
	return alone, isDate
}
