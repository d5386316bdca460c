// Package chaos puts the real programs through faults under load, and through a
// soak. After each fault it compares the database with the simulator's truth.
package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"capwatch/pipeline"
)

const (
	// loadSpan is how long a round's traffic takes to send, if nothing holds it up.
	loadSpan = time.Second
	// mostPending is how many rounds may await their windows and page while the next runs.
	mostPending = 8
	// hoursOfBulk is how many past hours the rounds' bulk traffic is dated in, one each.
	hoursOfBulk = 1000
)

// Options describe one run.
type Options struct {
	Dir      string // for data and logs
	Bin      string // holds ingest, aggregate and receive
	Seed     uint64
	Statuses int // at least this many in each round
	// Hasty swaps ingest for one that commits before the insert, to show that the suite can fail.
	Hasty bool
	// Apache runs three Apache Kafka brokers in place of kfake.
	Apache bool
}

// Suite is a running pipeline, and the truth about all that it has been sent.
type Suite struct {
	rig
	options Options
	random  *rand.Rand
	sender  *sender
	began   time.Time
	ledger  ledger
	rounds  int
	pending []*round
	deleted uint64 // records that a fault has deleted unread
}

// round is one fault, and the traffic sent during it.
type round struct {
	*Suite
	name      string
	incident  *campaign
	campaigns []*campaign // with the incident

	// startLoad begins sending. A fault calls it once it is ready, and later calls do nothing.
	startLoad func()
	loaded    chan struct{}
	loadErr   error
}

// Start starts the pipeline, and sends it one round with no fault.
func Start(ctx context.Context, options Options) (*Suite, error) {
	s := &Suite{
		rig: rig{dir: options.Dir, bin: options.Bin, hasty: options.Hasty}, options: options, began: time.Now(),
		random: rand.New(rand.NewPCG(options.Seed, 0)), ledger: ledger{windows: map[windowKey]pipeline.Counts{}, broken: map[string]bool{}},
	}
	if options.Apache {
		s.apache = new(apacheBrokers)
	}
	s.sender = newSender(&s.receiver)
	err := s.open(ctx)
	if err == nil {
		err = s.Inject(ctx, Fault{Name: "none", inject: func(context.Context, *round) error { return nil }})
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close kills every process.
func (s *Suite) Close() { s.close() }

// Inject runs one fault under load. It returns once lag is zero and every message
// is as the truth has it. Windows and pages follow later, so the next faults may
// strike aggregate at that work; a later Inject or Finish checks them.
func (s *Suite) Inject(ctx context.Context, fault Fault) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := s.newRound(ctx, fault.Name)
	err := r.chooseBroker(ctx)
	if err == nil {
		err = fault.inject(ctx, r)
	}
	if err == nil {
		err = r.settle(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r.name, err)
	}
	for _, c := range r.campaigns {
		c.posts, c.messages, c.kinds = nil, nil, nil
	}
	s.pending = append(s.pending, r)
	return errors.Join(await(ctx, func() error { return s.trim(ctx) }), s.awaitPending(ctx, mostPending))
}

func (s *Suite) newRound(ctx context.Context, fault string) *round {
	n := s.rounds
	s.rounds++
	r := &round{Suite: s, name: fmt.Sprintf("round %d (%s)", n, fault), loaded: make(chan struct{})}
	hour := s.oldestBulk().Add(time.Duration(n%hoursOfBulk) * time.Hour)
	r.incident = incident(fmt.Sprint("incident_", n), s.random.Uint64(), n, time.Now())
	r.add(bulk(fmt.Sprint("bulk_", n), s.random.Uint64(), hour, s.options.Statuses))
	r.add(r.incident)

	posts := slices.Concat(r.campaigns[0].posts, r.incident.posts)
	s.random.Shuffle(len(posts), func(i, j int) { posts[i], posts[j] = posts[j], posts[i] })
	r.startLoad = sync.OnceFunc(func() {
		go func() {
			defer close(r.loaded)
			r.loadErr = s.sender.send(ctx, posts, loadSpan)
		}()
	})
	return r
}

func (s *Suite) oldestBulk() time.Time {
	return s.began.Truncate(time.Hour).Add(-(hoursOfBulk + 2) * time.Hour)
}

func (r *round) add(c *campaign) {
	r.campaigns = append(r.campaigns, c)
	r.ledger.add(c)
}

// drain returns once all of the round's traffic is sent and committed.
func (r *round) drain(ctx context.Context) error {
	r.startLoad()
	if <-r.loaded; r.loadErr != nil {
		return r.loadErr
	}
	return r.awaitNoLag(ctx)
}

func (r *round) settle(ctx context.Context) error {
	if err := r.drain(ctx); err != nil {
		return err
	}
	if r.hasty { // for it, no lag does not mean stored
		if err := r.awaitQuiet(ctx); err != nil {
			return err
		}
	}
	for _, c := range r.campaigns {
		if err := r.checkMessages(ctx, c); err != nil {
			return err
		}
	}
	return r.checkRejects(ctx, len(r.ledger.broken))
}

// awaitQuiet waits until no receipt has been written for a while.
func (r *round) awaitQuiet(ctx context.Context) error {
	const quiet = 5 * time.Second
	for last := uint64(1<<64 - 1); ; {
		receipts, err := r.count(ctx, "SELECT count() FROM receipts")
		if err != nil || receipts == last && receipts > 0 {
			return err
		}
		if last = receipts; sleep(ctx, quiet) != nil {
			return ctx.Err()
		}
	}
}

func (r *round) pages() []pipeline.Alert {
	return r.inbox.find(func(page pipeline.Alert) bool {
		return page.Rule == pipeline.RuleCappedRateSpike && page.Name == r.incident.name
	})
}

func (r *round) checkAggregated(ctx context.Context) error {
	if len(r.pages()) == 0 {
		return fmt.Errorf("%s has not paged", r.incident.name)
	}
	for _, c := range r.campaigns {
		if err := r.checkWindows(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

func (s *Suite) awaitPending(ctx context.Context, leave int) error {
	for ; len(s.pending) > leave; s.pending = s.pending[1:] {
		r := s.pending[0]
		if err := await(ctx, func() error { return errors.Join(r.checkRunning(), r.checkAggregated(ctx)) }); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	return nil
}

// Result is what a run that passed has shown.
type Result struct {
	Faults, Statuses, Messages int
	Repeats                    int // statuses stored again because of a fault
	Incidents, Pages           int
}

// Finish checks the whole run once more, and that each incident paged once and nothing else did.
func (s *Suite) Finish(ctx context.Context) (Result, error) {
	if err := s.awaitPending(ctx, 0); err != nil {
		return Result{}, err
	}
	// In a large database, the newest windows are estimates until a sweep has passed.
	if err := await(ctx, func() error { return s.checkLedger(ctx, &s.ledger) }); err != nil {
		return Result{}, err
	}
	spikes := s.inbox.find(func(page pipeline.Alert) bool { return page.Rule != pipeline.RulePipelineBlind })
	if len(spikes) != s.rounds {
		return Result{}, fmt.Errorf("%d incidents paged %d times; aggregate.log has each", s.rounds, len(spikes))
	}
	if lost, err := s.count(ctx, "SELECT toUInt64(sum(last_offset - first_offset + 1)) FROM lost_offsets"); err != nil || lost != s.deleted {
		return Result{}, errors.Join(err, fmt.Errorf("%d records were deleted unread, and ingest reports %d", s.deleted, lost))
	}
	stored, err := s.count(ctx, "SELECT count() FROM facts WHERE "+isStatus)
	return Result{
		Faults: s.rounds - 1, Statuses: s.ledger.statuses, Messages: s.ledger.messages,
		Repeats: int(stored) - s.ledger.statuses, Incidents: s.rounds, Pages: len(spikes),
	}, err
}
