package detect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"capwatch/pipeline"
)

// This file is the InputStopped rule, which runs on the real clock.

const (
	inputEvery = 30
	// shortestSilence leaves room for a slow webhook, and longestSilence ends the wait for a sender who has left.
	shortestSilence = 10 * minute
	longestSilence  = day + 12*hour
	freshImport     = 6 * hour
	// dueMessages on a past day make the same hours today look empty for a reason.
	dueMessages = 20
	// Input is refused if nine in ten of at least this many items are.
	fewestRefused = 20
)

// volume is how many messages there have been, block by block.
type volume struct {
	first, newest int64 // windows
	blocks        []blockVolume
}

type blockVolume struct{ block, messages int32 }

func (v *volume) note(start int64) {
	v.first, v.newest = min(cmp.Or(v.first, start), start), max(v.newest, start)
}

// add takes the windows in order, once they can no longer change.
func (v *volume) add(start int64, messages uint32) {
	block := int32(start / blockLength)
	if len(v.blocks) == 0 || v.blocks[len(v.blocks)-1].block != block {
		v.blocks = append(v.blocks, blockVolume{block: block})
	}
	v.blocks[len(v.blocks)-1].messages += int32(messages)
}

// from returns the blocks that start at a time or later.
func (v *volume) from(at int64) []blockVolume {
	i, _ := slices.BinarySearchFunc(v.blocks, at, func(b blockVolume, at int64) int { return cmp.Compare(int64(b.block)*blockLength, at) })
	return v.blocks[i:]
}

func (v *volume) forget(now int64) { v.blocks = v.from(now - 10*day) }

// overdue reports whether the hours since the newest message were busy a week ago, and on five days
// of the seven. With a shorter history, it takes all of at least two days.
func (v *volume) overdue(clock int64) bool {
	silence := clock - v.newest
	days := min(7, (v.newest-v.first)/day)
	if v.newest == 0 || silence < shortestSilence || silence > longestSilence || days < 2 {
		return false
	}
	until := clock - silence/4 // a campaign may be late, and the longer the gap before it the later
	var busy int64
	for back := days; back > 0; back-- {
		var messages int32
		for _, b := range v.from(v.newest + windowLength - back*day) {
			if int64(b.block+1)*blockLength > until-back*day {
				break
			}
			messages += b.messages
		}
		if messages >= dueMessages {
			busy++
		} else if back == 7 {
			return false
		}
	}
	return busy >= min(5, days) && (days == 7 || busy == days)
}

// inputWatch is the rule's state.
type inputWatch struct {
	checkedAt int64
	refused   string   // the cause, while input is being refused
	overdue   []string // accounts
}

// watchInput raises one alert if all accounts have stopped, and otherwise one for each that has.
func (d *Detector) watchInput(clock int64, feed Feed) {
	w := &d.input
	if clock < w.checkedAt+inputEvery {
		return
	}
	w.checkedAt, w.refused = clock, ""
	if feed.Refused >= fewestRefused && feed.Refused >= 9*feed.Accepted {
		w.refused = fmt.Sprintf("Ingest has refused %s of the last %s items.", count(feed.Refused), count(feed.Refused+feed.Accepted))
		d.inputStopped(pipeline.Unknown, clock, clock)
	}
	if d.settled < clock-minute {
		return // the windows are behind, so their silence says nothing
	}
	var overdue []string
	for _, name := range slices.Sorted(maps.Keys(d.index.accounts)) {
		v := &d.index.accounts[name].volume
		// A new installation is given old logs first. That they end is no news.
		if onlyImported := instant(v.newest + freshImport).Before(feed.FirstInput); !onlyImported && v.overdue(clock) {
			overdue = append(overdue, name)
		}
	}
	w.overdue = overdue
	// Once everything has stopped, and for a while after, one alert stands for the accounts that have none of their own.
	several := len(d.index.accounts) > 1
	allStopped := several && d.stoppedSince(pipeline.Unknown, clock-2*hour)
	if several && d.index.newest <= clock-shortestSilence && (len(overdue) > 1 || allStopped && len(overdue) > 0) {
		d.inputStopped(pipeline.Unknown, d.index.newest, clock)
		allStopped = true
	}
	for _, name := range overdue {
		if !allStopped && w.refused == "" || name != pipeline.Unknown && d.stoppedSince(name, clock-5*minute) {
			d.inputStopped(name, d.index.accounts[name].volume.newest, clock)
		}
	}
}

// silenceBrakes slows the accounts whose statuses are overdue, since a bad campaign of theirs would not be seen.
// A stop would never end for a sender who had only paused: it takes a status to show that they arrive.
func (d *Detector) silenceBrakes(clock int64) (brakes []Brake) {
	const reason = "No statuses have come when they were due, so capwatch may not see this traffic."
	for _, name := range d.input.overdue {
		account := d.index.accounts[name]
		if account != nil && account.volume.overdue(clock) && d.index.withoutWindows(name, pipeline.Unknown).watchedBy(pipeline.RuleInputStopped, clock) {
			brakes = append(brakes, Brake{Account: name, Scope: pipeline.ScopeAccount, Name: name, Advice: AdviceSlow, Reason: reason})
		}
	}
	return brakes
}

// stoppedSince reports whether an account's InputStopped has been in trouble since a time.
func (d *Detector) stoppedSince(account string, since int64) bool {
	return slices.ContainsFunc(d.incidents.byAccount[account], func(in *incident) bool {
		return in.lead.Rule == pipeline.RuleInputStopped && in.lastBad > since
	})
}

func (d *Detector) inputStopped(account string, since, clock int64) {
	if about := d.index.withoutWindows(account, pipeline.Unknown); about.watchedBy(pipeline.RuleInputStopped, clock) {
		d.take(signal{
			episode: episode{open: true, since: since, openedAt: clock, lastBad: clock},
			track:   &track{trackKey: wholeAccount(kindInput, account)}, severity: pipeline.SeverityCritical, worst: about,
		})
	}
}

// resumed reports whether an account, or any for Unknown, has had a message since a time.
func (index *seriesIndex) resumed(account string, since int64) bool {
	if a := index.accounts[account]; a != nil && account != pipeline.Unknown {
		return a.volume.newest > since
	}
	return index.newest > since
}

func (w *inputWatch) diagnosis() diagnosis {
	if w.refused != "" {
		return diagnosis{template: pipeline.Unknown, kind: pipeline.CauseOther, cause: w.refused,
			action: "Run capwatch rejects to see why. Once that is mended, requeue them."}
	}
	return diagnosis{template: pipeline.Unknown, kind: pipeline.CauseOther,
		cause:  "These hours had messages on most of the last days, and have none today. Either the sender has stopped, or its webhooks no longer arrive.",
		action: "Check that the sender runs, then the webhook endpoint, its secret and the app's subscription."}
}
