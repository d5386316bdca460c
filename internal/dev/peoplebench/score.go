package peoplebench

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"capwatch/pipeline"
)

// Incident is the truth of one. It deserves a page if it adds 50 caps, 8 points and 30%.
type Incident struct {
	Account      string   `json:"account"`
	Kind         string   `json:"kind"`
	DeservesPage bool     `json:"deserves_page"`
	Start        int64    `json:"start"`
	End          int64    `json:"end"`
	RightCauses  []string `json:"right_cause_kinds"`
	Campaigns    []string `json:"campaigns_or_journeys"`
	Templates    []string `json:"templates"`
}

// names reports whether a page is about the incident, up to six hours after its end.
func (in Incident) names(page pipeline.Alert) bool {
	wholeSender := page.Scope == pipeline.ScopeAccount || page.Scope == pipeline.ScopeNumber
	touched := wholeSender || slices.Contains(in.Campaigns, page.Name) || slices.Contains(in.Templates, page.Name)
	start := in.Start
	if page.Rule == pipeline.RuleMetaNotice { // which may come before the first message that it bears on
		start -= hour
	}
	return page.Account == in.Account && touched && page.FiredAt.Unix() >= start && page.FiredAt.Unix() <= in.End+6*hour
}

// Tally counts the incidents that deserve a page.
type Tally struct{ Incidents, Caught, RightCause, ExtraPages int }

// Score is how some pages compare with the truth.
type Score struct {
	Tally
	ByKind       map[string]Tally
	FalsePages   []pipeline.Alert
	Warnings     map[string]int // by rule
	AccountWeeks float64
}

// Add takes the alerts of one world, in the order fired.
func (s *Score) Add(truth []Incident, alerts []pipeline.Alert, accountWeeks float64) {
	if s.ByKind == nil {
		s.ByKind, s.Warnings = map[string]Tally{}, map[string]int{}
	}
	s.AccountWeeks += accountWeeks
	var pages []pipeline.Alert
	for _, alert := range alerts {
		switch {
		case alert.Severity == pipeline.SeverityWarning:
			s.Warnings[alert.Rule]++
		case alert.PartOf == nil:
			pages = append(pages, alert)
			if !slices.ContainsFunc(truth, func(in Incident) bool { return in.names(alert) }) {
				s.FalsePages = append(s.FalsePages, alert)
			}
		}
	}
	for _, in := range truth {
		if in.DeservesPage {
			own := slices.DeleteFunc(slices.Clone(pages), func(page pipeline.Alert) bool { return !in.names(page) })
			s.Tally, s.ByKind[in.Kind] = s.with(in, own), s.ByKind[in.Kind].with(in, own)
		}
	}
}

func (t Tally) with(in Incident, pages []pipeline.Alert) Tally {
	if t.Incidents++; len(pages) == 0 {
		return t
	}
	t.Caught, t.ExtraPages = t.Caught+1, t.ExtraPages+len(pages)-1
	if slices.Contains(in.RightCauses, pages[0].FirstCauseKind) {
		t.RightCause++
	}
	return t
}

// Figures returns the share caught, the false pages an account-week, the extra pages a catch and the share of right causes.
func (s *Score) Figures() (caught, falsePages, extraPages, rightCause float64) {
	catches := float64(s.Caught)
	return catches / float64(s.Incidents), float64(len(s.FalsePages)) / s.AccountWeeks, float64(s.ExtraPages) / catches, float64(s.RightCause) / catches
}

func (s *Score) String() string {
	var b strings.Builder
	caught, falsePages, extraPages, rightCause := s.Figures()
	fmt.Fprintf(&b, "caught %.0f%% of %d; %.3f false pages an account-week; %.2f extra pages a catch; right cause %.0f%%; warnings %v\n",
		100*caught, s.Incidents, falsePages, extraPages, 100*rightCause, s.Warnings)
	for _, kind := range slices.Sorted(maps.Keys(s.ByKind)) {
		t := s.ByKind[kind]
		fmt.Fprintf(&b, "  %-18s caught %3d of %3d, right cause %3d, extra pages %3d\n", kind, t.Caught, t.Incidents, t.RightCause, t.ExtraPages)
	}
	return b.String()
}
