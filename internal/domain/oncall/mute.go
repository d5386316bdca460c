// Package oncall holds what people do about alerts: an incident's timeline, and mutes.
package oncall

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"capwatch/pipeline"
)

const (
	// LongestMute keeps a forgotten mute from hiding traffic for good. The rules file has no such limit.
	LongestMute = 30 * 24 * time.Hour
	longestText = 512
)

// Refusal is a request that is wrong. It quotes nothing of the request.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// MutableRules lists the rules that a mute can name.
func MutableRules() []string {
	return []string{
		pipeline.RuleCappedRateSpike, pipeline.RuleCappedNonMarketing, pipeline.RuleDeliveryOutage, pipeline.RuleRepeatedSends, pipeline.RuleMetaNotice,
		pipeline.RuleInputStopped, pipeline.RuleCappedRateHigh, pipeline.RuleEarlyRetries, pipeline.RuleLabelsMissing,
	}
}

// Target is what a mute hides. An empty field matches anything.
type Target struct {
	Account  string `json:"account"`
	Template string `json:"template"`
	Campaign string `json:"campaign"`
	Rule     string `json:"rule"`
}

// Mute is one that was added while capwatch ran.
type Mute struct {
	ID string `json:"id"`
	Target
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	Note  string    `json:"note"`
}

// NewMute checks a mute that starts now.
func NewMute(target Target, now, until time.Time, note string) (Mute, error) {
	m := Mute{ID: strings.ToLower(rand.Text()[:12]), Target: target, Since: now.UTC().Truncate(time.Second), Until: until.UTC().Truncate(time.Second), Note: note}
	switch {
	case target == Target{}:
		return m, Refusal("this mute would silence everything; name an account, template, campaign or rule")
	case target.Rule != "" && !slices.Contains(MutableRules(), target.Rule):
		return m, Refusal("that is no rule that can be muted; use one of " + strings.Join(MutableRules(), ", "))
	case !m.Until.After(m.Since) || m.Until.Sub(m.Since) > LongestMute:
		return m, Refusal("a mute must end within 30 days from now; for a longer one, use the rules file")
	}
	return m, CheckText(target.Account, target.Template, target.Campaign, note)
}

// CheckText refuses a name or a note that is too long to keep.
func CheckText(texts ...string) error {
	if slices.ContainsFunc(texts, func(text string) bool { return len(text) > longestText }) {
		return Refusal(fmt.Sprintf("a name or a note may have %d bytes", longestText))
	}
	return nil
}

// TargetOf is the narrowest mute that silences an alert.
func TargetOf(alert pipeline.Alert) (Target, error) {
	if alert.Scope == pipeline.ScopePlatform || !slices.Contains(MutableRules(), alert.Rule) {
		return Target{}, Refusal("this alert cannot be muted")
	}
	target := Target{Account: alert.Account, Rule: alert.Rule}
	switch alert.Scope {
	case pipeline.ScopeCampaign:
		target.Campaign, target.Rule = alert.Name, "" // or another rule would page for the same send
	case pipeline.ScopeTemplate:
		target.Template = alert.Name
	default:
		if alert.Rule == pipeline.RuleCappedRateSpike && alert.CauseKind != pipeline.CauseAccount { // it is about unlabelled messages
			target.Campaign, target.Template = pipeline.Unknown, pipeline.Unknown
		}
	}
	return target, nil
}

func (t Target) String() string {
	var parts []string
	for _, part := range [][2]string{{"account", t.Account}, {"template", t.Template}, {"campaign", t.Campaign}, {"rule", t.Rule}} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	return strings.Join(parts, ", ")
}

// Covers reports whether the mute is about an alert's own subject.
func (t Target) Covers(alert pipeline.Alert) bool {
	matches := func(wanted, name string) bool { return wanted == "" || wanted == name }
	campaign := pipeline.Unknown
	if alert.Scope == pipeline.ScopeCampaign {
		campaign = alert.Name
	}
	return matches(t.Account, alert.Account) && matches(t.Rule, alert.Rule) && matches(t.Template, alert.Template) &&
		matches(t.Campaign, campaign) && slices.Contains(MutableRules(), alert.Rule)
}
