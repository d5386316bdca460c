package detect

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"capwatch/pipeline"
)

// The levels of Config.Sensitivity.
const (
	SensitivityLow    = "low"
	SensitivityNormal = "normal"
	SensitivityHigh   = "high"
)

// Sensitivities lists the levels, from fewest pages to most.
func Sensitivities() []string {
	return []string{SensitivityLow, SensitivityNormal, SensitivityHigh}
}

// Config is the detector's settings.
type Config struct {
	Sensitivity string `env:"SENSITIVITY" envDefault:"normal" doc:"How readily a rise in the capped rate pages: low, normal or high."`
	GrafanaURL  string `env:"GRAFANA_URL" doc:"Grafana's address as on-call reaches it. Without it, alerts have no dashboard link."`
	RunbookURL  string `env:"RUNBOOK_URL" doc:"The web address of your copy of docs/runbook.md. The rule's name is added as an anchor. Without it, alerts have no runbook link."`
	ConsoleURL  string `env:"CONSOLE_URL" doc:"The console's address as on-call reaches it. Each alert links to its own page there. serve and demo default to their own address."`
	Rules       Rules  `env:"-"`
	// Notices are those known at the start. Detector.SetNotices gives later ones.
	Notices Notices `env:"-"`
	// USResumed means that Meta delivers marketing to US numbers, which are then judged like any others.
	USResumed bool `env:"-"`
	// AccountsApart is for accounts of different owners. Refused sends that name no
	// account are then an incident of their own, and never part of an account's.
	// Nor is one account's rate ever evidence about another's.
	AccountsApart bool `env:"-"`
	// Zones gives the zone of the times in an account's texts. Without it they are in UTC.
	Zones interface {
		ZoneOf(account string) *time.Location
	} `env:"-"`
}

func (c Config) zoneOf(account string) *time.Location {
	if c.Zones == nil {
		return time.UTC
	}
	return c.Zones.ZoneOf(account)
}

// Validate reports the first wrong setting.
func (c Config) Validate() error {
	if c.Sensitivity != "" && !slices.Contains(Sensitivities(), c.Sensitivity) {
		return &pipeline.SettingError{Name: "CAPWATCH_SENSITIVITY", Problem: "there is no such level", Fix: "use low, normal or high"}
	}
	return cmp.Or(checkLink("CAPWATCH_GRAFANA_URL", c.GrafanaURL, "grafana"), checkLink("CAPWATCH_CONSOLE_URL", c.ConsoleURL, "capwatch"))
}

// checkLink refuses a password, since every alert carries the address.
func checkLink(setting, address, example string) error {
	u, err := url.Parse(address)
	isWeb := err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
	if address == "" || isWeb && u.User == nil && u.RawQuery == "" {
		return nil
	}
	return &pipeline.SettingError{Name: setting, Problem: "it is not a plain web address", Fix: "write it as https://" + example + ".example.com, with no password or query"}
}

// leniency multiplies every margin between a usual and a tolerated rate.
func (c Config) leniency() float64 {
	switch c.Sensitivity {
	case SensitivityLow:
		return 1.25
	case SensitivityHigh:
		return 0.8
	}
	return 1
}
