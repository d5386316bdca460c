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
	isUnread // it failed for a reason that could not be read
	isUS
	isRecategorised
	isAnonymous // the recipient is not known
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
	count  uint32 // of conversions
	flags  flags
}

const eventBytes = 18

func (e event) time() time.Time { return time.Unix(int64(e.second), 0) }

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
	person := maphash.Comparable(s.seed, cmp.Or(s.same[e.person], e.person)) ^ maphash.String(s.seed, owner)
	held, order := &s.buckets[person%bucketCount].held, binary.LittleEndian
	*held = order.AppendUint16(order.AppendUint32(order.AppendUint32(order.AppendUint64(*held, person), e.second), e.count), uint16(e.flags))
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

// histories passes use each person's events in order of time, and within a second messages first.
func (s *sorter) histories(use func([]event)) error {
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
			return cmp.Or(cmp.Compare(a.person, b.person), cmp.Compare(a.second, b.second), cmp.Compare(a.flags, b.flags))
		})
		start := 0
		for i := range events {
			if i+1 == len(events) || events[i+1].person != events[i].person {
				use(events[start : i+1])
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
