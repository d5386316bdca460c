package scorecard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
)

const (
	mostAdvice = 3
	// fewestToAdvise is the least number of lost messages that is worth a recommendation.
	fewestToAdvise = 30
	// A group is worse only if it is so by this factor, and by this many standard
	// errors. That is strict because the worst of many groups is picked.
	leastFactor, leastErrors = 1.25, 4
)

// advice is one recommendation.
type advice struct {
	Action, Evidence string
	// lost is how many failed messages the action bears on. It ranks the advice.
	lost int64
}

// advise returns the weightiest recommendations that the figures support, which may be none. more are those that take more than the figures.
func advise(f *Figures, more ...advice) []advice {
	if !f.Marketing.capRate().enough() {
		return nil
	}
	all := slices.Clone(more)
	for _, rule := range []func(*Figures) advice{
		getReasons, stopEarlyRetries, dropUSNumbers, mendTemplates, dropOptedOut, sendLessOften, restNonReaders, reviewCampaign, reviewSegment,
	} {
		all = append(all, rule(f))
	}
	all = slices.DeleteFunc(all, func(a advice) bool { return a.lost < fewestToAdvise })
	slices.SortStableFunc(all, func(a, b advice) int { return cmp.Compare(b.lost, a.lost) })
	// This one prevents no cap, so it comes last.
	if a := useFallback(f); a.lost >= fewestToAdvise {
		all = append(all, a)
	}
	return all[:min(len(all), mostAdvice)]
}

// excess is how many more of worse were capped than at better's rate, or zero if that is not clear.
func excess(worse, better Tally) int64 {
	high, low := worse.capRate(), better.capRate().ceiling()
	if high.errorsAbove(low) < leastErrors || high.value() < leastFactor*low.value() {
		return 0
	}
	return worse.Capped - int64(low.value()*float64(worse.Sent))
}

// contrast words two groups. The subject is plural, and others follows "for".
func contrast(action, subject string, worse Tally, others string, better Tally) advice {
	lost := excess(worse, better)
	return advice{action, fmt.Sprintf("%s were capped %s of the time (%s of %s), against %s for %s. The gap is about %s lost messages.",
		subject, worse.capRate().percent(), textfmt.Count(worse.Capped), textfmt.Count(worse.Sent),
		atMost(better.capRate()), others, textfmt.Count(roughly(lost))), lost}
}

// atMost writes the rate that a gap is measured from.
func atMost(r ratio) string {
	if r.unread == 0 {
		return r.percent()
	}
	return "at most " + r.ceiling().percent()
}

// roughly keeps two figures of an estimate.
func roughly(n int64) int64 {
	unit := int64(1)
	for n/unit >= 100 {
		unit *= 10
	}
	return (n + unit/2) / unit * unit
}

func weightier(a, b advice) advice {
	if b.lost > a.lost {
		return b
	}
	return a
}

func getReasons(f *Figures) advice {
	return advice{"Ask your provider for Meta's error code on each failure",
		fmt.Sprintf("%s failed for a reason that could not be read, so nobody can tell how many were caps, or whom to leave out.",
			textfmt.Plural(f.Marketing.Unread, "message")), f.Marketing.Unread}
}

// stopEarlyRetries holds however well those retries did: Meta's rule is not up to the data.
func stopEarlyRetries(f *Figures) advice {
	early := sum(f.ByWait[:earlyWaits])
	return advice{"Wait at least 24 hours after a cap before sending again",
		fmt.Sprintf("%s went to people capped less than a day before, and %s of them were capped again. Meta asks for 24 hours, and early retries can prolong the block.",
			textfmt.Plural(early.Sent, "message"), textfmt.Count(early.Capped)), early.Capped}
}

func dropUSNumbers(f *Figures) advice {
	lost := f.Causes[marketing.CauseUS]
	return advice{"Take US numbers off the WhatsApp marketing lists",
		fmt.Sprintf("%s to US numbers were capped. Meta delivers no marketing there, so those people need another channel.", textfmt.Plural(lost, "message")), lost}
}

func mendTemplates(f *Figures) advice {
	lost := f.Causes[marketing.CauseRecategorised]
	return advice{"Rewrite the templates that Meta treats as marketing",
		fmt.Sprintf("%s of templates meant as utility or authentication were capped. The template audit below names them.", textfmt.Plural(lost, "message")), lost}
}

func dropOptedOut(f *Figures) advice {
	return advice{"Remove people who have opted out from the lists",
		fmt.Sprintf("%s failed because the person had already stopped your marketing.", textfmt.Plural(f.ToOptedOut, "message")), f.ToOptedOut}
}

func sendLessOften(f *Figures) (best advice) {
	for limit := 1; limit <= mostFrequent; limit++ {
		best = weightier(best, contrast(fmt.Sprintf("Try a limit of %s per person per week", textfmt.Plural(limit, "marketing message")),
			fmt.Sprintf("Messages to people who had already got %d or more that week", limit), sum(f.ByFrequency[limit:]), "the rest", sum(f.ByFrequency[:limit])))
	}
	return best
}

func restNonReaders(f *Figures) advice {
	return contrast("Send less to people who do not read your messages", "Messages to people who had left that week's messages unread",
		f.ByEngagement[leftUnread], "people who had read or written", sum(f.ByEngagement[:leftUnread]))
}

func reviewCampaign(f *Figures) advice {
	return worstOf(f.ByCampaign, f.Marketing, "Review the audience of “%s” before it runs again", "Its messages", "all other marketing")
}

func reviewSegment(f *Figures) advice {
	return worstOf(f.BySegment, f.Marketing, "Send less to the segment “%s”", "Messages to it", "the rest")
}

func worstOf(groups map[string]Tally, all Tally, action, subject, others string) (best advice) {
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		group := groups[name]
		if name != pipeline.Unknown && excess(group, all.minus(group)) > best.lost {
			best = contrast(fmt.Sprintf(action, textfmt.Plain(name)), subject, group, others, all.minus(group))
		}
	}
	return best
}

func useFallback(f *Figures) advice {
	return advice{"Reach capped people by another channel that they agreed to, such as email",
		fmt.Sprintf("Of %s people who were capped, %s were not reached again by the marketing that this page counts.",
			textfmt.Count(f.PeopleCapped), textfmt.Count(f.PeopleUnreached)), f.PeopleUnreached}
}
