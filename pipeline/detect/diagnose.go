package detect

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"capwatch/pipeline"
)

// diagnosis is an incident in words. It is kept, because the windows behind it are not.
type diagnosis struct {
	template    string // the one most affected
	where       string // where the excess sits; may be empty
	kind, cause string
	// The next step while it fires, and after each way of resolving.
	action, ifEnded, ifRecovered string
	cold                         bool // history could not say what is usual
}

// retryWait is how long Meta asks senders to leave a capped person alone.
const retryWait = day

// diagnose brings an incident's diagnosis up to date with its signals.
func (d *Detector) diagnose(in *incident) {
	if !in.stale || in.lead.track == nil {
		return
	}
	in.stale = false
	switch in.lead.Rule {
	case pipeline.RulePipelineBlind:
		in.diagnosis = d.feed.diagnosis()
	case pipeline.RuleInputStopped:
		in.diagnosis = d.input.diagnosis()
	case pipeline.RuleMetaNotice:
		if in.lead.notice != nil {
			in.diagnosis = in.lead.notice.diagnosis()
		}
	default:
		// The lead may have stopped long ago, while others keep the incident open.
		if e := d.gather(in); e.whole.n > 0 || in.diagnosis.cause == "" {
			in.diagnosis = d.fromEvidence(in, e)
		}
	}
	in.firstCause = cmp.Or(in.firstCause, in.diagnosis.kind)
}

func (d *Detector) fromEvidence(in *incident, e *evidence) diagnosis {
	found := diagnosis{template: e.templates.worst(), where: e.where(in.lead), cold: e.cold, kind: pipeline.CauseOther}
	if in.lead.Scope == pipeline.ScopeTemplate {
		found.template = in.lead.Name
	}
	retry := retryAdvice(in, d.config.zoneOf(in.account))
	switch in.lead.Rule {
	case pipeline.RuleCappedRateSpike:
		found.kind, found.cause = d.spikeCause(in, e, found.template)
		found.action = spikeAction(in, found.kind) + "; " + retry
		found.ifEnded, found.ifRecovered = "Deal with the cause before sending more; "+retry, "None, but "+retry
	case pipeline.RuleRepeatedSends:
		found.kind, found.cause = pipeline.CauseRepeats, e.repeatCause()
		found.action = "Stop " + traffic(in.lead) + ", and find what sends it again; " + retry
		found.ifEnded, found.ifRecovered = "Find what sent it again, before the next send; "+retry, "None, but "+retry
	case pipeline.RuleCappedNonMarketing:
		found.kind = pipeline.CauseCategory
		found.cause, found.action = e.recategorised(in, retry)
		found.ifEnded = found.action
	case pipeline.RuleDeliveryOutage:
		found.kind, found.cause, found.action = e.outage(in, found.template)
		found.ifEnded = "Send a few messages first, to see whether the error has gone."
	case pipeline.RuleCappedRateHigh:
		found.kind = pipeline.CauseAudience
		found.cause = "This is usual for the account, so nothing pages. Most of these people get more marketing than Meta lets through."
		found.action = "Check each audience with capwatch preflight --max-risk, and send less often to people who do not read."
		found.ifEnded = found.action
	case pipeline.RuleEarlyRetries:
		found.kind = pipeline.CauseRetries
		found.cause = "A retry job is messaging people whom Meta capped under 24 hours ago: they are more than overlapping lists would give. Early retries prolong the block."
		found.action = "Stop retrying capped messages, and leave capped people out of every send for 24 hours."
		found.ifEnded = "Leave capped people out of every send for 24 hours."
	case pipeline.RuleLabelsMissing:
		found.cause = "These messages have no send record, and no template or campaign in their callback data. A spike in them can be traced only to a number."
		found.action = "Add labels to the sender's callback data or send records; see docs/senders.md."
		found.ifEnded = found.action
	}
	return found
}

// where names each dimension in which the excess is concentrated.
func (e *evidence) where(lead *member) string {
	var parts []string
	for _, dimension := range []struct {
		word   string
		values breakdown
	}{{"segment", e.segments}, {"country", e.countries}, {"number", e.numbers}, {"template", e.templates}, {"campaign", e.campaigns}} {
		name, concentrated := e.concentration(dimension.values)
		worst, count := dimension.values.worst(), len(dimension.values)
		switch {
		case concentrated:
			s := dimension.values[name]
			parts = append(parts, fmt.Sprintf("mostly %s %s (%s, against %s elsewhere)",
				dimension.word, plain(name), percent(s.x/s.n), percent((e.whole.x-s.x)/(e.whole.n-s.n))))
		case count == 1 && worst != pipeline.Unknown && dimension.word != lead.Scope:
			parts = append(parts, dimension.word+" "+plain(worst))
		case count > 1:
			parts = append(parts, fmt.Sprintf("spread over %d %s", count, plural(dimension.word)))
		}
	}
	return strings.Join(parts, "; ")
}

func (e *evidence) recategorised(in *incident, retry string) (cause, action string) {
	cause = fmt.Sprintf("A recategorisation: Meta does not cap %s messages, so it probably now treats this template as marketing.", e.category)
	if e.billedMarketing > 0 {
		cause += fmt.Sprintf(" It billed %s of them as marketing.", count(int64(e.billedMarketing)))
	}
	return cause, "Check the category of " + traffic(in.lead) + " in WhatsApp Manager, then fix its copy or appeal. " +
		"Reach these people by another channel; " + retry
}

func (e *evidence) outage(in *incident, template string) (kind, cause, action string) {
	code := pipeline.Describe(e.commonestCode())
	cause = fmt.Sprintf("Error %d (%s): %s. The capped rate looks healthy only because little gets through.", code.Code, code.Class, code.Meaning)
	switch code.Code {
	case 0:
		return pipeline.CauseUndecided, "The failures came with no code that capwatch can read, so they may be caps or anything else.",
			"Pause sending, and look these failures up at your provider."
	case 131042:
		return pipeline.CauseAccount, cause, "Fix the account's payment method or credit line in Meta Business Manager."
	}
	switch code.Class {
	case pipeline.ClassAuth:
		return pipeline.CauseOther, cause, "Renew the sender's access token, and check its permissions."
	case pipeline.ClassTemplate:
		return pipeline.CauseTemplate, cause, fmt.Sprintf("Stop sending template %s, and check its status and parameters in WhatsApp Manager.", plain(template))
	case pipeline.ClassSenderQuality:
		return pipeline.CauseAccount, cause, "Pause marketing from " + title(in.lead) + ", and check its quality rating in WhatsApp Manager."
	case pipeline.ClassRateLimit:
		return pipeline.CauseOther, cause, "Slow the sender down until the errors stop."
	case pipeline.ClassAccount:
		return pipeline.CauseAccount, cause, "Pause sending, and read the account's restrictions in WhatsApp Manager."
	}
	return pipeline.CauseOther, cause, fmt.Sprintf("Pause sending, and look up error %d in the documentation of Meta or of your provider.", code.Code)
}

func retryAdvice(in *incident, zone *time.Location) string {
	// Rounded up, so that the minute shown is safe.
	return "do not retry these people before " + clockTime(floor(in.lastBad+retryWait+minute-1, minute), zone) + "."
}

func (w *feedWatch) diagnosis() diagnosis {
	d := diagnosis{template: pipeline.Unknown, kind: pipeline.CauseOther}
	switch w.reason {
	case storeDown:
		d.cause, d.action = "Aggregate cannot read ClickHouse.", "Bring ClickHouse back. Kafka keeps the records meanwhile."
	case brokerDown:
		d.cause, d.action = "Aggregate cannot reach Kafka, so new statuses may not be arriving.", "Bring Kafka back, and check that receive and ingest reconnect."
	case webhooksBehind, sendsBehind:
		topic := "webhooks"
		if w.reason == sendsBehind {
			topic = "sends"
		}
		d.cause = fmt.Sprintf("Ingest is %d minutes behind on the %s topic.", w.lag/minute, topic)
		d.action = "Check that ingest is running and can write to ClickHouse."
	case clockSkewed:
		side := "behind"
		if w.lag < 0 {
			side = "ahead of"
		}
		d.cause = fmt.Sprintf("A skewed clock: the statuses that arrive now are dated %d minutes %s this machine's time.", max(w.lag, -w.lag)/minute, side)
		d.action = "Check the clocks of this machine and of the sender, and CAPWATCH_TIME_ZONE for times that give no offset."
	default:
		d.cause = "Sends are recorded, but most have no status after 5 minutes, so Meta's webhooks are not arriving."
		d.action = "Check the webhook endpoint, and the app's subscription to the account."
	}
	return d
}
