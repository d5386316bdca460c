// Package alerting runs the detector on the stored windows: live, or once over
// all of them for a replay.
package alerting

import (
	"time"

	"capwatch/internal/adapter/files"
	"capwatch/internal/domain/business"
	"capwatch/pipeline/detect"
)

// Config is the detector's settings.
type Config struct {
	Detect    detect.Config
	Files     files.Config // for its zone
	USPause   bool         `env:"US_PAUSE" envDefault:"true" doc:"Whether Meta's pause on marketing to US numbers holds."`
	RulesFile string       `env:"RULES_FILE" doc:"An optional file of fixed ceilings and mutes, read at start. See docs/detector.md."`
}

// Detector returns the settings with the rules file read in.
func (c Config) Detector() (config detect.Config, err error) {
	home, err := c.Files.Zone()
	if err != nil {
		return config, err
	}
	config = c.Detect
	config.Zones, config.USResumed = &zones{home: home}, !c.USPause
	if c.RulesFile != "" {
		config.Rules, err = loadRules(c.RulesFile)
	}
	return config, err
}

// zones gives each account its client's zone, or else the installation's.
type zones struct {
	home     *time.Location
	accounts func() *business.Directory // may be nil
}

func (z *zones) ZoneOf(account string) *time.Location {
	scope := business.Scope{Account: account, Home: z.home}
	if z.accounts != nil {
		scope.Directory = z.accounts()
		scope.Business = scope.Directory.Of(account)
	}
	return scope.Zone()
}

// forAccounts fits the settings to the accounts file, which accounts gives as it is now, or always as nil.
func forAccounts(config detect.Config, accounts func() *business.Directory) detect.Config {
	byClient := &zones{accounts: accounts}
	if config.Zones != nil {
		byClient.home = config.Zones.ZoneOf("")
	}
	config.AccountsApart, config.Zones = accounts() != nil, byClient
	return config
}
