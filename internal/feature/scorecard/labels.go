package scorecard

import (
	"cmp"
	"fmt"
	"hash/crc32"

	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/domain/risk"
	"capwatch/pipeline"
)

// labels are what a message keeps of its dimensions while it is sorted. One that is unknown is empty.
type labels struct {
	risk.Labels
	country string
	// send names what someone scheduled: the campaign, or else the template. A journey has none.
	send string
}

func labelsOf(o *reportdb.Outcome) labels {
	known := func(label string) string {
		if label == pipeline.Unknown {
			return ""
		}
		return label
	}
	l := labels{risk.Labels{Account: o.Account, Template: known(o.Template), Segment: known(o.Segment)}, known(o.Country), known(o.Campaign)}
	if l.send == "" && known(o.Journey) == "" {
		l.send = cmp.Or(l.Template, pipeline.Unknown)
	}
	return l
}

// mostLabels bounds the memory that a sender takes who names each message anew.
const mostLabels = 100_000

// labelTable numbers labels by their text, so that the order in which messages come changes nothing.
type labelTable struct {
	numbers map[labels]uint32
	labels  map[uint32]*labels
}

func newLabelTable() labelTable { return labelTable{map[labels]uint32{}, map[uint32]*labels{}} }

func (t labelTable) number(l labels) uint32 {
	number, known := t.numbers[l]
	if !known && len(t.numbers) >= mostLabels {
		l = labels{Labels: risk.Labels{Account: l.Account}, country: l.country}
		number, known = t.numbers[l]
	}
	if !known {
		number = crc32.ChecksumIEEE(fmt.Append(nil, l))
		for t.labels[number] != nil {
			number++
		}
		t.numbers[l], t.labels[number] = number, new(l)
	}
	return number
}
