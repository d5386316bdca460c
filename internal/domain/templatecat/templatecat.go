// Package templatecat says which category Meta has given a template. The view
// template_categories has the same rule in SQL, and a test holds the two together.
package templatecat

import (
	"time"

	"capwatch/pipeline"
)

// Key names one translation. A blank account or language stands for any.
type Key struct{ Account, Template, Language string }

// Record is a row of the view: the category that a template has had since a time.
type Record struct {
	Since     uint32
	Category  string
	Confirmed bool // otherwise it is only assumed from what Meta said later
	Disputed  bool // translations or accounts differ, so there is no category
}

// Index finds a template's category at any time.
type Index struct {
	records  map[Key][]Record // newest first
	narrower map[Key][]Key    // what a key with a blank stands for
}

// NewIndex takes each key's records, newest first.
func NewIndex(records map[Key][]Record) Index {
	narrower := map[Key][]Key{}
	for key := range records {
		for _, wider := range []Key{{key.Account, key.Template, ""}, {"", key.Template, key.Language}, {"", key.Template, ""}} {
			narrower[wider] = append(narrower[wider], key)
		}
	}
	return Index{records, narrower}
}

// At returns the record in force at a time. For a key with a blank the view gives
// the newest record of any translation, so At checks that they all agree.
func (x Index) At(key Key, at uint32) Record {
	record := x.latest(key, at)
	for _, narrower := range x.narrower[key] {
		other := x.latest(narrower, at)
		if other.Category != "" && other.Category != record.Category {
			return Record{Disputed: true}
		}
	}
	return record
}

// Agreed returns a template's category in those of some accounts that have it, or "" if they differ.
func (x Index) Agreed(accounts []string, template string, at uint32) (category string) {
	for _, account := range accounts {
		switch record := x.At(Key{Account: account, Template: template}, at); {
		case record.Disputed || record.Category != "" && category != "" && record.Category != category:
			return ""
		case record.Category != "":
			category = record.Category
		}
	}
	return category
}

func (x Index) latest(key Key, at uint32) Record {
	for _, record := range x.records[key] {
		if record.Since <= at {
			return record
		}
	}
	return Record{}
}

// Current is one translation's category, from its events in any order.
type Current struct {
	Category string
	since    time.Time
	isChange bool
}

// Add takes an event into account. The newest wins. Within a second a change of
// category outranks a list or a notice, and then the greatest name wins.
func (c *Current) Add(e pipeline.TemplateEvent) {
	next := Current{e.Value, e.Time, e.Change == pipeline.TemplateCategory}
	switch e.Change {
	case pipeline.TemplateCategory, pipeline.TemplateListed:
	case pipeline.TemplateCategoryNotice:
		next.Category = e.Previous // Value is what the template will become
	default:
		return
	}
	wins := next.Category > c.Category
	if !next.since.Equal(c.since) {
		wins = next.since.After(c.since)
	} else if next.isChange != c.isChange {
		wins = next.isChange
	}
	if wins && next.Category != "" {
		*c = next
	}
}
