package person

import (
	"cmp"
	"math"
	"slices"
	"time"

	"capwatch/internal/domain/business"
)

// CodeOptedOut is the error with which Meta refuses marketing to someone who stopped it.
const CodeOptedOut = 131050

// History is one person's past in one business.
type History struct {
	Messages    []Message // oldest first
	Replies     []time.Time
	Preferences []Preference
	// LastNews is when the newest failure, reply or preference was stored.
	LastNews time.Time

	scope business.Scope
}

// IsEmpty reports whether nothing is known of the person.
func (h *History) IsEmpty() bool { return len(h.Messages)+len(h.Replies)+len(h.Preferences) == 0 }

// Message is a message as the view messages has it, with missing labels empty.
type Message struct {
	Key                                        uint64
	Time, FailedAt, ReadAt                     time.Time
	SentBy                                     string // the account
	Template, Category, Billed, Segment        string
	Attempted, Delivered, Read, Failed, Capped bool
	Code                                       uint32

	provesConsent bool
}

// AsOf limits which facts count. A zero time is no limit.
type AsOf struct {
	DatedBy      time.Time
	StoredBefore time.Time
}

// History folds what was known of the person into h, reusing its memory.
// Whose a fact is does not depend on when that became known.
func (p *Person) History(known AsOf, h *History) {
	*h = History{Messages: h.Messages[:0], Replies: h.Replies[:0], Preferences: h.Preferences[:0], scope: p.Chunk.rules.Scope}
	limit := func(t time.Time) uint32 {
		if t.IsZero() {
			return math.MaxUint32
		}
		return UnixSeconds(t)
	}
	c, datedBy, storedBefore := p.Chunk, limit(known.DatedBy), limit(known.StoredBefore)
	var message messageFold
	var failureStored uint32
	take := func(fact Fact, unnamed bool) {
		if fact.Time > datedBy || fact.Stored >= storedBefore {
			return
		}
		labels := &c.labels[fact.Labels]
		switch fact.Kind {
		case KindReply: // only the scope's are loaded
			h.Replies = append(h.Replies, unixTime(fact.Time))
			h.noteNews(fact.Stored)
		case KindStop, KindResume:
			h.addPreference(fact, labels.Account, labels.Template, labels.Language != "")
		default:
			message.add(fact, labels, c.rules.Watched)
			if fact.Code != 0 {
				failureStored = max(failureStored, fact.Stored)
			}
			// With no recipient on it, this failure is not in person_preferences until SaveOptOutsAndExpireLinks has run.
			if unnamed && fact.Code == CodeOptedOut && fact.fails() {
				h.addPreference(fact, labels.Account, SourceRefusal, false)
			}
		}
	}
	slices.SortFunc(p.Facts, byKey)
	for i, fact := range p.Facts {
		take(fact, false)
		if i+1 < len(p.Facts) && p.Facts[i+1].Key == fact.Key {
			continue
		}
		for _, unnamed := range c.unnamedNear(fact.Key) {
			if unnamed.Key == fact.Key {
				take(unnamed, true)
			}
		}
		// Only the fold knows a message's account, since a send record may name none.
		if message.kinds != 0 && h.scope.Has(message.account.value) {
			h.Messages = append(h.Messages, message.result(fact.Key, c.rules))
			h.noteNews(failureStored)
		}
		message, failureStored = messageFold{}, 0
	}
	slices.SortFunc(h.Messages, func(a, b Message) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Key, b.Key)) })
	h.addDeliveries()
}

func (h *History) noteNews(stored uint32) {
	if stored != 0 && int64(stored) > h.LastNews.Unix() {
		h.LastNews = unixTime(stored)
	}
}

// addPreference takes a stop or a resume, unless it was said to another business.
func (h *History) addPreference(fact Fact, account, source string, forAll bool) {
	p := Preference{Time: unixTime(fact.Time), Stop: fact.Kind != KindResume, Account: account, Source: source, ForAll: forAll || account == ""}
	if p.ForAll || h.scope.Has(account) {
		h.Preferences = append(h.Preferences, p)
		h.noteNews(fact.Stored)
	}
}
