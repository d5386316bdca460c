package scorecard

import (
	"cmp"
	"context"
	"sync"
	"time"

	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/domain/person"
	"capwatch/internal/domain/risk"
	"capwatch/internal/feature/categoryaudit"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// Options say which card is wanted.
type Options struct {
	Period       aggregate.Span // it is compared with as long a time just before it
	AroundChange bool
	Campaign     string // if set, the card is of its messages in the period, and compares nothing
	Zone         *time.Location
	Conversions  *Conversions // may be nil
	Catalogue    []categoryaudit.Entry
	Caveats      caveat.List // of the input; the card adds the one about failures
}

// Read builds the card. It folds each message of the two periods, and of the history before them, once.
func Read(ctx context.Context, db reportdb.DB, options Options) (*Card, error) {
	if err := db.Scope().RequireOne(); err != nil && options.Conversions != nil {
		return nil, err // the file does not say whose customers they are
	}
	if options.Campaign != "" {
		var err error
		if options.Period, err = campaignPeriod(ctx, db, options.Period, options.Campaign); err != nil {
			return nil, err
		}
	}
	history, err := db.CategoryHistory(ctx, options.Period.To)
	if err != nil {
		return nil, err
	}
	b := newBuilder(options, categoryaudit.MovesIn(history), mostHeldBytes)
	defer b.people.close()
	card := b.card
	b.scope, card.Client = db.Scope(), cmp.Or(db.Scope().Account, db.Scope().Business)
	all := aggregate.Span{From: card.Before.From.Add(-options.history()), To: card.Now.To}
	b.people.same, err = db.SamePerson(ctx, all, options.Conversions.byUserID())
	if err != nil {
		return nil, err
	}
	if err := db.Outcomes(ctx, all, b.addOutcome); err != nil {
		return nil, err
	}
	if err := db.Reactions(ctx, all, b.addReaction); err != nil {
		return nil, err
	}
	if err := b.addConversions(options.Conversions); err != nil {
		return nil, err
	}
	if err := b.count(); err != nil {
		return nil, err
	}
	if options.ShowsAlerts() {
		if card.Alerts, err = db.Alerts(ctx, aggregate.Span{From: card.Before.From, To: card.Now.To.Add(day)}); err != nil { // one fires a little after its trouble
			return nil, err
		}
	}
	if card.Campaign == nil { // a click does not say which campaign it is of
		for _, f := range []*Figures{&card.Now, &card.Before} {
			if f.Clicks, err = db.Clicks(ctx, f.Span); err != nil {
				return nil, err
			}
		}
	}
	if card.Campaign == nil || card.Now.Marketing.Sent == 0 || card.Now.Causes[marketing.CauseRecategorised] > 0 {
		card.Audit, err = categoryaudit.Read(ctx, db, options.Period, options.Catalogue)
	}
	return card, err
}

// ShowsAlerts reports whether the card reads the stored alerts.
func (o Options) ShowsAlerts() bool { return o.AroundChange || o.Campaign != "" }

// history is how far before its periods a card reads.
func (o Options) history() time.Duration {
	switch {
	case o.Campaign != "":
		return 3 * memory
	case o.AroundChange: // a week to show what is normal, and that week's own history
		return 2 * memory
	}
	return memory
}

// builder counts at once what needs no history, and sorts the rest by person.
type builder struct {
	card      *Card
	moves     categoryaudit.Moves
	people    *sorter
	scope     business.Scope
	audience  audience
	all       Tally // the marketing that was read
	anonymous int64 // of that
}

// count learns what people usually give, and then goes through everyone.
func (b *builder) count() error {
	c := b.card
	sample, err := b.learn()
	if err != nil {
		return err
	}
	var beside sync.WaitGroup
	defer beside.Wait()
	if sample != nil && c.Campaign == nil {
		judged := aggregate.Span{From: c.Now.To.Add(-min(backtestSpan, c.Now.To.Sub(c.Now.From))), To: c.Now.To}
		beside.Go(func() { c.Backtest = sample.Backtest(judged.From, judged.To) })
	}
	err = b.people.histories(func(events []event) bool { c.addHistory(events, &b.audience); return true })
	if one := c.Campaign; one != nil && sample != nil && one.Others.Sent > 0 {
		one.Low, one.High = b.audience.model.Range(&one.outlook)
	}
	return err
}

// owner returns an account's business if the card is of several, whose people and names must be kept apart.
func (b *builder) owner(account string) string {
	if !b.scope.IsFleet() {
		return ""
	}
	return b.scope.Directory.Of(account)
}

func newBuilder(options Options, moves categoryaudit.Moves, mostHeld int) *builder {
	period := options.Period
	before := aggregate.Span{From: period.From.Add(-period.To.Sub(period.From)), To: period.From}
	var campaign *Campaign
	if options.Campaign != "" {
		campaign, before.From = newCampaign(options.Campaign), before.To
	}
	return &builder{moves: moves, people: newSorter(mostHeld), audience: audience{labelTable: newLabelTable()}, card: &Card{
		Now: newFigures(period), Before: newFigures(before), AroundChange: options.AroundChange, Campaign: campaign, Zone: options.Zone,
		Days: map[time.Time]Tally{}, InputCaveats: options.Caveats, sends: series{}, retries: series{}, periods: series{},
	}}
}

// note records that the input has such events.
func (c *Card) note(e event) {
	c.seen |= e.flags
	if e.time().Before(c.Now.From) {
		c.seenBefore |= e.flags
	}
}

func (b *builder) addOutcome(o reportdb.Outcome) error {
	e := event{person: o.Person, second: uint32(o.Time.Unix()), flags: b.flagsOf(o)}
	if b.card.FirstMessage.IsZero() || o.Time.Before(b.card.FirstMessage) {
		b.card.FirstMessage = o.Time
	}
	b.card.note(e)
	f, owner := b.card.period(o.Time), b.owner(o.Account)
	if one := b.card.Campaign; one != nil && (f == nil || o.Campaign != one.Name) {
		f, e.flags = nil, e.flags|isAside
	} else if one != nil {
		one.addOutcome(&o)
	}
	if e.flags.has(isMarketing) {
		e.detail = b.audience.number(labelsOf(&o))
		b.all, b.anonymous = b.all.plus(e.tally()), b.anonymous+oneIf(e.flags.has(isAnonymous))
	}
	if f != nil && e.flags.has(isMarketing) {
		name, tally := o.Campaign, e.tally()
		if name == pipeline.Unknown {
			name = o.Journey
		}
		f.Marketing = f.Marketing.plus(tally)
		addTo(f.ByCampaign, qualify(owner, name), tally)
		addTo(f.BySegment, qualify(owner, o.Segment), tally)
		addTo(b.card.Days, b.card.date(o.Time), tally)
		f.Read += oneIf(o.Read)
		f.UnknownCategory += oneIf(o.Category == pipeline.Unknown)
		f.ToOptedOut += oneIf(o.Code == person.CodeOptedOut)
		if e.flags.has(isUnread) {
			f.Unread[o.Code]++
		}
	}
	if e.flags.has(isAnonymous) {
		b.card.addHistory([]event{e}, &b.audience)
		return nil
	}
	b.card.named = true
	return b.people.add(owner, e)
}

func qualify(owner, label string) string {
	if label == pipeline.Unknown {
		return label
	}
	return business.Qualify(owner, label)
}

func (b *builder) flagsOf(o reportdb.Outcome) (m flags) {
	set := func(flag flags, holds bool) {
		if holds {
			m |= flag
		}
	}
	set(isMarketing, marketing.Is(o.Category, o.Billed))
	set(isDelivered, o.Delivered)
	set(isRead, o.Read)
	set(isCapped, o.Capped)
	set(isBlocked, risk.OutcomeOf(o.Failed, o.Capped, o.Code) == risk.Blocked)
	set(isFailed, o.Failed)
	set(isUnread, o.Failed && !o.Capped && caveat.IsUnread(o.Code))
	set(isUS, o.Country == marketing.PausedCountry)
	set(isRecategorised, o.Capped && (marketing.IsTransactional(o.Category) || b.moves.Lately(o.Account, o.Template, o.Language, o.Time)))
	set(isAnonymous, o.Person == 0)
	return m
}

func (b *builder) addReaction(r reportdb.Reaction) error {
	e := event{person: r.Person, second: uint32(r.Time.Unix()), flags: isReply}
	if r.OptOut {
		e.flags = isOptOut
	}
	b.card.note(e)
	return b.people.add(b.owner(r.Account), e)
}
