package pipeline

import "time"

// Loss is a run of offsets that Kafka deleted before ingest had stored them.
type Loss struct {
	Time        time.Time // when it was found
	Topic       string
	Partition   int32
	FirstOffset int64
	LastOffset  int64
}

// Records counts the offsets. On a compacted or transactional topic, some held no record.
func (l Loss) Records() int64 { return l.LastOffset - l.FirstOffset + 1 }
