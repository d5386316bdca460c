package person

import (
	"cmp"
	"slices"
	"time"

	"capwatch/internal/domain/templatecat"
	"capwatch/pipeline"
)

func (f Fact) fails() bool {
	return f.Kind == pipeline.KindFailed || f.Kind == pipeline.KindSend && f.Code != 0
}

// ranked keeps the value of least rank, and among equals the least value.
type ranked struct {
	rank  uint64
	value string
}

func (r *ranked) offer(rank uint64, value string) {
	if value != "" && (r.value == "" || rank < r.rank || rank == r.rank && value < r.value) {
		*r = ranked{rank, value}
	}
}

// ranks returns a fact's rank for labels, where the send record wins, and for
// the sender and the time, where the webhook does.
func (f Fact) ranks() (label, webhook uint64) {
	if f.Kind == pipeline.KindSend {
		return uint64(f.Time), 1<<32 | uint64(f.Time)
	}
	return 1<<32 | uint64(f.Time), uint64(f.Time)
}

// messageFold is the view fold_messages for one message, since that view takes
// longer to plan than a check may last. A property test holds the two together.
type messageFold struct {
	kinds                                 pipeline.Kind
	time                                  uint64 // ranked
	code                                  uint64 // a watched one has bit 32
	failedAt, readAt                      uint32
	segment, listedSegment                ranked
	account, template, language, category ranked
	billed                                string
	listed                                *Labels
	listedRank                            uint64
}

func (m *messageFold) add(fact Fact, labels *Labels, watched []uint32) {
	label, webhook := fact.ranks()
	when := webhook
	if fact.Kind == pipeline.KindOther {
		when |= 2 << 32
	}
	if m.time == 0 || when < m.time {
		m.time = when
	}
	m.kinds |= fact.Kind
	if fact.fails() {
		code := uint64(fact.Code)
		if slices.Contains(watched, fact.Code) {
			code |= 1 << 32
		}
		if m.failedAt == 0 || code > m.code || code == m.code && fact.Time < m.failedAt {
			m.code, m.failedAt = code, fact.Time
		}
		m.kinds |= pipeline.KindFailed
	}
	if fact.Kind == pipeline.KindRead && (m.readAt == 0 || fact.Time < m.readAt) {
		m.readAt = fact.Time
	}
	m.segment.offer(label, labels.Segment)
	m.listedSegment.offer(uint64(fact.Time), labels.ListedSegment)
	m.account.offer(webhook, labels.Account)
	m.template.offer(label, labels.Template)
	m.language.offer(label, labels.Language)
	m.category.offer(label, labels.Category)
	m.billed = max(m.billed, labels.Billed)
	if labels.ListedCategory == "" && labels.ListedLanguage == "" {
		return
	}
	if m.listed == nil || cmp.Or(cmp.Compare(label, m.listedRank), cmp.Compare(labels.Template, m.listed.Template),
		cmp.Compare(labels.ListedCategory, m.listed.ListedCategory), cmp.Compare(labels.ListedLanguage, m.listed.ListedLanguage)) < 0 {
		m.listed, m.listedRank = labels, label
	}
}

// declared returns the sender's language and category, or else the catalogue's.
func (m *messageFold) declared() (language, category string) {
	if m.listed == nil || m.listed.Template != m.template.value {
		return m.language.value, m.category.value
	}
	return cmp.Or(m.language.value, m.listed.ListedLanguage), cmp.Or(m.category.value, m.listed.ListedCategory)
}

func (m *messageFold) result(key uint64, rules *Rules) Message {
	language, category := m.declared()
	meta := rules.Categories.At(templatecat.Key{Account: m.account.value, Template: m.template.value, Language: language}, uint32(m.time))
	if meta.Confirmed || category == "" {
		category = meta.Category
	}
	message := Message{
		Key: key, Time: unixTime(uint32(m.time)), Template: m.template.value, Category: category, Billed: m.billed,
		Delivered: m.kinds&(pipeline.KindDelivered|pipeline.KindRead) != 0, Read: m.kinds&pipeline.KindRead != 0,
		Attempted: m.kinds&^pipeline.KindSend != 0, SentBy: m.account.value, Segment: cmp.Or(m.segment.value, m.listedSegment.value),
	}
	if message.Read {
		message.ReadAt = unixTime(m.readAt)
	}
	message.provesConsent = message.Delivered && m.provesConsent(category, meta.Disputed)
	if m.kinds&pipeline.KindFailed != 0 && !message.Delivered {
		message.Failed, message.Capped, message.Code, message.FailedAt = true, m.code>>32 != 0, uint32(m.code), unixTime(m.failedAt)
	}
	return message
}

// MessageDetail is all that is stored of one message.
type MessageDetail struct {
	Message
	pipeline.Sender
	pipeline.Contact
	ID                 string
	Group              bool // then it folds all members, and has no contact
	Language, Campaign string
	Steps              []Step // oldest first, without repeats
}

// Step is one fact of a message. A send record has no status.
type Step struct {
	Time   time.Time
	Kind   pipeline.Kind
	Status string
	Code   uint32
}

// FullFact is a Fact with the columns that no verdict needs.
type FullFact struct {
	Fact
	Labels                                              Labels
	Status, ID, Member, Number, Phone, UserID, Campaign string
}

// detailFold adds to messageFold the labels that no verdict needs.
type detailFold struct {
	MessageDetail
	messageFold
	number, phone, campaign ranked
}

// Details folds facts into messages, oldest first.
func (r *Rules) Details(facts []FullFact) []MessageDetail {
	folds := map[uint64]*detailFold{}
	for _, f := range facts {
		d := cmp.Or(folds[f.Key], new(detailFold))
		folds[f.Key] = d
		d.add(f.Fact, &f.Labels, r.Watched)
		label, webhook := f.ranks()
		d.number.offer(webhook, f.Number)
		d.phone.offer(webhook, f.Phone)
		d.campaign.offer(label, f.Campaign)
		d.ID, d.UserID, d.Group = f.ID, max(d.UserID, f.UserID), d.Group || f.Member != ""
		d.Steps = append(d.Steps, Step{unixTime(f.Time), f.Kind, f.Status, f.Code})
	}
	var details []MessageDetail
	for key, d := range folds {
		d.Message = d.result(key, r)
		d.Language, _ = d.declared()
		d.Account, d.Number, d.Phone = d.account.value, d.number.value, d.phone.value
		d.Campaign = d.campaign.value
		if d.Group {
			d.Contact = pipeline.Contact{}
		}
		slices.SortFunc(d.Steps, func(a, b Step) int {
			return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Status, b.Status), cmp.Compare(a.Code, b.Code))
		})
		d.Steps = slices.Compact(d.Steps)
		details = append(details, d.MessageDetail)
	}
	slices.SortFunc(details, func(a, b MessageDetail) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Key, b.Key)) })
	return details
}
