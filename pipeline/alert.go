package pipeline

import "time"

// The alert rules. docs/runbook.md has an entry for each.
const (
	RuleCappedRateSpike    = "CappedRateSpike"
	RuleCappedNonMarketing = "CappedNonMarketing"
	RuleDeliveryOutage     = "DeliveryOutage"
	RulePipelineBlind      = "PipelineBlind"
	RuleEarlyRetries       = "EarlyRetries"
	RuleLabelsMissing      = "LabelsMissing"
	RuleTooManyLabels      = "TooManyLabels"
	RuleRepeatedSends      = "RepeatedSends"
	RuleMetaNotice         = "MetaNotice"
	RuleCappedRateHigh     = "CappedRateHigh"
	RuleInputStopped       = "InputStopped"
)

// The kinds of an alert's cause.
const (
	CauseAudience  = "audience"
	CauseTemplate  = "template"
	CauseCategory  = "category"
	CauseRetries   = "retries"
	CauseRepeats   = "repeats"
	CauseAccount   = "account"
	CausePlatform  = "platform"
	CauseOther     = "other"
	CauseUndecided = "undecided"
)

// An alert's state.
const (
	StateFiring   = "firing"
	StateResolved = "resolved"
)

// Why an alert resolved.
const (
	ResolutionRecovered = "recovered" // traffic went on, at a normal rate
	ResolutionEnded     = "ended"     // it is no longer seen, but nothing is known to be better
)

// Critical pages; warning does not.
const (
	SeverityCritical = "critical"
	SeverityWarning  = "warning"
)

// What an alert is about.
const (
	ScopeCampaign = "campaign"
	ScopeTemplate = "template"
	ScopeNumber   = "number"
	ScopeAccount  = "account"
	ScopePlatform = "platform" // one incident on many accounts; the alert itself has no account
)

// Alert is one incident. This JSON is the report's entry, the record on the
// alerts topic and the webhook's body. It holds no personal data.
type Alert struct {
	ID           string     `json:"id"`
	Rule         string     `json:"rule"`
	State        string     `json:"state"`
	Severity     string     `json:"severity"`
	Account      string     `json:"account"`
	Business     string     `json:"business"` // empty with no accounts file
	Scope        string     `json:"scope"`
	Name         string     `json:"name"`
	Template     string     `json:"template"` // the template most affected
	Since        time.Time  `json:"since"`    // when the trouble began, in event time
	FiredAt      time.Time  `json:"fired_at"`
	LastBadAt    time.Time  `json:"last_bad_at"` // the end of the newest window in trouble
	ResolvedAt   *time.Time `json:"resolved_at"`
	Resolution   string     `json:"resolution"`
	Attempted    int64      `json:"attempted"`
	Capped       int64      `json:"capped"`
	Failed       int64      `json:"failed"`
	ExpectedRate float64    `json:"expected_rate"`
	Sending      bool       `json:"sending"` // whether messages are still going out
	// Historical marks an incident that was over before capwatch saw it. It is
	// stored and notifies nobody.
	Historical bool       `json:"historical"`
	Affects    []Affected `json:"affects"` // what else joined this incident; never null
	// PartOf is the id of a wider incident. A page is a critical, firing alert with none.
	PartOf         *string           `json:"part_of"`
	Labels         map[string]string `json:"labels,omitempty"` // the account's, from the accounts file
	Cause          string            `json:"cause"`
	CauseKind      string            `json:"cause_kind"`
	FirstCauseKind string            `json:"first_cause_kind"` // as it was when the alert first paged
	Action         string            `json:"action"`
	Text           string            `json:"text"`
	DashboardURL   string            `json:"dashboard_url"`
	RunbookURL     string            `json:"runbook_url"`
	ConsoleURL     string            `json:"console_url"`
}

// Affected is a campaign, template, number or account that joined an incident.
type Affected struct {
	Rule  string `json:"rule"`
	Scope string `json:"scope"`
	Name  string `json:"name"`
}
