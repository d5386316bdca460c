package enrich

import (
	"cmp"
	"slices"
	"strings"
)

// Buckets grow one at a time, so loading never holds two copies of the list.
const bucketBits = 12

// member takes 12 bytes. With a uint64 in it, alignment would make it 16.
type member struct{ high, low, segment uint32 }

func (m member) person() uint64 { return uint64(m.high)<<32 | uint64(m.low) }

// bucketOf spreads neighbouring phone numbers by Fibonacci hashing.
func bucketOf(person uint64) uint64 { return person * 0x9E3779B97F4A7C15 >> (64 - bucketBits) }

// Segments maps people to their segment. It never changes, so many goroutines may read it.
type Segments struct {
	buckets     [1 << bucketBits][]member // each sorted by person
	names       []string
	people      int
	overlapping int
}

// lookup returns the segment of a person, as phone.Person numbers them, or "".
func (s *Segments) lookup(person uint64) string {
	if s == nil || person == 0 {
		return ""
	}
	bucket := s.buckets[bucketOf(person)]
	i, found := slices.BinarySearchFunc(bucket, person, func(m member, person uint64) int { return cmp.Compare(m.person(), person) })
	if !found {
		return ""
	}
	return s.names[bucket[i].segment]
}

// Len returns the number of people.
func (s *Segments) Len() int {
	if s == nil {
		return 0
	}
	return s.people
}

// Overlapping returns the number of people who were listed in several segments.
func (s *Segments) Overlapping() int { return s.overlapping }

// SegmentsBuilder collects a segment list. The zero value is ready to use.
type SegmentsBuilder struct {
	buckets [1 << bucketBits][]member
	names   []string
	indexes map[string]uint32
}

// Add puts a person in a segment. Someone in several gets the smallest name,
// so that the order of the rows does not matter.
func (b *SegmentsBuilder) Add(person uint64, segment string) {
	index, ok := b.indexes[segment]
	if !ok {
		if b.indexes == nil {
			b.indexes = map[string]uint32{}
		}
		index, segment = uint32(len(b.names)), strings.Clone(segment)
		b.indexes[segment] = index
		b.names = append(b.names, segment)
	}
	bucket := &b.buckets[bucketOf(person)]
	*bucket = append(*bucket, member{uint32(person >> 32), uint32(person), index})
}

// Build returns the list and empties the builder.
func (b *SegmentsBuilder) Build() *Segments {
	s := &Segments{names: b.names}
	for i, bucket := range &b.buckets {
		slices.SortFunc(bucket, func(x, y member) int {
			if x.person() != y.person() {
				return cmp.Compare(x.person(), y.person())
			}
			return strings.Compare(s.names[x.segment], s.names[y.segment])
		})
		bucket = slices.Compact(bucket)
		for j := 1; j < len(bucket); j++ {
			if person := bucket[j].person(); person == bucket[j-1].person() && (j == 1 || person != bucket[j-2].person()) {
				s.overlapping++
			}
		}
		s.buckets[i] = slices.CompactFunc(bucket, func(x, y member) bool { return x.person() == y.person() })
		s.people += len(s.buckets[i])
	}
	*b = SegmentsBuilder{}
	return s
}
