package detect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
)

// Notices are what Meta has said of templates and accounts. Those that call for nothing are ignored.
type Notices struct {
	Templates []pipeline.TemplateEvent
	Accounts  []pipeline.AccountEvent
}

// notice is one that raises MetaNotice.
type notice struct {
	trackKey
	at                   int64
	severity, causeKind  string
	what, reason, action string
}

func (n *notice) template() string {
	if n.scope == pipeline.ScopeTemplate {
		return n.name
	}
	return pipeline.Unknown
}

// noticeBoard holds the notices, oldest first, and whether each has been passed on.
type noticeBoard struct {
	waiting []notice
	known   map[notice]bool
}

// SetNotices adds those that the detector does not have yet.
func (d *Detector) SetNotices(notices Notices) {
	b := &d.notices
	add := func(n notice, account string, at int64) {
		n.kind, n.account, n.at = kindNotice, cmp.Or(account, pipeline.Unknown), at
		if n.name = cmp.Or(n.name, n.account); n.what != "" && !b.known[n] {
			b.known[n], b.waiting = true, append(b.waiting, n)
		}
	}
	for _, e := range notices.Templates {
		if e.Template != "" {
			add(templateNotice(e), e.Account, e.Time.Unix())
		}
	}
	for _, e := range notices.Accounts {
		add(accountNotice(e), e.Account, e.Time.Unix())
	}
	slices.SortStableFunc(b.waiting, func(x, y notice) int { return cmp.Compare(x.at, y.at) })
}

func templateNotice(e pipeline.TemplateEvent) notice {
	const (
		check  = "Check its category in WhatsApp Manager, then take the promotion out of its copy or appeal."
		revise = "Read its quality rating and feedback in WhatsApp Manager, and revise its copy or its audience."
	)
	n := notice{trackKey: trackKey{scope: pipeline.ScopeTemplate, name: e.Template}, severity: pipeline.SeverityCritical, causeKind: pipeline.CauseTemplate, reason: e.Detail}
	toMarketing := e.Value == marketing.Category && e.Previous != marketing.Category
	switch {
	case e.Change == pipeline.TemplateCategory && toMarketing:
		n.causeKind, n.what, n.action = pipeline.CauseCategory, "moved it to marketing, which is capped and costs more", check
	case e.Change == pipeline.TemplateCategoryNotice && toMarketing:
		n.severity, n.causeKind, n.what, n.action = pipeline.SeverityWarning, pipeline.CauseCategory, "said that it will move it to marketing", check
	case e.Change == pipeline.TemplateStatus && (e.Value == "paused" || e.Value == "disabled"):
		n.what, n.action = e.Value+" it, so its messages fail", "Use another template. "+revise
	case e.Change == pipeline.TemplateStatus && e.Value == "flagged":
		n.severity, n.what, n.action = pipeline.SeverityWarning, "flagged it, and may disable it", revise
	case e.Change == pipeline.TemplateQuality && (e.Value == "red" || e.Value == "yellow" && e.Previous != "red") && e.Value != e.Previous:
		n.severity, n.what, n.action = pipeline.SeverityWarning, "lowered its quality rating to "+e.Value, revise
	}
	return n
}

func accountNotice(e pipeline.AccountEvent) notice {
	n := notice{trackKey: trackKey{scope: pipeline.ScopeAccount}, severity: pipeline.SeverityCritical, causeKind: pipeline.CauseAccount, reason: e.Detail,
		action: "Read the account's status in Meta's Business Support Home, and ask for a review there."}
	switch strings.ToUpper(e.Event) {
	case "DISABLED_UPDATE":
		switch strings.ToUpper(e.Detail) {
		case "REINSTATE":
		case "SCHEDULE_FOR_DISABLE":
			n.what = "said that it will disable it"
		default:
			n.what = "disabled it"
		}
	case "ACCOUNT_RESTRICTION":
		n.what = "restricted it"
	case "ACCOUNT_VIOLATION":
		n.severity, n.what = pipeline.SeverityWarning, "found that it broke a policy"
	case "FLAGGED", "DOWNGRADE":
		n.severity, n.what = pipeline.SeverityWarning, "lowered the quality rating or the messaging limit of one of its numbers"
		n.action = "Read the numbers' quality ratings in WhatsApp Manager, and send less to people who do not read."
	default:
		if strings.EqualFold(e.Severity, "critical") {
			n.severity, n.what = pipeline.SeverityWarning, "sent an alert that it calls critical"
		}
	}
	return n
}

// takeNotices passes on those up to a time.
func (d *Detector) takeNotices(until int64) {
	b := &d.notices
	for ; len(b.waiting) > 0 && b.waiting[0].at <= until; b.waiting = b.waiting[1:] {
		n := b.waiting[0]
		about := d.index.withoutWindows(n.account, n.template())
		if !about.watchedBy(pipeline.RuleMetaNotice, n.at) {
			continue
		}
		if n.scope == pipeline.ScopeTemplate && !d.sentLately(n, n.name) {
			if !d.sentLately(n, pipeline.Unknown) {
				continue
			}
			// Any message that names no template may be this one. But a first sync lists every template that was ever paused.
			if n.causeKind != pipeline.CauseCategory {
				n.severity = pipeline.SeverityWarning
			}
		}
		d.incidents.resolve(n.at, d.settled)
		d.take(signal{
			episode: episode{open: true, since: n.at, openedAt: n.at, lastBad: n.at},
			track:   &track{trackKey: n.trackKey}, severity: n.severity, worst: about, notice: &n,
		})
	}
}

func (d *Detector) sentLately(n notice, template string) bool {
	return slices.ContainsFunc([]string{n.account, pipeline.Unknown}, func(name string) bool {
		a := d.index.accounts[name]
		return a != nil && a.templates[template] >= n.at-accountMemory
	})
}

// movedToMarketing reports whether Meta has lately recategorised a template.
func (b *noticeBoard) movedToMarketing(account, template string, at int64) bool {
	for n := range b.known {
		moved := n.causeKind == pipeline.CauseCategory && n.severity == pipeline.SeverityCritical
		if moved && n.account == account && n.name == template && n.at <= at && n.at > at-accountMemory {
			return true
		}
	}
	return false
}

func (n *notice) diagnosis() diagnosis {
	d := diagnosis{template: n.template(), kind: n.causeKind, action: n.action, ifEnded: n.action, cause: fmt.Sprintf("Meta has %s.", n.what)}
	if n.reason != "" {
		d.cause += " It says: " + plain(n.reason)
	}
	return d
}

// newest is the time of the last notice that is waiting, or zero.
func (b *noticeBoard) newest() int64 {
	if len(b.waiting) == 0 {
		return 0
	}
	return b.waiting[len(b.waiting)-1].at
}
