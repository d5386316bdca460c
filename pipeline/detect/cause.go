package detect

import (
	"fmt"
	"maps"

	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
)

// spikeCause picks the likeliest cause of a raised capped rate, most specific evidence first.
func (d *Detector) spikeCause(in *incident, e *evidence, template string) (kind, cause string) {
	const wholeAccount = "The whole account: its templates are capped more than usual together, so no one list or copy explains it."
	if in.wide {
		return pipeline.CauseAccount, wholeAccount
	}
	segment, oneSegment := e.confinedTo(e.segments)
	country, oneCountry := e.confinedTo(e.countries)
	number, oneNumber := e.confinedTo(e.numbers)
	_, oneTemplate := e.confinedTo(e.templates)
	others := d.breadthOf(in, e)

	n := e.whole.n
	beyondOverlap := e.retried >= n*d.history.overlap(in.account, in.lastBad)
	switch {
	case e.repeats >= 10 && (e.looped >= n*repeatsInLoop || e.repeatsInCampaign >= n*repeatsInCampaign || e.repeats >= n*repeatsOverall):
		return pipeline.CauseRepeats, e.repeatCause()
	case d.notices.movedToMarketing(in.account, template, in.lastBad):
		return pipeline.CauseCategory, fmt.Sprintf("A recategorisation: Meta has moved template %s to marketing, which it caps.", plain(template))
	case others == shared:
		return pipeline.CauseAccount, wholeAccount
	case e.retried >= 10 && beyondOverlap:
		return pipeline.CauseRetries, fmt.Sprintf("Early retries: %s of these messages went to people capped under 24 hours before.", percent(e.retried/n))
	case oneSegment:
		return pipeline.CauseAudience, fmt.Sprintf("One tired audience: segment %s has had too much marketing, while the other segments run as usual.", plain(segment))
	case oneCountry:
		return pipeline.CauseAudience, fmt.Sprintf("One tired audience: people in %s, while the other countries run as usual.", plain(country))
	case oneNumber:
		return pipeline.CauseAudience, fmt.Sprintf("One sending number: %s, or the audience that it serves, while the other numbers run as usual.", plain(number))
	case template != pipeline.Unknown && (oneTemplate || in.lead.track.kind == kindPooled || others == notShared && e.siblings.raisedCount() > 1):
		return pipeline.CauseTemplate, fmt.Sprintf("This template or its copy: the rise follows template %s, not one audience.", plain(template))
	case e.commonestCode() == marketing.CodeBlocked:
		return pipeline.CauseTemplate, "This template or its copy: most failures are 131066, marketing withheld over template quality or price."
	}
	return e.weakCause(in.lead, template, others)
}

// confinedTo is a concentration whose other values have sent enough to show that they run as usual.
func (e *evidence) confinedTo(b breakdown) (string, bool) {
	name, concentrated := e.concentration(b)
	if !concentrated || e.cold {
		return name, concentrated
	}
	rest := maps.Clone(b)
	delete(rest, name)
	return name, rest.departure().favours(breakdown{name: b[name]}.departure().level) <= -3
}

// weakCause says what little can be said when nothing stands out.
func (e *evidence) weakCause(lead *member, template string, others breadth) (kind, cause string) {
	switch opening := lead.episodes[len(lead.episodes)-1].test; {
	case opening == testCeiling:
		return pipeline.CauseOther, fmt.Sprintf("The rate is above the ceiling of %s in your rules file.", percent(e.ceiling))
	case opening == testTurn:
		return pipeline.CauseAudience, "A tired audience later in the list: the same traffic was capped far less earlier in this run."
	case lead.track.kind == kindUnlabelled:
		return pipeline.CauseUndecided, "Probably one tired audience, but the messages carry no labels to tell by."
	case e.cold:
		return pipeline.CauseUndecided, "A tired audience or this template's copy. There is too little history of such traffic to tell which, or what is usual."
	case others == alone:
		return pipeline.CauseUndecided, "We cannot tell: the account has lately sent no other template, so it may be this one, its audience or the whole account."
	case others == unclear:
		return pipeline.CauseUndecided, "This template, its audience or the whole account. The other templates have sent too little to tell which."
	case e.newTemplate:
		return pipeline.CauseTemplate, fmt.Sprintf("This template or its copy: %s has no healthy history, and the account's other templates are capped far less.", plain(template))
	case e.segments.raisedCount() > 1:
		return pipeline.CauseTemplate, fmt.Sprintf("This template or its copy: template %s is capped more than usual in %d segments at once.", plain(template), e.segments.raisedCount())
	case lead.track.steady():
		return pipeline.CauseTemplate, fmt.Sprintf("This template or its copy: %s goes to the same kind of people as ever, and the account's other templates run as usual.", plain(template))
	}
	return pipeline.CauseAudience, "One tired audience: the same template was capped far less before, so these people have probably had too much marketing lately."
}

func (e *evidence) repeatCause() string {
	if e.retried >= 0.8*e.repeats {
		return "A retry loop: messages that Meta capped are being sent again within hours, which prolongs the block."
	}
	return "A double send: the same people are getting the same message again within hours."
}

func spikeAction(in *incident, causeKind string) string {
	switch {
	case in.severity == pipeline.SeverityWarning:
		return "Review " + traffic(in.lead) + " before sending more"
	case causeKind == pipeline.CauseRetries:
		return "Stop the retries in " + traffic(in.lead)
	case in.wide:
		return "Pause the marketing that can wait on account " + plain(in.account)
	case causeKind == pipeline.CauseAccount:
		return "Pause the marketing that can wait on account " + plain(in.account) + ", starting with " + traffic(in.lead)
	}
	return "Pause " + traffic(in.lead)
}
