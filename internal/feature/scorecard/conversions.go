package scorecard

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"capwatch/internal/adapter/files"
	"capwatch/pipeline"
	"capwatch/pipeline/phone"
)

const unnamedChannel = "(no channel)"

// Conversions is the user's file of what the fallback channel won.
type Conversions struct {
	ConversionsFile
	rows []files.Conversion
}

// ReadConversions reads the whole file, so that a fault in it shows before the slow work. An empty path gives nil.
func ReadConversions(path string, stdin io.Reader, config files.Config, log *slog.Logger) (*Conversions, error) {
	if path == "" {
		return nil, nil
	}
	c := new(Conversions)
	var firstFault error
	for row, err := range files.Conversions(path, stdin, config) {
		if damage, ok := errors.AsType[*files.RecoverableError](err); ok && damage.Refused {
			c.LeftOut++
			firstFault = cmp.Or(firstFault, err)
			continue
		} else if err != nil {
			return nil, err
		}
		if len(c.rows) == 0 || row.Time.Before(c.First) {
			c.First = row.Time
		}
		row.Channel = cmp.Or(strings.Clone(row.Channel), unnamedChannel)
		c.HasPeople = c.HasPeople || row.Phone != "" || row.UserID != ""
		c.HasTotals = c.HasTotals || row.Count != 1
		c.rows = append(c.rows, row)
	}
	if firstFault != nil && len(c.rows) == 0 {
		return nil, fmt.Errorf("no conversion can be read; the first is %w", firstFault)
	}
	if firstFault != nil {
		log.Warn("some conversions are left out", "rows", c.LeftOut, "first", firstFault)
	}
	return c, nil
}

func (b *builder) addConversions(c *Conversions) error {
	if c == nil {
		return nil
	}
	b.card.Conversions = new(c.ConversionsFile)
	for _, row := range c.rows {
		f := b.card.period(row.Time)
		if f == nil {
			continue
		}
		f.ByChannel[row.Channel] += int64(row.Count)
		person := phone.Person(row.Phone, row.UserID)
		if person != 0 {
			at := row.Time
			if row.WholeDay { // so that a cap earlier that day counts
				at = at.AddDate(0, 0, 1)
				if at.After(f.To) {
					at = f.To
				}
				at = at.Add(-1)
			}
			if err := b.people.add("", event{person: person, second: uint32(at.Unix()), detail: row.Count, flags: isConversion}); err != nil {
				return err
			}
		}
	}
	return nil
}

// byUserID lists the people whom the file names without a phone.
func (c *Conversions) byUserID() (contacts []pipeline.Contact) {
	if c == nil {
		return nil
	}
	for _, row := range c.rows {
		if row.Phone == "" && row.UserID != "" {
			contacts = append(contacts, pipeline.Contact{UserID: row.UserID})
		}
	}
	return contacts
}
