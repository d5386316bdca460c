// Package brake answers a sender who asks whether to go on.
package brake

import (
	"time"

	"capwatch/internal/domain/business"
	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

const (
	// Every is how often aggregate stores the brakes even if they have not changed.
	Every = 3 * time.Second
	// Life is the age from which they say nothing.
	Life = 10 * time.Second
)

// Advice is the answer to a sender.
type Advice struct {
	Advice  string  `json:"advice"`
	Reason  string  `json:"reason"`
	AlertID *string `json:"alert_id"`
}

// Advise gives the strongest of the brakes that match. One with an alert wins over its equal without.
func Advise(brakes []detect.Brake, scope business.Scope, campaign, template string) Advice {
	names := map[string]string{pipeline.ScopeCampaign: campaign, pipeline.ScopeTemplate: template}
	advice, strongest := Advice{Advice: "go", Reason: "Nothing is known against it."}, 0
	for _, brake := range brakes {
		// Some providers' statuses name no account, though their senders know it.
		ours := scope.Has(brake.Account) || brake.Account == pipeline.Unknown && scope.Directory == nil
		if !ours || brake.Scope != pipeline.ScopeAccount && names[brake.Scope] != brake.Name {
			continue
		}
		strength, found := 1, Advice{Advice: brake.Advice, Reason: brake.Reason}
		if brake.Advice == detect.AdviceStop {
			strength += 2
		}
		if brake.AlertID != "" {
			strength, found.AlertID = strength+1, &brake.AlertID
		}
		if strength >= strongest { // of equals the later, which is a campaign's own part of an incident
			advice, strongest = found, strength
		}
	}
	return advice
}
