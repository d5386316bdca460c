// Package audience applies the suppression policy to stored history: who may be
// messaged, who is held back, and why a message failed.
package audience

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/person"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline/enrich"
	"capwatch/pipeline/suppress"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
	// readerLife is how stale a template's category may be.
	readerLife = 5 * time.Second
	// renewalLimit keeps a connection that hangs from holding up all later checks.
	renewalLimit = time.Minute
)

// Advisor answers questions about people. It is safe for concurrent use.
type Advisor struct {
	db      peopledb.DB
	policy  suppress.Policy
	options Options
	scope   business.Scope
	*readers
}

// readers is what the advisors of all businesses share.
type readers struct {
	reader  atomic.Pointer[reader]
	renewal singleflight.Group
	models  models
}

// Options are what an Advisor can do without.
type Options struct {
	// Lists gives the segment of someone whose row and history name none.
	Lists func() enrich.Lists
	// Patience is how long a check waits for a model, before it answers with no risks.
	Patience time.Duration
}

type reader struct {
	people *peopledb.People
	readAt time.Time
}

// New returns an Advisor.
func New(db peopledb.DB, policy suppress.Policy) *Advisor {
	return &Advisor{db: db, policy: policy, readers: new(readers)}
}

// With returns an Advisor with these options.
func (a *Advisor) With(options Options) *Advisor {
	return &Advisor{a.db, a.policy, options, a.scope, a.readers}
}

// In returns an Advisor on the people of the scope's business.
func (a *Advisor) In(scope business.Scope) *Advisor {
	return &Advisor{a.db, a.policy, a.options, scope, a.readers}
}

// Zone is that of the times in texts.
func (a *Advisor) Zone() *time.Location { return a.scope.Zone() }

// people returns a reader of the business's persons.
func (a *Advisor) people(ctx context.Context) (*peopledb.People, error) {
	if err := a.scope.RequireOne(); err != nil {
		return nil, err
	}
	people, err := a.everybody(ctx)
	if err != nil {
		return nil, err
	}
	people = people.In(a.scope)
	return people, people.CheckBusiness(ctx)
}

// everybody returns a reader that is younger than readerLife. From half that age the
// next one is made in the background, so that steady checks never wait for it.
func (a *Advisor) everybody(ctx context.Context) (*peopledb.People, error) {
	current := cmp.Or(a.reader.Load(), new(reader))
	age := time.Since(current.readAt)
	if age < readerLife/2 {
		return current.people, nil
	}
	renewed := a.renewal.DoChan("", func() (any, error) {
		// Other checks share the result, so it must outlive this one.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewalLimit)
		defer cancel()
		readAt := time.Now()
		people, err := a.db.People(ctx, a.policy.EraseKeys)
		if err == nil {
			a.reader.Store(&reader{people, readAt})
		}
		return people, err
	})
	if age < readerLife {
		return current.people, nil
	}
	select {
	case result := <-renewed:
		return result.Val.(*peopledb.People), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// resolveTime takes a zero time for now. Only a time in the past hides
// facts: Meta's clock may be ahead of ours, and what is stored has happened.
func resolveTime(at time.Time) (time.Time, person.AsOf) {
	now := time.Now().UTC().Truncate(time.Second)
	switch {
	case at.IsZero():
		return now, person.AsOf{}
	case at.Before(now.Add(-2 * time.Second)):
		return at.UTC(), person.AsOf{DatedBy: at}
	}
	return at.UTC(), person.AsOf{}
}

// isMarketing holds a cap to be proof, since Meta caps nothing else.
func isMarketing(m *person.Message) bool {
	return m.Capped || marketing.Is(m.Category, m.Billed)
}

// eventsOf appends what the policy needs of a history.
func eventsOf(events []suppress.Event, h *person.History) []suppress.Event {
	for i := range h.Messages {
		m := &h.Messages[i]
		var kind suppress.Kind
		switch {
		case m.Capped && m.Code == marketing.CodeBlocked:
			kind = suppress.Blocked
		case m.Capped:
			kind = suppress.Capped
		case m.Code == marketing.CodeHoldout:
			kind = suppress.HeldOut
		case m.Code == marketing.CodeUndeliverable:
			kind = suppress.Undeliverable
		case m.Delivered && isMarketing(m):
			kind = suppress.Delivered
		case m.Delivered:
			kind = suppress.Reached
		case !m.Failed && isMarketing(m):
			kind = suppress.Pending
		default:
			continue
		}
		event := suppress.Event{Kind: kind, Time: m.Time}
		if m.Failed {
			event.Time = m.FailedAt
		}
		events = append(events, event)
	}
	for _, reply := range h.Replies {
		events = append(events, suppress.Event{Kind: suppress.Replied, Time: reply})
	}
	return h.StopEvents(events)
}
