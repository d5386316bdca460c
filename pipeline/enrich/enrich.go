// Package enrich completes each fact on its own: labels, country and person.
// Choosing among the facts of one message is left to the fold in SQL.
package enrich

import (
	"cmp"

	"capwatch/internal/format/listkey"
	"capwatch/pipeline"
	"capwatch/pipeline/phone"
)

// Lists are the user's files as they stand. Each may be nil.
type Lists struct {
	Catalogue *Catalogue
	Segments  *Segments
	// Businesses names each account's business, for the rows that hold for one client alone.
	Businesses interface{ Of(account string) string }
}

// Enricher keeps a cache, and so serves one goroutine.
type Enricher struct {
	callbacks *callbackReader
	lists     func() Lists
}

// New returns an Enricher that calls lists, unless it is nil, once for each batch.
func New(config Config, lists func() Lists) *Enricher {
	if lists == nil {
		lists = func() Lists { return Lists{} }
	}
	return &Enricher{callbacks: newCallbackReader(config), lists: lists}
}

// Enrich completes a batch in place. Doing it twice changes nothing.
func (e *Enricher) Enrich(batch *pipeline.Batch) {
	lists := e.lists()
	for i := range batch.Facts {
		e.enrichFact(&batch.Facts[i], lists)
	}
	for i := range batch.Inbound {
		identify(&batch.Inbound[i].Contact)
		identify(&batch.Inbound[i].Previous)
	}
	for i := range batch.Preferences {
		identify(&batch.Preferences[i].Contact)
	}
	for i := range batch.Templates {
		normaliseTemplateEvent(&batch.Templates[i])
	}
}

func (e *Enricher) enrichFact(fact *pipeline.Fact, lists Lists) {
	identify(&fact.Contact)
	fact.Country = phone.Country(fact.Phone, fact.UserID)
	fact.Billed = billedCategory(fact.Billed)

	labels := &fact.Labels
	labels.Category = Category(labels.Category)
	labels.Language = Language(labels.Language)
	if fact.Callback != "" {
		fillBlanks(labels, e.callbacks.labels(fact.Callback))
	}

	// The account's own rows come first, then its business's, and then everybody's.
	owners := make([]listkey.Owner, 0, 3)
	if lists.Businesses != nil {
		account := cmp.Or(fact.Account, pipeline.Unknown)
		owners = append(owners, listkey.Of(account, ""), listkey.Of("", lists.Businesses.Of(account)))
	}
	fact.Listed = pipeline.Listed{}
	for _, owner := range append(owners, 0) {
		lists.fill(fact, owner)
	}
}

// fill gives a fact what it still lacks, from one owner's rows.
func (l Lists) fill(fact *pipeline.Fact, owner listkey.Owner) {
	listed := &fact.Listed
	if listed.Category == "" && l.Catalogue != nil && fact.Labels.Template != "" {
		listed.Category, listed.Language = l.Catalogue.lookup(owner.Template(fact.Labels.Template), fact.Labels.Language)
	}
	if listed.Segment == "" {
		listed.Segment = l.Segments.lookup(owner.Person(fact.Person))
	}
	if listed.Segment == "" && l.Segments != nil && fact.Phone != "" {
		listed.Segment = l.Segments.lookup(owner.Person(phone.Person("", fact.UserID)))
	}
}

func identify(contact *pipeline.Contact) {
	contact.Person = phone.Person(contact.Phone, contact.UserID)
}

func fillBlanks(labels *pipeline.Labels, from pipeline.Labels) {
	labels.Template = cmp.Or(labels.Template, from.Template)
	labels.Language = cmp.Or(labels.Language, from.Language)
	labels.Category = cmp.Or(labels.Category, from.Category)
	labels.Campaign = cmp.Or(labels.Campaign, from.Campaign)
	labels.Segment = cmp.Or(labels.Segment, from.Segment)
	labels.Journey = cmp.Or(labels.Journey, from.Journey)
}

func normaliseTemplateEvent(event *pipeline.TemplateEvent) {
	event.Language = Language(event.Language)
	switch event.Change {
	case pipeline.TemplateCategory, pipeline.TemplateCategoryNotice, pipeline.TemplateListed:
		event.Value = Category(event.Value)
		event.Previous = Category(event.Previous)
	}
}
