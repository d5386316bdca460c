package aggregate

import (
	"slices"
	"time"

	"capwatch/pipeline"
)

const (
	day = 24 * time.Hour
	// longestPeriod keeps expiry times within the store's 32 bits. One that
	// wrapped around would fall in the past, and delete everything.
	longestPeriod = 10_000 * day
)

// Policy is what counts as capped, and how long things are kept. It is stored
// in the database, where the views and ingest read it.
type Policy struct {
	WatchedCodes []uint32      `env:"WATCHED_CODES" envDefault:"131049,131066" doc:"The error codes that count as capped. A change applies to stored windows too."`
	Lateness     time.Duration `env:"LATENESS" envDefault:"30d" doc:"How late a fact may be and still join its message."`
	KeepFacts    time.Duration `env:"RETENTION_FACTS" envDefault:"90d" doc:"How long statuses, send records, replies and clicks are kept. For each retention, 0d means for ever."`
	KeepWindows  time.Duration `env:"RETENTION_WINDOWS" envDefault:"35d" doc:"How long 10 s windows are kept."`
	KeepHourly   time.Duration `env:"RETENTION_HOURLY" envDefault:"730d" doc:"How long hourly windows, alerts and account notices are kept."`
	KeepRejects  time.Duration `env:"RETENTION_REJECTS" envDefault:"14d" doc:"How long rejects, which hold raw bodies, are kept. Receipts and heartbeats are kept as long, and at least 14 days."`
}

// Validate refuses a policy under which counts could not stay exact.
func (p Policy) Validate() error {
	wrong := func(name, problem, fix string) error {
		return &pipeline.SettingError{Name: "CAPWATCH_" + name, Problem: problem, Fix: fix}
	}
	if slices.Contains(p.WatchedCodes, 0) {
		return wrong("WATCHED_CODES", "0 stands for a failure with no code", "list Meta's codes, such as 131049,131066")
	}
	for _, period := range []struct {
		name   string
		length time.Duration
	}{
		{"LATENESS", p.Lateness}, {"RETENTION_FACTS", p.KeepFacts}, {"RETENTION_WINDOWS", p.KeepWindows},
		{"RETENTION_HOURLY", p.KeepHourly}, {"RETENTION_REJECTS", p.KeepRejects},
	} {
		if period.length%day != 0 {
			return wrong(period.name, "it is not a whole number of days", "give days, such as 30d")
		}
		if period.length > longestPeriod {
			return wrong(period.name, "it is over 10000d", "give fewer days; a retention of 0d means for ever")
		}
	}
	switch {
	case p.Lateness == 0:
		return wrong("LATENESS", "it is zero", "give at least 1d")
	case p.KeepFacts != 0 && p.KeepFacts < p.Lateness+3*day:
		return wrong("RETENTION_FACTS", "facts would expire while late ones may still join them", "make it at least 3 days longer than CAPWATCH_LATENESS, or shorten that")
	case p.KeepHourly != 0 && (p.KeepFacts == 0 || p.KeepHourly < p.KeepFacts+p.Lateness):
		return wrong("RETENTION_HOURLY", "hourly windows would not outlast the facts that they stand for", "make it at least CAPWATCH_RETENTION_FACTS plus CAPWATCH_LATENESS, or 0d")
	}
	return nil
}

// Forever returns p with nothing expiring.
func (p Policy) Forever() Policy {
	return Policy{WatchedCodes: p.WatchedCodes, Lateness: p.Lateness}
}
