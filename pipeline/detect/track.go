package detect

import "capwatch/pipeline"

const (
	// runGap without messages starts a new run.
	runGap = 30 * minute
	// longRun is the age from which a campaign is treated as a stream.
	longRun = 6 * hour
	// evidenceLife is the gap after which even a stream starts afresh.
	evidenceLife = 2 * hour
	// quietTime without a bad window ends an episode.
	quietTime = 30 * minute
)

// kind is what a track watches. Signals of one window are taken in this order,
// so the earlier kind names an incident that several see at once.
type kind uint8

const (
	kindDelivery     kind = iota // a number's failures that blame the sender
	kindNonMarketing             // a utility or authentication template
	kindRepeats                  // a campaign or a stream, for people who get it twice
	kindCampaign
	kindPooled     // the first messages of every campaign of a template
	kindStream     // a template's messages outside campaigns
	kindUnlabelled // a number's messages with neither campaign nor template
	kindAccount    // all of an account's marketing
	kindRetries
	kindLabels
	kindHigh
	// The rest have no windows.
	kindNotice
	kindInput
	kindFeed
)

func (k kind) rule() string {
	switch k {
	case kindDelivery:
		return pipeline.RuleDeliveryOutage
	case kindNonMarketing:
		return pipeline.RuleCappedNonMarketing
	case kindRetries:
		return pipeline.RuleEarlyRetries
	case kindLabels:
		return pipeline.RuleLabelsMissing
	case kindRepeats:
		return pipeline.RuleRepeatedSends
	case kindHigh:
		return pipeline.RuleCappedRateHigh
	case kindNotice:
		return pipeline.RuleMetaNotice
	case kindInput:
		return pipeline.RuleInputStopped
	case kindFeed:
		return pipeline.RulePipelineBlind
	}
	return pipeline.RuleCappedRateSpike
}

// memory is the gap in a track's traffic after which its tests start afresh.
func (k kind) memory() int64 {
	switch k {
	case kindAccount:
		return day + 6*hour // from one day's campaign to the next
	case kindHigh:
		return 8 * day
	}
	return evidenceLife
}

// lasting reports whether a kind's trouble outlives the pauses between campaigns.
func (k kind) lasting() bool { return k.memory() > evidenceLife }

type trackKey struct {
	kind                 kind
	exempt               bool
	account, scope, name string
}

// track is some traffic that one rule judges as a whole.
type track struct {
	trackKey
	trackState
	groups map[groupKey]*forecastGroup
	now    bucket
	// before is the run as it stood before the frame being folded.
	before  tally
	mutedAt int64 // the newest window with messages that a mute hid
}

// The tests that a track runs side by side. Other rules use the first three for their own.
const (
	testUsual      = iota // against the learned rate
	testUnfamiliar        // messages of which too little has been learned, against a wide limit
	testTurn              // against the run's own earlier rate
	testCeiling           // against the user's fixed rate
	testMild              // against a limit too low to page; gives warnings
	testCount
)

// trackState is the part of a track that the fold changes, and so must be able to undo.
type trackState struct {
	last, runStart int64 // starts of the newest window and of the run's first
	run            tally
	tests          [testCount]cusum
	alarm, warning episode
	sampleStart    int64   // start of the first window not yet learned from, or zero
	lastAlarm      int64   // end of the newest window in an alarm, of any run
	peak           float64 // the tests' highest level in the latest episode
	sincePeak      totals
	checkedAt      int64 // when an account's rise was last checked for its breadth
}

// bucket gathers a track's messages in the frame being folded.
type bucket struct {
	totals
	groups    []*forecastGroup
	worst     *series // the series with the most hits
	worstHits uint32
	ceiling   float64 // capped messages above the ceiling
	refused   int64   // failures that blame the sender
	telling   int64   // the hits that a share rule tolerates fewer of
	looped    int64   // repeats within a campaign that follow a cap
	excess    float64 // capped messages above an account's limit
}

// totals count a track's messages. hits are those that its rule looks for.
type totals struct {
	attempted, capped, failed, hits int64
	lately                          int64   // to people who were capped lately
	expected                        float64 // capped messages, by the forecast
	campaigns                       int64   // campaigns that had their first capped message
}

func (t *totals) add(other *totals) {
	t.attempted += other.attempted
	t.capped += other.capped
	t.failed += other.failed
	t.hits += other.hits
	t.lately += other.lately
	t.expected += other.expected
	t.campaigns += other.campaigns
}

// enter moves the track on to a window, starting a new run after a gap.
func (t *track) enter(f *frame) {
	f.saveTrack(t)
	gap := f.start - t.last - windowLength
	if gap >= runGap {
		t.runStart, t.run = f.start, tally{}
	}
	newCampaignRun := gap >= runGap && t.scope == pipeline.ScopeCampaign
	if gap >= t.kind.memory() || newCampaignRun {
		t.tests, t.alarm, t.warning = [testCount]cusum{}, episode{}, episode{}
	}
	t.last, t.before = f.start, t.run
	t.run.n += float64(t.now.attempted)
	t.run.x += float64(t.now.capped)
}

// notePeak keeps the traffic since the trouble was worst, by which a recovery is judged.
// e and tests have taken the window.
func (t *track) notePeak(e *episode, tests []cusum) {
	top := 0.0
	for i := range tests {
		top = max(top, tests[i].level)
	}
	if e.open && (top >= t.peak || e.openedAt == t.last+windowLength) {
		t.peak, t.sincePeak = top, totals{}
	} else {
		t.sincePeak.add(&t.now.totals)
	}
}

// long reports whether the run has gone on like a stream's.
func (t *track) long() bool { return t.last-t.runStart >= longRun }

// groupKey's subject is a template, or a number for unlabelled traffic.
type groupKey struct{ subject, segment string }

// forecastGroup is the part of a marketing track that shares one forecast.
type forecastGroup struct {
	groupKey
	groupState
	track          *track
	now, nowLately tally // in the frame being folded: all, and those to people capped lately
	learnedAt      int64 // the latest time that it was learned from, even if that was undone
}

type groupState struct {
	last            int64
	forecast        forecast
	forecastAt      int64 // the run's start or the hour that the forecast is for
	runStart        int64
	run, beforeRise tally   // the run so far, and as it stood before the present rise
	sample          tally   // not yet learned from, with the effect of mix taken out
	sampleLately    tally   // those of them to people capped lately, as they were
	sampleCapped    float64 // as they were
	mix             float64 // what the recipients add to the forecast, in log-odds
}

func (t *track) group(subject, segment string) *forecastGroup {
	key := groupKey{subject, segment}
	g := ensure(&t.groups, key)
	g.groupKey, g.track = key, t
	return g
}
