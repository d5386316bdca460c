// Package peopledb reads, records and erases what is known of each person.
package peopledb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/commondb"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/person"
	"capwatch/internal/domain/templatecat"
	"capwatch/pipeline"
)

// DB is this part of the store.
type DB struct {
	commondb.DB
	store *store.Store
}

// New wraps a connection.
func New(s *store.Store) DB { return DB{commondb.New(s), s} }

// In returns a DB about the people of the scope's business.
func (d DB) In(scope business.Scope) DB { return DB{d.DB.In(scope.Whole()), d.store} }

// People reads what is known of persons. It holds the watched codes and Meta's
// categories as they were when it was made, so keep one for seconds only.
type People struct {
	db         DB
	rules      person.Rules
	stored     uint64
	anyUnnamed bool // whether some fact names no recipient

	withoutErased bool // for aggregate, which may read neither their opt-outs nor the keys
	eraseKeys     []string
	*remembered
}

// remembered is what the readers of all businesses share.
type remembered struct {
	erasedMu   sync.Mutex
	erased     *erasedOptOuts
	hasHistory sync.Map // by business, once it is known to
}

// In returns a reader of the persons of the scope's business.
func (p *People) In(scope business.Scope) *People {
	scoped := *p
	scoped.db, scoped.rules.Scope = p.db.In(scope), scope.Whole()
	return &scoped
}

// People returns a reader of persons. eraseKeys are the keys to the opt-outs of
// erased people, besides any in the database.
func (d DB) People(ctx context.Context, eraseKeys []string) (*People, error) {
	p := &People{db: d, rules: person.Rules{Scope: d.Scope()}, eraseKeys: eraseKeys, remembered: new(remembered)}
	var reads errgroup.Group
	reads.Go(func() (err error) {
		p.erased, err = d.readErased(ctx, eraseKeys)
		return err
	})
	reads.Go(func() error { return p.readOverview(ctx) })
	reads.Go(func() error { return p.readCategories(ctx) })
	err := reads.Wait()
	if wrong, ok := errors.AsType[*pipeline.SettingError](err); ok {
		return nil, wrong
	}
	return p, store.Failed("read the watched codes, the categories and erased people's opt-outs", err)
}

func (p *People) readOverview(ctx context.Context) error {
	const query = "SELECT argMax(watched_codes, revision), toBool(0 IN (SELECT person FROM person_facts WHERE person = 0 LIMIT 1)),\n" +
		"assumeNotNull((SELECT count() FROM person_facts)) FROM policy"
	return p.db.store.Conn.QueryRow(ctx, query).Scan(&p.rules.Watched, &p.anyUnnamed, &p.stored)
}

// Stored is how many facts and replies there were, of all businesses.
func (p *People) Stored() uint64 { return p.stored }

// factsAccount is the account of a row of person_facts. A reply has none.
const factsAccount = `splitByChar('\0', labels)[1]`

// AnyHistory reports whether any message or reply of the business is stored.
func (p *People) AnyHistory(ctx context.Context) (bool, error) {
	name := p.db.Scope().Business
	_, found := p.hasHistory.Load(name)
	for _, rows := range []string{"person_facts WHERE " + p.db.InScope(factsAccount), "inbound_messages WHERE type != 'system' AND " + p.db.InScope("account")} {
		if found {
			break
		}
		if err := p.db.store.Row(ctx, "whether any history is stored", "SELECT toBool(count()) FROM (SELECT 1 FROM "+rows+" LIMIT 1)", nil, &found); err != nil {
			return false, err
		}
	}
	if found {
		p.hasHistory.Store(name, true)
	}
	return found, nil
}

// CheckBusiness refuses a business that may be mistyped: nobody has opted out of that.
func (p *People) CheckBusiness(ctx context.Context) error {
	scope := p.db.Scope()
	if scope.Business == "" || scope.Directory.Lists(scope.Business) {
		return nil
	}
	if found, err := p.AnyHistory(ctx); found || err != nil {
		return err
	}
	return business.NotFound("any stored message")
}

func (p *People) readCategories(ctx context.Context) error {
	const query = "SELECT account, template, language, toUInt32(since), category, toBool(firm) FROM template_categories ORDER BY since DESC"
	records := map[templatecat.Key][]templatecat.Record{}
	err := p.db.store.Each(ctx, query, nil, func(scan store.Scanner) error {
		var key templatecat.Key
		var record templatecat.Record
		err := scan(&key.Account, &key.Template, &key.Language, &record.Since, &record.Category, &record.Confirmed)
		records[key] = append(records[key], record)
		return err
	})
	p.rules.Categories = templatecat.NewIndex(records)
	return err
}

// Category returns Meta's category for a template in a scope, at a time. It is "" if there is
// none, or if the template's translations or accounts differ.
func (p *People) Category(scope business.Scope, template string, at time.Time) string {
	accounts := []string{""} // any
	if !scope.Whole().IsAll() {
		accounts = scope.Accounts()
	}
	return p.rules.Categories.Agreed(accounts, template, person.UnixSeconds(at))
}

// peoplePerQuery bounds memory. Persons are taken in order, so each query reads
// mostly its own stretch of the table.
const peoplePerQuery = 125_000

// Each calls visit once for each person among contacts, in any order, from one goroutine.
// Empty contacts are skipped. To keep a person, copy it.
func (p *People) Each(ctx context.Context, contacts []pipeline.Contact, visit func(*person.Person)) error {
	persons, err := p.db.Identify(ctx, contacts)
	if err != nil {
		return fmt.Errorf("follow the links between phones and user ids: %w", err)
	}
	// Two chunks load while one is visited, so that the server and this process both keep busy.
	loaded := make(chan []person.Person)
	go func() {
		defer close(loaded)
		loading, ctx := errgroup.WithContext(ctx)
		loading.SetLimit(2)
		for some := range slices.Chunk(persons, peoplePerQuery) {
			loading.Go(func() error {
				err := p.load(ctx, some)
				if err == nil {
					loaded <- some
				}
				return err
			})
		}
		err = loading.Wait()
	}()
	for some := range loaded {
		for i := range some {
			visit(&some[i])
			some[i] = person.Person{}
		}
	}
	return store.Failed("read people's history", err)
}
