package files

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"capwatch/internal/format/column"
	"capwatch/internal/format/date"
	"capwatch/pipeline"
	"capwatch/pipeline/phone"
)

// Config settles what a file leaves open, and bounds what it may cost.
type Config struct {
	DefaultCountry   string            `env:"DEFAULT_COUNTRY" doc:"The country of phone numbers that a table gives without a country code, as two letters such as IN or BR."`
	TimeZone         string            `env:"TIME_ZONE" envDefault:"UTC" doc:"The zone of times that a file or a flag gives without one, and of those in text reports: a name such as Asia/Kolkata, or an offset such as +05:30."`
	DateOrder        string            `env:"DATE_ORDER" doc:"dmy or mdy: how to read 03/04/2026 when no other row of the table settles it."`
	Encoding         string            `env:"ENCODING" doc:"The code page of text files, such as windows-1251 or shift_jis. A byte order mark overrules it. Unset, text is UTF-8, and any other byte is Windows-1252."`
	Columns          map[string]string `env:"COLUMNS" envKeyValSeparator:"=" doc:"Headers that capwatch does not know, or must choose between, such as recipient=Cell,campaign=Promo."`
	Sheet            string            `env:"SHEET" doc:"The sheet to read when several in a workbook have the needed columns."`
	MaxBodyBytes     int               `env:"MAX_BODY_BYTES" envDefault:"4194304" doc:"The largest webhook body, and the longest line of a file."`
	MaxExpansion     int               `env:"MAX_EXPANSION" envDefault:"500" doc:"How many times its own size a gzip or xlsx file may grow when unpacked, or as a workbook's cells in memory. Small files are exempt."`
	MaxWorkbookBytes int64             `env:"MAX_WORKBOOK_BYTES" envDefault:"536870912" doc:"The largest xlsx workbook, once unpacked, and the most memory that its cells may take."`
}

// Validate names the first setting that cannot be used.
func (c Config) Validate() error {
	_, err := c.resolve()
	return err
}

// options is a Config that has been checked and parsed.
type options struct {
	Config
	zone     *time.Location
	order    date.Order
	encoding encoding.Encoding        // nil if none is named
	columns  map[string]column.Column // by folded header
}

func (c Config) resolve() (options, error) {
	wrong := func(name, problem, fix string) (options, error) {
		return options{}, &pipeline.SettingError{Name: "CAPWATCH_" + name, Problem: problem, Fix: fix}
	}
	o := options{Config: c, columns: map[string]column.Column{}}
	o.DefaultCountry = strings.ToUpper(c.DefaultCountry)
	if o.DefaultCountry != "" && !phone.IsCountry(o.DefaultCountry) {
		return wrong("DEFAULT_COUNTRY", fmt.Sprintf("%q is not a country", c.DefaultCountry), "give two letters, such as IN, BR or GB")
	}
	var err error
	if o.zone, err = date.Zone(c.TimeZone); err != nil {
		return wrong("TIME_ZONE", err.Error(), "give a name such as Asia/Kolkata, or an offset such as +05:30")
	}
	var known bool
	if o.order, known = map[string]date.Order{"": date.Unknown, "dmy": date.DayFirst, "mdy": date.MonthFirst}[strings.ToLower(c.DateOrder)]; !known {
		return wrong("DATE_ORDER", fmt.Sprintf("%q is not an order", c.DateOrder), "give dmy or mdy")
	}
	if o.encoding, err = htmlindex.Get(c.Encoding); err != nil && c.Encoding != "" {
		return wrong("ENCODING", fmt.Sprintf("%q is not an encoding", c.Encoding), "give a name such as utf-8, windows-1251 or shift_jis")
	}
	for name, header := range c.Columns {
		var named column.Column
		if err := named.UnmarshalText([]byte(name)); err != nil {
			return wrong("COLUMNS", err.Error(), "use one of those before each =")
		}
		o.columns[column.Fold(header)] = named
	}
	switch {
	case c.MaxBodyBytes < 1:
		return wrong("MAX_BODY_BYTES", "it is less than 1", "give a number of bytes, such as 4194304")
	case c.MaxExpansion < 1:
		return wrong("MAX_EXPANSION", "it is less than 1", "give a factor, such as 500")
	case c.MaxWorkbookBytes < 1:
		return wrong("MAX_WORKBOOK_BYTES", "it is less than 1", "give a number of bytes, such as 536870912")
	}
	return o, nil
}
