package audience

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"capwatch/internal/adapter/export"
	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/person"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline/phone"
	"capwatch/pipeline/suppress"
)

// insertLimit is how long after its stamp a fact may still be on its way in.
const insertLimit = time.Minute

// Suppression is one phone, or one user id that has no known phone.
type Suppression struct {
	Phone  string `json:"phone"`
	UserID string `json:"user_id"`
	Verdict
	Since *time.Time `json:"since"`
	// Tag is for the CRM. It is empty for someone who has been released.
	Tag             string `json:"tag"`
	TryOtherChannel bool   `json:"try_other_channel"`
}

// List is who is held back, or with a starting time, whose verdict has changed.
type List struct {
	At time.Time `json:"at"`
	// NextSince is the starting time with which the next run misses nothing.
	NextSince    time.Time     `json:"next_since"`
	Suppressions []Suppression `json:"suppressions"`

	zone *time.Location
}

// candidate is a person who may belong on the list.
type candidate struct {
	numbers      []uint64
	now, earlier []suppress.Event
	lastNews     time.Time
	isNew        bool // nothing of theirs was stored earlier
}

// Suppressions lists who is held back now. Unless since is zero it lists instead
// everyone whose verdict may differ from the one that the data gave at that time.
func (a *Advisor) Suppressions(ctx context.Context, since time.Time) (*List, error) {
	people, err := a.people(ctx)
	if err != nil {
		return nil, err
	}
	now, _ := resolveTime(time.Time{})
	from := earlier(cmp.Or(since, now), now)
	who := peopledb.Candidates{CappedSince: from.Add(-slices.Max(a.policy.Ladder)), FailedSince: from.Add(-30 * day), NorthAmerica: a.policy.USPause}
	if a.policy.PerDay > 0 || a.policy.PerWeek > 0 {
		who.MessagedSince = from.Add(-week)
	}
	contacts, err := people.Candidates(ctx, who)
	if err != nil {
		return nil, err
	}
	var candidates []candidate
	var numbers []uint64
	var history person.History
	err = people.Each(ctx, contacts, func(who *person.Person) {
		who.History(person.AsOf{}, &history)
		if history.IsEmpty() && a.scope.Business != "" {
			return // another business's
		}
		s := candidate{numbers: who.Numbers, now: eventsOf(nil, &history), lastNews: history.LastNews}
		if !since.IsZero() {
			who.History(person.AsOf{StoredBefore: since}, &history)
			s.earlier, s.isNew = eventsOf(nil, &history), history.IsEmpty()
		}
		candidates, numbers = append(candidates, s), append(numbers, who.Numbers...)
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(slices.Min(a.numbers), slices.Min(b.numbers)) })
	aliases, err := people.Aliases(ctx, numbers)
	if err != nil {
		return nil, err
	}

	list := &List{At: now, NextSince: now.Add(-insertLimit), Suppressions: []Suppression{}, zone: a.Zone()}
	for _, s := range candidates {
		// News counts even if the verdict is as it was, since the last run may have seen it otherwise.
		news := !s.lastNews.Before(since) || slices.ContainsFunc(s.numbers, func(n uint64) bool { return !aliases[n].Linked.Before(since) })
		for _, row := range namesOf(s.numbers, aliases) {
			country := phone.Country(row.Phone[min(1, len(row.Phone)):], row.UserID)
			decision := a.policy.Decide(s.now, country, marketing.Category, now)
			listed := decision.Verdict != suppress.Send
			if !since.IsZero() {
				was := a.policy.Decide(s.earlier, country, marketing.Category, since)
				changed := was.Rule != decision.Rule || !was.Until.Equal(decision.Until)
				everHeld := listed || was.Verdict != suppress.Send
				listed = news || (listed && s.isNew) || (everHeld && changed)
			}
			if listed {
				row.Verdict, row.Since = verdictOf(decision), optional(decision.Since)
				row.Tag, row.TryOtherChannel = adviceFor(decision.Rule)
				list.Suppressions = append(list.Suppressions, row)
			}
		}
	}
	return list, nil
}

// namesOf gives a row to each phone, since a CRM may hold an old one, or to each
// user id if no phone is known.
func namesOf(numbers []uint64, aliases map[uint64]peopledb.Alias) (rows []Suppression) {
	userIDs := map[string]time.Time{}
	for _, number := range slices.Sorted(slices.Values(numbers)) {
		digits := strconv.FormatUint(number, 10)
		if phone.Person(digits, "") == number {
			rows = append(rows, Suppression{Phone: "+" + digits})
		} else if alias := aliases[number]; alias.UserID != "" {
			userIDs[alias.UserID] = alias.Seen
		}
	}
	newestFirst := slices.SortedFunc(maps.Keys(userIDs), func(a, b string) int { return cmp.Or(userIDs[b].Compare(userIDs[a]), cmp.Compare(a, b)) })
	if len(rows) == 0 {
		for _, id := range newestFirst {
			rows = append(rows, Suppression{UserID: id})
		}
	} else if len(newestFirst) > 0 {
		for i := range rows {
			rows[i].UserID = newestFirst[0]
		}
	}
	return rows
}

// adviceFor suggests another channel only where Meta is what stands in the way.
func adviceFor(rule suppress.Rule) (tag string, tryOtherChannel bool) {
	switch rule {
	case suppress.MetaLimit, suppress.USNumber, suppress.Unreachable, suppress.Holdout:
		return "whatsapp_" + string(rule), true
	case suppress.OptedOut, suppress.OwnLimit:
		return "whatsapp_" + string(rule), false
	}
	return "", false
}

// WriteTable writes the list as csv or xlsx.
func (l *List) WriteTable(format string, w io.Writer) error {
	table, err := export.NewWriter(format, w, []string{"phone", "user_id", "verdict", "reason", "since", "until", "tag", "try_other_channel"})
	if err != nil {
		return err
	}
	for _, s := range l.Suppressions {
		cells := []string{s.Phone, s.UserID, string(s.Verdict.Verdict), s.Reason, cell(s.Since), cell(s.Until), s.Tag, strconv.FormatBool(s.TryOtherChannel)}
		if err := table.Row(cells); err != nil {
			return err
		}
	}
	return table.Close()
}

// WriteText prints the list for a person.
func (l *List) WriteText(w io.Writer) error {
	var page strings.Builder
	for _, s := range l.Suppressions {
		fmt.Fprintf(&page, "%-16s  %-5s  %s", textfmt.Plain(cmp.Or(s.Phone, s.UserID)), s.Verdict.Verdict, s.Reason)
		if s.Until != nil {
			page.WriteString(", until " + clock(*s.Until, l.zone))
		}
		page.WriteString("\n")
	}
	fmt.Fprintf(&page, "%s at %s\n", textfmt.Plural(len(l.Suppressions), "recipient"), clock(l.At, l.zone))
	_, err := io.WriteString(w, page.String())
	return err
}
