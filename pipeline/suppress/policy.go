// Package suppress decides who may be sent marketing. It has no I/O and no clock.
package suppress

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"capwatch/pipeline"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

// Policy is the team's part of the rules.
type Policy struct {
	Ladder  []time.Duration `env:"CAP_WAITS" envDefault:"24h,48h,7d" doc:"How long to wait after caps on one day, on two in a row, and so on. The last step repeats. None may be under 24h."`
	USPause bool            `env:"US_PAUSE" envDefault:"true" doc:"Whether Meta's pause on marketing to US numbers holds."`
	PerDay  int             `env:"MARKETING_PER_DAY" envDefault:"0" doc:"Your own limit of marketing messages to one person in any 24 hours. 0 means none."`
	PerWeek int             `env:"MARKETING_PER_WEEK" envDefault:"0" doc:"The same in any 7 days."`

	EraseKeys []string `env:"ERASE_KEY" secret:"true" doc:"The secret, of 32 characters or more, under which an erased person's opt-out is hashed. Whatever erases or judges people needs it. Give several, separated by commas, with the newest first. Unset, erase makes one and keeps it in the database."`
}

const minEraseKeyLength = 32

// Validate refuses a policy that would retry sooner than Meta allows.
func (p Policy) Validate() error {
	wrong := func(name, problem, fix string) error {
		return &pipeline.SettingError{Name: "CAPWATCH_" + name, Problem: problem, Fix: fix}
	}
	const ladderFix = "give steps of 24h or more, such as 24h,48h,7d"
	for i, step := range p.Ladder {
		if step < day {
			return wrong("CAP_WAITS", fmt.Sprintf("step %d is under 24 hours, and a retry that early can prolong Meta's block", i+1), ladderFix)
		}
	}
	switch {
	case len(p.Ladder) == 0:
		return wrong("CAP_WAITS", "it has no step", ladderFix)
	case slices.ContainsFunc(p.EraseKeys, func(key string) bool { return len(key) < minEraseKeyLength || strings.TrimSpace(key) != key }):
		return wrong("ERASE_KEY", "a key is shorter than 32 characters, or has white space around it", "make one with `openssl rand -hex 32`")
	case p.PerDay < 0:
		return wrong("MARKETING_PER_DAY", "it is negative", "give a number of messages, or 0 for no limit")
	case p.PerWeek < 0:
		return wrong("MARKETING_PER_WEEK", "it is negative", "give a number of messages, or 0 for no limit")
	}
	return nil
}
