package files

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zone files

	"capwatch/pipeline"
	"capwatch/pipeline/phone"
)

// Config settles what a file leaves open, and bounds what it may cost.
type Config struct {
	DefaultCountry   string            `env:"DEFAULT_COUNTRY" doc:"The country of phone numbers that a table gives without a country code, as two letters such as IN or BR."`
	TimeZone         string            `env:"TIME_ZONE" envDefault:"UTC" doc:"The zone of times that a file gives without one: a name such as Asia/Kolkata, or an offset such as +05:30."`
	DateOrder        string            `env:"DATE_ORDER" doc:"dmy or mdy: how to read 03/04/2026 when no other row of the table settles it."`
	Columns          map[string]string `env:"COLUMNS" envKeyValSeparator:"=" doc:"Headers that capwatch does not know, or must choose between, such as recipient=Cell,campaign=Promo."`
	Sheet            string            `env:"SHEET" doc:"The sheet to read when several in a workbook have the needed columns."`
	MaxBodyBytes     int               `env:"MAX_BODY_BYTES" envDefault:"4194304" doc:"The largest webhook body, and the longest line of a file."`
	MaxExpansion     int               `env:"MAX_EXPANSION" envDefault:"500" doc:"How many times its own size a gzip or xlsx file may grow when unpacked. Small files are exempt."`
	MaxWorkbookBytes int64             `env:"MAX_WORKBOOK_BYTES" envDefault:"536870912" doc:"The largest xlsx workbook, once unpacked."`
}

// Validate names the first setting that cannot be used.
func (c Config) Validate() error {
	_, err := c.resolve()
	return err
}

// options is a Config that has been checked and parsed.
type options struct {
	Config
	zone  *time.Location
	order dateOrder
}

func (c Config) resolve() (options, error) {
	wrong := func(name, problem, fix string) (options, error) {
		return options{}, &pipeline.SettingError{Name: "CAPWATCH_" + name, Problem: problem, Fix: fix}
	}
	o := options{Config: c}
	if o.DefaultCountry = strings.ToUpper(c.DefaultCountry); o.DefaultCountry != "" && !phone.IsCountry(o.DefaultCountry) {
		return wrong("DEFAULT_COUNTRY", fmt.Sprintf("%q is not a country", c.DefaultCountry), "give two letters, such as IN, BR or GB")
	}
	if o.zone = fixedZone(c.TimeZone); o.zone == nil {
		var err error
		if o.zone, err = time.LoadLocation(c.TimeZone); err != nil {
			return wrong("TIME_ZONE", fmt.Sprintf("%q is not a time zone", c.TimeZone), "give a name such as Asia/Kolkata, or an offset such as +05:30")
		}
	}
	var known bool
	if o.order, known = map[string]dateOrder{"": orderUnknown, "dmy": dayFirst, "mdy": monthFirst}[strings.ToLower(c.DateOrder)]; !known {
		return wrong("DATE_ORDER", fmt.Sprintf("%q is not an order", c.DateOrder), "give dmy or mdy")
	}
	for name := range c.Columns {
		if _, ok := columnNamed(name); !ok {
			return wrong("COLUMNS", fmt.Sprintf("%q is not a column that capwatch reads", name), "use one of "+columnNames())
		}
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
