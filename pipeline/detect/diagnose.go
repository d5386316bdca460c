package detect

import (
	"fmt"
	"strings"
	"time"

	"capwatch/pipeline"
)

// diagnosis is an incident in words. It is kept, because the windows behind it are not.
type diagnosis struct {
	template string // the one most affected
	where    string // where the excess sits; may be empty
	cause    string
	action   string
	cold     bool // history could not say what is usual
}

// retryWait is how long Meta asks senders to leave a capped person alone.
const retryWait = day

// diagnose brings an incident's diagnosis up to date with its signals.
func (d *Detector) diagnose(in *incident) {
	if !in.stale || in.lead.track == nil {
		return
	}
	in.stale = false
	if in.lead.Rule == pipeline.RulePipelineBlind {
		in.diagnosis = d.feed.diagnosis()
		return
	}
	e := d.gather(in)
	if e.whole.n == 0 && in.diagnosis.cause != "" {
		return // the lead stopped long ago, and others keep the incident open
	}
	found := diagnosis{template: e.templates.worst(), where: e.where(in.lead), cold: e.cold}
	if in.lead.Scope == pipeline.ScopeTemplate {
		found.template = in.lead.Name
	}
	retry := retryAdvice(in, d.config.zoneOf(in.account))
	switch in.lead.Rule {
	case pipeline.RuleCappedRateSpike:
		found.cause, found.action = e.spike(in, found.template, retry)
	case pipeline.RuleCappedNonMarketing:
		found.cause, found.action = e.recategorised(in, retry)
	case pipeline.RuleDeliveryOutage:
		found.cause, found.action = e.outage(in, found.template)
	case pipeline.RuleEarlyRetries:
		found.cause = "A retry job or an overlapping list is messaging people whom Meta capped under 24 hours ago. Early retries prolong the block."
		found.action = "Stop retrying capped messages, and leave capped people out of every send for 24 hours."
	case pipeline.RuleLabelsMissing:
		found.cause = "These messages have no send record, and no template or campaign in their callback data. A spike in them can be traced only to a number."
		found.action = "Add labels to the sender's callback data or send records; see docs/senders.md."
	}
	in.diagnosis = found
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

// spike picks the likeliest cause of a raised capped rate, most specific evidence first.
func (e *evidence) spike(in *incident, template, retry string) (cause, action string) {
	pause := "Pause " + traffic(in.lead)
	if in.severity == pipeline.SeverityWarning {
		pause = "Review " + traffic(in.lead) + " before sending more"
	}
	segment, oneSegment := e.concentration(e.segments)
	country, oneCountry := e.concentration(e.countries)
	number, oneNumber := e.concentration(e.numbers)
	_, oneTemplate := e.concentration(e.templates)
	opening := in.lead.episodes[len(in.lead.episodes)-1].test

	raised := e.accountTemplates.raisedCount()
	bothOfTwoRaised := raised == 2 && len(e.accountTemplates) == 2 && len(e.templates) == 1
	retriesExplainIt := e.retried >= 10 && e.retried >= e.whole.excess()/2 && e.retried >= e.whole.n/10
	switch {
	case retriesExplainIt:
		cause = fmt.Sprintf("Early retries: %s of these messages went to people capped under 24 hours before.", percent(e.retried/e.whole.n))
		pause = "Stop the retries in " + traffic(in.lead)
	case raised >= 3 || bothOfTwoRaised:
		cause = fmt.Sprintf("The whole account: %d templates are capped more than usual at once, so no one list or copy explains it.", raised)
		if in.severity == pipeline.SeverityCritical {
			pause = "Pause the marketing that can wait on account " + plain(in.account) + ", starting with " + traffic(in.lead)
		}
	case oneSegment:
		cause = fmt.Sprintf("One tired audience: segment %s has had too much marketing, while the other segments run as usual.", plain(segment))
	case oneCountry:
		cause = fmt.Sprintf("One tired audience: people in %s, while the other countries run as usual.", plain(country))
	case oneNumber:
		cause = fmt.Sprintf("One sending number: %s, or the audience that it serves, while the other numbers run as usual.", plain(number))
	case template != pipeline.Unknown && (oneTemplate || in.lead.track.kind == kindPooled || e.siblings.raisedCount() > 1):
		cause = fmt.Sprintf("This template or its copy: the rise follows template %s, not one audience.", plain(template))
	case e.commonestCode() == 131066:
		cause = "This template or its copy: most failures are 131066, marketing withheld over template quality or price."
	default:
		cause = e.weakCause(in.lead, opening, template)
	}
	return cause, pause + "; " + retry
}

// weakCause says what little can be said when nothing stands out.
func (e *evidence) weakCause(lead *member, opening int, template string) string {
	switch {
	case opening == testCeiling:
		return fmt.Sprintf("The rate is above the ceiling of %s in your rules file.", percent(e.ceiling))
	case opening == testTurn:
		return "A tired audience later in the list: the same traffic was capped far less earlier in this run."
	case lead.track.kind == kindUnlabelled:
		return "Probably one tired audience, but the messages carry no labels to tell by."
	case e.cold:
		return "A tired audience or this template's copy. There is too little history of such traffic to tell which, or what is usual."
	case e.newTemplate:
		return fmt.Sprintf("This template or its copy: %s has no healthy history, and the account's other templates are capped far less.", plain(template))
	case e.segments.raisedCount() > 1:
		return fmt.Sprintf("This template or its copy: template %s is capped more than usual in %d segments at once.", plain(template), e.segments.raisedCount())
	}
	return "One tired audience: the same template was capped far less before, so these people have probably had too much marketing lately."
}

func (e *evidence) recategorised(in *incident, retry string) (cause, action string) {
	cause = fmt.Sprintf("A recategorisation: Meta does not cap %s messages, so it probably now treats this template as marketing.", e.category)
	if e.billedMarketing > 0 {
		cause += fmt.Sprintf(" It billed %s of them as marketing.", count(int64(e.billedMarketing)))
	}
	return cause, "Check the category of " + traffic(in.lead) + " in WhatsApp Manager, then fix its copy or appeal. " +
		"Reach these people by another channel; " + retry
}

func (e *evidence) outage(in *incident, template string) (cause, action string) {
	code := pipeline.Describe(e.commonestCode())
	cause = fmt.Sprintf("Error %d (%s): %s. The capped rate looks healthy only because little gets through.", code.Code, code.Class, code.Meaning)
	switch code.Class {
	case pipeline.ClassAuth:
		return cause, "Renew the sender's access token, and check its permissions."
	case pipeline.ClassTemplate:
		return cause, fmt.Sprintf("Stop sending template %s, and check its status and parameters in WhatsApp Manager.", plain(template))
	case pipeline.ClassSenderQuality:
		return cause, "Pause marketing from " + title(in.lead) + ", and check its quality rating in WhatsApp Manager."
	case pipeline.ClassRateLimit:
		return cause, "Slow the sender down until the errors stop."
	}
	if code.Code == 131042 {
		return cause, "Fix the account's payment method or credit line in Meta Business Manager."
	}
	return cause, "Pause sending, and read the account's restrictions in WhatsApp Manager."
}

func retryAdvice(in *incident, zone *time.Location) string {
	// Rounded up, so that the minute shown is safe.
	return "do not retry these people before " + clockTime(floor(in.lastBad+retryWait+minute-1, minute), zone) + "."
}

func (w *feedWatch) diagnosis() diagnosis {
	d := diagnosis{template: pipeline.Unknown}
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
	default:
		d.cause = "Sends are recorded, but most have no status after 5 minutes, so Meta's webhooks are not arriving."
		d.action = "Check the webhook endpoint, and the app's subscription to the account."
	}
	return d
}
