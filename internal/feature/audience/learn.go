package audience

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/domain/person"
	"capwatch/internal/domain/risk"
	"capwatch/pipeline/aggregate"
	"capwatch/pipeline/phone"
)

const (
	// A model serves this many times as long as it took to learn, so that many businesses do not keep the database busy.
	modelLifeFactor             = 600
	leastModelLife, longestLife = 5 * time.Second, 15 * time.Minute
	// staleFactor is how many lives a model may still serve while the next is learned.
	staleFactor = 4
	// A database that has grown by one part in this many has had an import.
	noticeableGrowth = 20
	// idle is how long a business must have sent nothing for its older history to be used.
	idle          = 2 * week
	learningLimit = 5 * time.Minute
)

// learned is a business's model, which is nil if it has no history.
type learned struct {
	model    *risk.Model
	failures caveat.Failures // of the messages that it learned from
	asOf     time.Time       // it knows nothing later
	until    time.Time       // the end of the weeks that it learned from
	life     time.Duration
	stored   uint64 // how many rows the database had
}

// models keeps each business's latest model.
type models struct {
	byBusiness sync.Map
	learning   singleflight.Group
	oneAtATime sync.Mutex
}

var errStillLearning = errors.New("it is still being learned; ask again shortly")

// model returns one that knows nothing after at, and little less than was known then.
func (a *Advisor) model(ctx context.Context, people *peopledb.People, at time.Time, known person.AsOf) (*learned, error) {
	stored, _ := a.models.byBusiness.Load(a.scope.Business)
	last, _ := stored.(*learned)
	usable := last != nil && !last.asOf.After(at) && at.Sub(last.asOf) < staleFactor*last.life && people.Stored() <= last.stored+last.stored/noticeableGrowth
	if usable && at.Sub(last.asOf) < last.life {
		return last, nil
	}
	key := a.scope.Business
	if !known.DatedBy.IsZero() {
		key += "\x00" + at.String()
	}
	next := a.models.learning.DoChan(key, func() (any, error) {
		// Other checks share the result, so it must outlive this one.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), learningLimit)
		defer cancel()
		a.models.oneAtATime.Lock()
		defer a.models.oneAtATime.Unlock()
		l, err := learn(ctx, people, at, known)
		if err == nil && (last == nil || !l.asOf.Before(last.asOf)) {
			a.models.byBusiness.Store(a.scope.Business, l)
		}
		return l, err
	})
	if usable {
		return last, nil
	}
	select {
	case result := <-next:
		return result.Val.(*learned), result.Err
	case <-time.After(cmp.Or(a.options.Patience, learningLimit)):
		return nil, errStillLearning
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// learn takes the weeks before a time, or if the business has been idle, its last weeks of sending.
func learn(ctx context.Context, people *peopledb.People, at time.Time, known person.AsOf) (*learned, error) {
	started := time.Now()
	l := &learned{asOf: at, life: leastModelLife, stored: people.Stored()}
	fitUntil := func(end time.Time) error {
		sample, failures, err := sampleOf(ctx, people, aggregate.Span{From: end.Add(-risk.Memory), To: end}, known)
		if err == nil {
			l.model, l.failures, l.until = sample.Fit(end), failures, end
		}
		return err
	}
	err := fitUntil(at)
	var last time.Time
	if l.model != nil {
		last = l.model.Last
	} else if err == nil {
		last, err = people.LastSent(ctx, at)
	}
	if err == nil && last.Unix() > 0 && at.Sub(last) > idle {
		err = fitUntil(last.Add(time.Hour))
	}
	if err != nil {
		return nil, err
	}
	switch {
	case l.model == nil:
	case l.model.Caps == 0 && l.failures.Unread() > 0: // it would say that nobody is ever capped
		l.model = nil
	case l.model.Messages >= risk.FewMessages:
		l.life = min(max(modelLifeFactor*time.Since(started), leastModelLife), longestLife)
	}
	return l, nil
}

// sampleOf also counts the marketing of the span that failed for no readable reason.
func sampleOf(ctx context.Context, people *peopledb.People, span aggregate.Span, known person.AsOf) (*risk.Sample, caveat.Failures, error) {
	contacts, err := people.Sample(ctx, span, risk.EnoughPeople)
	if err != nil {
		return nil, nil, err
	}
	sample, failures := risk.NewSample(span.From), caveat.Failures{}
	var history person.History
	var past risk.Past
	err = people.Each(ctx, contacts, func(who *person.Person) {
		who.History(known, &history)
		addUnread(failures, &history)
		pastOf(&history, &past)
		past.Country = countryOf(slices.Min(who.Numbers))
		sample.Add(&past)
	})
	return sample, failures, err
}

// countryOf is "" for someone who is known only by a user id, since that is stored as a hash.
func countryOf(number uint64) string {
	if digits := strconv.FormatUint(number, 10); phone.Person(digits, "") == number {
		return phone.Country(digits, "")
	}
	return ""
}

// pastOf reuses the memory of into, and leaves its country.
func pastOf(h *person.History, into *risk.Past) {
	into.Sends, into.Replies = into.Sends[:0], into.Replies[:0]
	for i := range h.Messages {
		m := &h.Messages[i]
		if !m.Attempted || !isMarketing(m) {
			continue
		}
		known := m.ReadAt
		if m.Failed {
			known = m.FailedAt
		}
		into.Sends = append(into.Sends, risk.Send{Labels: risk.Labels{Account: m.SentBy, Template: m.Template, Segment: m.Segment},
			Time: person.UnixSeconds(m.Time), Known: person.UnixSeconds(known), Outcome: risk.OutcomeOf(m.Failed, m.Capped, m.Code)})
	}
	for _, reply := range h.Replies {
		into.Replies = append(into.Replies, person.UnixSeconds(reply))
	}
}

// backtestDays is how many of the last days a backtest judges.
const backtestDays = 21

// Backtest shows how risks would have done on the days up to a time. It is nil if there is too little to tell.
func (a *Advisor) Backtest(ctx context.Context, end time.Time) (*risk.Backtest, error) {
	people, err := a.everybody(ctx)
	if err != nil {
		return nil, err
	}
	people = people.In(a.scope)
	from := end.Add(-backtestDays * day)
	sample, _, err := sampleOf(ctx, people, aggregate.Span{From: from.Add(-risk.Memory), To: end}, person.AsOf{})
	if err != nil {
		return nil, err
	}
	return sample.Backtest(from, end), nil
}
