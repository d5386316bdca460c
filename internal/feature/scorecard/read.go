package scorecard

import (
	"cmp"
	"context"
	"time"

	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/domain/person"
	"capwatch/internal/feature/categoryaudit"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// Options say which card is wanted.
type Options struct {
	Period       aggregate.Span // it is compared with as long a time just before it
	AroundChange bool
	Zone         *time.Location
	Conversions  *Conversions // may be nil
	Catalogue    []categoryaudit.Entry
	Caveats      caveat.List // of the input; the card adds the one about failures
}

// Read builds the card. It folds each message of the two periods, and of the week before them, once.
func Read(ctx context.Context, db reportdb.DB, options Options) (*Card, error) {
	if err := db.Scope().RequireOne(); err != nil && options.Conversions != nil {
		return nil, err // the file does not say whose customers they are
	}
	history, err := db.CategoryHistory(ctx, options.Period.To)
	if err != nil {
		return nil, err
	}
	b := newBuilder(options, categoryaudit.MovesIn(history), mostHeldBytes)
	defer b.people.close()
	card := b.card
	b.scope, card.Client = db.Scope(), cmp.Or(db.Scope().Account, db.Scope().Business)
	all := aggregate.Span{From: card.Before.From.Add(-memory), To: card.Now.To}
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
	if err := b.people.histories(card.addHistory); err != nil {
		return nil, err
	}
	for _, f := range []*Figures{&card.Now, &card.Before} {
		f.Clicks, err = db.Clicks(ctx, f.Span)
		if err != nil {
			return nil, err
		}
	}
	card.Audit, err = categoryaudit.Read(ctx, db, options.Period, options.Catalogue)
	return card, err
}

// builder counts at once what needs no history, and sorts the rest by person.
type builder struct {
	card   *Card
	moves  categoryaudit.Moves
	people *sorter
	scope  business.Scope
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
	return &builder{moves: moves, people: newSorter(mostHeld), card: &Card{
		Now: newFigures(period), Before: newFigures(before), AroundChange: options.AroundChange, Zone: options.Zone, Days: map[time.Time]Tally{},
		InputCaveats: options.Caveats,
	}}
}

func (b *builder) addOutcome(o reportdb.Outcome) error {
	e := event{person: o.Person, second: uint32(o.Time.Unix()), flags: b.flagsOf(o)}
	if b.card.FirstMessage.IsZero() || o.Time.Before(b.card.FirstMessage) {
		b.card.FirstMessage = o.Time
	}
	f, owner := b.card.period(o.Time), b.owner(o.Account)
	if f != nil && e.flags.has(isMarketing) {
		name, date, tally := o.Campaign, b.card.date(o.Time), e.tally()
		if name == pipeline.Unknown {
			name = o.Journey
		}
		name, o.Segment = qualify(owner, name), qualify(owner, o.Segment)
		f.Marketing = f.Marketing.plus(tally)
		f.ByCampaign[name] = f.ByCampaign[name].plus(tally)
		f.BySegment[o.Segment] = f.BySegment[o.Segment].plus(tally)
		b.card.Days[date] = b.card.Days[date].plus(tally)
		f.Read += oneIf(o.Read)
		f.UnknownCategory += oneIf(o.Category == pipeline.Unknown)
		f.ToOptedOut += oneIf(o.Code == person.CodeOptedOut)
		if e.flags.has(isUnread) {
			f.Unread[o.Code]++
		}
	}
	if e.flags.has(isAnonymous) {
		b.card.addHistory([]event{e})
		return nil
	}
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
	return b.people.add(b.owner(r.Account), e)
}
