package person

import (
	"cmp"
	"slices"
	"time"

	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
	"capwatch/pipeline/suppress"
)

// Where a stop or a resume came from. The words are stored, and so are fixed.
const (
	SourceReply    = "reply"    // a stop word or a start word
	SourceProvider = "provider" // a provider's event or code
	SourceManual   = "manual"   // opt-out and opt-in
	SourceRefusal  = "131050"   // only a stop
	SourceErased   = "erased"   // only a stop, kept when its person was erased
	SourceDelivery = "delivery" // only a resume: marketing that Meta delivered
)

// Preference is a stop or a resume.
type Preference struct {
	Time            time.Time
	Stop            bool
	Account, Source string
	ForAll          bool // it holds in every business

	Unsaved bool // it rests on a message's facts, which will expire
}

// mayLift says which stops a resume can undo, by their sources.
func mayLift(resume, stop string) bool {
	switch resume {
	case SourceReply, SourceProvider:
		// Meta goes on enforcing its own stops, and an erased one may have been Meta's.
		return stop == SourceReply || stop == SourceProvider || stop == SourceManual
	case SourceDelivery:
		// Meta knows nothing of the other stops, so delivering says nothing about them.
		return stop == SourceRefusal
	}
	return true
}

// reaches reports whether a resume was addressed to whoever a stop was.
func (h *History) reaches(resume, stop Preference) bool {
	directory := h.scope.Directory
	switch {
	case resume.Account == "" && (resume.Source == SourceManual || directory == nil):
		return true
	case stop.ForAll && h.scope.IsFleet(): // it still holds in the other businesses
		return false
	case stop.Account == "" || !h.scope.Has(stop.Account):
		return true
	case directory != nil && (resume.Source == SourceManual || stop.Source == SourceManual): // these are for a whole business
		return directory.Of(resume.Account) == directory.Of(stop.Account)
	}
	return resume.Account == stop.Account
}

// lifts leaves the times to the policy.
func (h *History) lifts(resume, stop Preference) bool {
	if resume.Stop || !mayLift(resume.Source, stop.Source) || !h.reaches(resume, stop) {
		return false
	}
	return len(suppress.StandingStops([]suppress.Event{{Kind: suppress.Stopped, Time: stop.Time}, {Kind: suppress.Resumed, Time: resume.Time}})) == 0
}

func (h *History) stands(p Preference) bool {
	return p.Stop && !slices.ContainsFunc(h.Preferences, func(resume Preference) bool { return h.lifts(resume, p) })
}

// StopEvents appends the stops that nothing has lifted to events.
func (h *History) StopEvents(events []suppress.Event) []suppress.Event {
	for _, p := range h.Preferences {
		if h.stands(p) {
			events = append(events, suppress.Event{Kind: suppress.Stopped, Time: p.Time, Account: p.Account})
		}
	}
	return events
}

// StandingStops returns the latest stop to each addressee that nothing has lifted.
func (h *History) StandingStops() (stops []Preference) {
	latestFirst := slices.SortedFunc(slices.Values(h.Preferences), func(a, b Preference) int {
		return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.Account, b.Account))
	})
	for _, p := range latestFirst {
		if h.stands(p) && !slices.ContainsFunc(stops, func(later Preference) bool { return later.Account == p.Account && later.ForAll == p.ForAll }) {
			stops = append(stops, p)
		}
	}
	return stops
}

// addDeliveries adds a resume for each message that is the first to lift a stop.
func (h *History) addDeliveries() {
	for _, stop := range h.Preferences {
		if !mayLift(SourceDelivery, stop.Source) || !h.stands(stop) {
			continue
		}
		for _, m := range h.Messages {
			resume := Preference{Time: m.Time, Account: m.SentBy, Source: SourceDelivery, Unsaved: true}
			if m.provesConsent && h.lifts(resume, stop) {
				h.Preferences = append(h.Preferences, resume)
				break
			}
		}
	}
}

// provesConsent reports whether Meta let this delivered message through as marketing, at a known time.
// It is stricter than marketing.Is, since a wrong yes would lift an opt-out.
func (m *messageFold) provesConsent(category string, disputed bool) bool {
	switch {
	case m.kinds == pipeline.KindRead: // a lone read may be of a message sent weeks before
		return false
	case m.billed != "": // what Meta did outranks any label
		return m.billed == marketing.Category
	}
	return category == marketing.Category || category == "" && !disputed
}

// TimeToOverrule dates a stop or resume after every opposite one. Times are whole
// seconds, and Meta's clock may be ahead of ours.
func (h *History) TimeToOverrule(stop bool, now time.Time) time.Time {
	at := now.Truncate(time.Second)
	for _, p := range h.Preferences {
		if p.Stop != stop && !p.Time.Before(at) {
			at = p.Time.Add(time.Second)
		}
	}
	return at
}
