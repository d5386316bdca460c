package scorecard

import (
	"fmt"

	"capwatch/internal/base/textfmt"
)

// tile is one headline figure.
type tile struct {
	Name, Note    string // Note is its footnote's id
	Value, Detail string
	Change        string
	Tone          string // good, bad or empty
	Before        string
}

// dash stands for a figure that the input cannot give.
const dash = "–"

// Which way a figure should move.
const (
	lessIsBetter = -1
	neither      = 0
	moreIsBetter = 1
)

// figure defines a tile. With no whole, it is a plain count.
type figure struct {
	name, note, of string
	better         int
	measure        func(*Figures) ratio
}

func (c *Card) tiles() []tile {
	sent := c.tile(figure{"Marketing sent", "sent", "", neither, func(f *Figures) ratio { return ratio{part: f.Marketing.Sent} }}, c.coverage())
	all := c.Now.Marketing
	if all.capRate().enough() && c.seen.has(isDelivered) {
		sent.Detail = textfmt.Percent(all.Delivered, all.Sent) + " delivered"
	}
	tiles := []tile{sent}
	// Without the week before it, the earlier period's retries are undercounted.
	retries := c.coverage()
	if retries == wholeData && c.FirstMessage.After(c.Before.From.Add(-memory+day)) {
		retries = partData
	}
	ofRetries := "retries"
	if c.Now.Marketing.Unread > 0 {
		ofRetries = "known retries"
	}
	ofDelivered := func(count func(*Figures) int64) func(*Figures) ratio {
		return func(f *Figures) ratio { return ratio{part: count(f), whole: f.Marketing.Delivered} }
	}
	// A kind of event that the input lacks was more likely never exported than never happened.
	reaction := func(name, note string, better int, now, before bool, count func(*Figures) int64) tile {
		if !now {
			return tile{Name: name, Note: note, Value: dash, Detail: "The input has none"}
		}
		covered := c.coverage()
		if !before {
			covered = noData
		}
		return c.tile(figure{name, note, "delivered", better, ofDelivered(count)}, covered)
	}
	again := tile{Name: "Capped again on retry", Note: "retry", Value: dash, Detail: "The input shows no retries"}
	if c.knowsRetries() {
		again = c.tile(figure{again.Name, again.Note, ofRetries, lessIsBetter, (*Figures).cappedAgain}, retries)
	}
	clicks := reaction("Link clicks", "clicks", moreIsBetter, c.Now.Clicks+c.Before.Clicks > 0, c.Before.Clicks > 0, func(f *Figures) int64 { return f.Clicks })
	if c.Campaign != nil {
		clicks.Detail = "Not counted by campaign"
	}
	return append(tiles,
		c.tile(figure{"Capped", "capped", "sent", lessIsBetter, func(f *Figures) ratio { return f.Marketing.capRate() }}, c.coverage()),
		again,
		reaction("Opt-outs", "optouts", lessIsBetter, c.seen.has(isOptOut), c.seenBefore.has(isOptOut), func(f *Figures) int64 { return f.OptOuts }),
		reaction("Read", "read", moreIsBetter, c.seen.has(isRead), c.seenBefore.has(isRead), func(f *Figures) int64 { return f.Read }),
		reaction("Replies", "replies", moreIsBetter, c.named && c.seen.has(isReply|isDelivered), c.seenBefore.has(isReply), func(f *Figures) int64 { return f.Replies }),
		clicks, c.conversionsTile())
}

// cappedAgain is a floor if any failure is unread, since a retry is known only by the cap before it.
func (f *Figures) cappedAgain() ratio {
	rate := sum(f.ByWait[:]).capRate()
	rate.unread = f.Marketing.Unread
	return rate
}

func (c *Card) conversionsTile() tile {
	t := tile{Name: "Fallback conversions", Note: "conversions", Value: dash, Detail: "No file was supplied"}
	if c.Conversions == nil {
		return t
	}
	if len(c.Now.ByChannel) == 0 { // more likely the wrong file than a fall to zero
		t.Detail = "The file has no row in this period"
		return t
	}
	// Conversions are sparse, so the file need only reach the first quarter of the earlier period.
	covered := noData
	if c.Campaign == nil && c.Conversions.First.Before(c.Before.From.Add(c.Before.To.Sub(c.Before.From)/4)) {
		covered = wholeData
	}
	t = c.tile(figure{t.Name, t.Note, "", neither, func(f *Figures) ratio { return ratio{part: f.conversions()} }}, covered)
	if c.Conversions.HasPeople && c.named {
		t.Detail = textfmt.Count(c.Now.ConversionsAfterCap) + " by capped people"
	} else if !c.Conversions.HasTotals {
		t.Detail = "One for each row of the file"
	}
	return t
}

func (c *Card) tile(f figure, covered coverage) tile {
	now, before := f.measure(&c.Now), f.measure(&c.Before)
	t := tile{Name: f.name, Note: f.note, Value: now.count()}
	switch {
	case f.of == "" || now.whole == 0 && now.part > 0:
	case now.enough() && !now.unknown():
		t.Detail = now.finePercent() + " of " + f.of
	default:
		t.Detail = fmt.Sprintf("of %s %s", textfmt.Count(now.whole), f.of)
	}
	if covered == noData {
		return t
	}
	if covered == wholeData {
		t.Before = "Before: " + before.count()
		if f.of == "" && before.part >= fewestForRate {
			t.Change = fmt.Sprintf("%+.0f%%", 100*(ratio{part: now.part, whole: before.part}.value()-1))
		}
	}
	if !now.enough() || !before.enough() || now.unknown() || before.unknown() {
		return t
	}
	if t.Before == "" {
		t.Before = "Before: " + before.finePercent()
	} else {
		t.Before += " (" + before.finePercent() + ")"
	}
	moved := direction(now, before)
	t.Change = [...]string{"▼ Rate is down", "No clear change", "▲ Rate is up"}[moved+1]
	t.Tone = [...]string{"bad", "", "good"}[moved*f.better+1]
	return t
}

// finePercent keeps two figures of a small rate.
func (r ratio) finePercent() string {
	if r.unread == 0 && r.part > 0 && r.value() < 0.01 {
		return fmt.Sprintf("%.2f%%", 100*r.value())
	}
	return r.percent()
}
