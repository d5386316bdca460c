// Package categoryaudit finds utility and authentication templates that Meta treats as marketing, or may come to.
package categoryaudit

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/domain/business"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// Audit is the findings of one period. In its JSON, keys are only ever added and lists are never null.
type Audit struct {
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
	Checked  int       `json:"checked"`   // utility and authentication templates
	WithText int       `json:"with_text"` // those of them whose text is known
	Findings []Finding `json:"findings"`  // gravest first
	Note     string    `json:"note"`

	zone *time.Location // of the times in its text
}

// Finding is the evidence against one template of one account.
type Finding struct {
	Account  string `json:"account"`
	Business string `json:"business,omitempty"`
	Template string `json:"template"`
	Category string `json:"category"` // what it is or was meant to be
	// The counts are of messages sent under Category, and after a move of all the template's.
	Attempted       int64      `json:"attempted"`
	Capped          int64      `json:"capped"`
	BilledMarketing int64      `json:"billed_marketing"`
	MovedAt         *time.Time `json:"moved_at"`
	AnnouncedAt     *time.Time `json:"announced_at"`
	// CatalogueOutdated is set when Meta has it as marketing, and the catalogue file does not.
	CatalogueOutdated bool   `json:"catalogue_outdated"`
	Hints             []Hint `json:"hints"`

	texts []string
}

// Read audits the templates in the database and the catalogue, which may be empty.
func Read(ctx context.Context, db reportdb.DB, span aggregate.Span, catalogue []Entry) (*Audit, error) {
	uses, err := db.TemplateUses(ctx, span)
	if err != nil {
		return nil, err
	}
	history, err := db.CategoryHistory(ctx, span.To)
	if err != nil {
		return nil, err
	}
	return examine(span, db.Scope(), uses, history, catalogue), nil
}

// findings holds a finding, as yet perhaps empty, for each utility or authentication template.
type findings map[[2]string]*Finding

func (s findings) of(account, template, category string) *Finding {
	key := [2]string{cmp.Or(account, pipeline.Unknown), template}
	if s[key] == nil {
		s[key] = &Finding{Account: key[0], Template: template, Category: category}
	}
	return s[key]
}

func examine(span aggregate.Span, scope business.Scope, uses []reportdb.TemplateUse, history []pipeline.TemplateEvent, catalogue []Entry) *Audit {
	found, states := findings{}, statesOf(history)
	for _, use := range uses {
		if marketing.IsTransactional(use.Category) {
			found.of(use.Account, use.Template, use.Category)
		}
	}
	for _, s := range states {
		s.addFindings(found, span.From.Add(-reviewPeriod))
	}
	found.addCatalogue(catalogue, scope, states)
	for _, use := range uses {
		if f := found[[2]string{use.Account, use.Template}]; f != nil && (marketing.IsTransactional(use.Category) || f.MovedAt != nil || f.CatalogueOutdated) {
			f.Attempted += use.Attempted
			f.Capped += use.Capped
			f.BilledMarketing += use.BilledMarketing
		}
	}

	audit := &Audit{From: span.From.UTC(), To: span.To.UTC(), Checked: len(found), Findings: []Finding{}, Note: hintNote, zone: scope.Zone()}
	for _, f := range found {
		text := strings.TrimSpace(strings.Join(f.texts, "\n"))
		if text != "" {
			audit.WithText++
		}
		f.Hints = hintsIn(text)
		if f.Account != pipeline.Unknown {
			f.Business = scope.Directory.Of(f.Account)
		}
		if len(f.Evidence(time.UTC))+len(f.Hints) > 0 {
			audit.Findings = append(audit.Findings, *f)
		}
	}
	slices.SortFunc(audit.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Capped, a.Capped), cmp.Compare(b.BilledMarketing, a.BilledMarketing),
			cmp.Compare(len(b.Evidence(time.UTC)), len(a.Evidence(time.UTC))), cmp.Compare(a.Template, b.Template), cmp.Compare(a.Account, b.Account))
	})
	return audit
}
