package scorecard

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"os"
	"slices"
	"time"
)

// flags say what an event is. A message has none of the last three.
type flags uint16

const (
	isMarketing flags = 1 << iota
	isDelivered
	isRead
	isCapped
	isBlocked // capped, but for its template or price
	isFailed
	isUnread // it failed for a reason that could not be read
	isUS
	isRecategorised
	isAnonymous // the recipient is not known
	isAside     // it is history only, on the card of another campaign
	isReply
	isOptOut
	isConversion
)

func (m flags) has(wanted flags) bool { return m&wanted == wanted }

func (m flags) isMessage() bool { return m < isReply }

// event is one thing in a person's history.
type event struct {
	person uint64
	second uint32
	detail uint32 // the number of a marketing message's labels, or a count of conversions
	flags  flags
}

const eventBytes = 18

func (e event) time() time.Time { return time.Unix(int64(e.second), 0) }

// A person's first stratumBits are the same on every run, so that the first people are a fixed
// sample. They are too few to tell who someone is.
const stratumBits = 12

func (e event) stratum() uint64 { return e.person >> (64 - stratumBits) }

// compareEvents orders by time, and within a second messages first.
func compareEvents(a, b event) int {
	return cmp.Or(cmp.Compare(a.second, b.second), cmp.Compare(a.flags, b.flags), cmp.Compare(a.detail, b.detail))
}

const (
	bucketCount = 256
	// mostHeldBytes is how much a sorter keeps in memory, besides the one bucket that it is sorting.
	mostHeldBytes = 16 << 20
)

// sorter turns events that come by time into histories by person. The fold
// can only be cut by time, so this is what lets each message be folded once.
// It spreads people over buckets, and moves the buckets to a file when they fill.
type sorter struct {
	seed     maphash.Seed      // so that the file holds no phone number
	same     map[uint64]uint64 // the number that stands for each linked phone or user id
	mostHeld int
	held     int
	buckets  [bucketCount]bucket
	file     *os.File
	written  int64
}

type bucket struct {
	held    []byte
	extents [][2]int64 // offset and length in the file
}

func newSorter(mostHeld int) *sorter { return &sorter{seed: maphash.MakeSeed(), mostHeld: mostHeld} }

// add takes one person for two if their events have different owners.
func (s *sorter) add(owner string, e event) error {
	const scatter = 0x9E3779B97F4A7C15 // Fibonacci hashing, which spreads numbers that are in a row
	number := cmp.Or(s.same[e.person], e.person)
	salted := maphash.Comparable(s.seed, number) ^ maphash.String(s.seed, owner)
	person := number*scatter>>(64-stratumBits)<<(64-stratumBits) | salted>>stratumBits
	held, order := &s.buckets[person/(1<<64/bucketCount)].held, binary.LittleEndian
	*held = order.AppendUint16(order.AppendUint32(order.AppendUint32(order.AppendUint64(*held, person), e.second), e.detail), uint16(e.flags))
	s.held += eventBytes
	if s.held < s.mostHeld {
		return nil
	}
	if err := s.spill(); err != nil {
		return fmt.Errorf("write a temporary file (set TMPDIR to a folder with room): %w", err)
	}
	return nil
}

func (s *sorter) spill() (err error) {
	if s.file == nil {
		s.file, err = os.CreateTemp("", "capwatch-scorecard-")
		if err != nil {
			return err
		}
		// Unlinked at once, it is gone however the process ends.
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	for i := range s.buckets {
		bucket := &s.buckets[i]
		n, err := s.file.Write(bucket.held)
		if err != nil {
			return err
		}
		bucket.held, bucket.extents = bucket.held[:0], append(bucket.extents, [2]int64{s.written, int64(n)})
		s.written += int64(n)
	}
	s.held = 0
	return nil
}

// histories passes use each person's events in order, one stratum after another, until it returns false.
func (s *sorter) histories(use func([]event) bool) error {
	var events []event
	var buffer []byte
	for _, bucket := range &s.buckets {
		events = appendEvents(events[:0], bucket.held)
		for _, extent := range bucket.extents {
			buffer = slices.Grow(buffer[:0], int(extent[1]))[:extent[1]]
			if _, err := s.file.ReadAt(buffer, extent[0]); err != nil {
				return fmt.Errorf("read a temporary file: %w", err)
			}
			events = appendEvents(events, buffer)
		}
		slices.SortFunc(events, func(a, b event) int {
			if a.person != b.person {
				return cmp.Compare(a.person, b.person)
			}
			return compareEvents(a, b)
		})
		start := 0
		for i := range events {
			if i+1 == len(events) || events[i+1].person != events[i].person {
				if !use(events[start : i+1]) {
					return nil
				}
				start = i + 1
			}
		}
	}
	return nil
}

func appendEvents(events []event, data []byte) []event {
	order := binary.LittleEndian
	for b := range slices.Chunk(data, eventBytes) {
		events = append(events, event{order.Uint64(b), order.Uint32(b[8:]), order.Uint32(b[12:]), flags(order.Uint16(b[16:]))})
	}
	return events
}

func (s *sorter) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed any more
	}
}
