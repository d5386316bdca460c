package detectbench

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

// epoch is the world's start: a Monday's midnight, in Unix seconds.
const epoch = 1_767_571_200

// arrival is a moment at which a bucket, or its late failures, become visible.
type arrival struct {
	at, stream, bucket int32
}

// feeder shows one account to the product's detector as the live service would.
type feeder struct {
	*account
	labels  [][3]pipeline.Dimensions // by stream and audience
	byName  map[string][]*stream
	visible map[int32][]arrival // by the end of the window
	cells   []pipeline.Cell
}

// runProduct returns the detector's pages, and how many warnings it gave from a time on.
func runProduct(a *account, w World, config detect.Config) (pages []page, warnings int) {
	f := newFeeder(a, w)
	detector := detect.New(config)
	notified := map[[2]string]bool{}
	var changed []int32
	var tidyAt int32
	for arrivals := f.arrivals(); len(arrivals) > 0; {
		now := arrivals[0].at
		for changed = changed[:0]; len(arrivals) > 0 && arrivals[0].at == now; arrivals = arrivals[1:] {
			changed = append(changed, f.reveal(arrivals[0]))
		}
		slices.Sort(changed)
		for _, end := range slices.Compact(changed) {
			detector.Observe(f.window(end, now))
		}
		for _, alert := range detector.Judge(time.Unix(epoch+int64(now), 0), detect.Feed{Live: true}) {
			news := [2]string{alert.ID, alert.Severity}
			if alert.State != pipeline.StateFiring || alert.PartOf != nil || notified[news] {
				continue
			}
			notified[news] = true
			if alert.Severity == pipeline.SeverityCritical {
				pages = append(pages, f.page(alert, int(now)))
			} else if int(now) >= w.scoreFrom {
				warnings++
			}
		}
		if now >= tidyAt {
			tidyAt = now + 6*hour
			detector.Baselines()
			frozenBefore := int32(detector.Mutable().Unix() - epoch)
			maps.DeleteFunc(f.visible, func(end int32, _ []arrival) bool { return end < frozenBefore })
		}
	}
	return pages, warnings
}

func newFeeder(a *account, w World) *feeder {
	f := &feeder{account: a, byName: map[string][]*stream{}, visible: map[int32][]arrival{}}
	for i, s := range a.streams {
		d := pipeline.Dimensions{
			Account: "account", Number: "number", Template: "template" + strconv.Itoa(s.template), Category: "marketing",
			Campaign: pipeline.Unknown, Segment: "engaged", Journey: pipeline.Unknown, Country: "IN",
		}
		if s.utility {
			d.Category = "utility"
		}
		if s.campaign {
			d.Campaign = "campaign" + strconv.Itoa(i)
			f.byName[d.Campaign] = []*stream{s}
		}
		if w.noSegments {
			d.Segment = pipeline.Unknown
		}
		f.byName[d.Template] = append(f.byName[d.Template], s)
		labels := [3]pipeline.Dimensions{d, d, d}
		labels[cold].Segment, labels[us].Country = "cold", "US"
		f.labels = append(f.labels, labels)
	}
	return f
}

// completeAt is when a bucket's late failures show.
func (s *stream) completeAt(i int32) int32 {
	if int(i)+1 < len(s.buckets) {
		return s.buckets[i+1].seenAt
	}
	return s.buckets[i].seenAt + 10
}

func (f *feeder) arrivals() []arrival {
	var arrivals []arrival
	for i, s := range f.streams {
		for j, b := range s.buckets {
			arrivals = append(arrivals, arrival{b.seenAt, int32(i), int32(j)})
			if at := s.completeAt(int32(j)); b.late > 0 && at > b.seenAt {
				arrivals = append(arrivals, arrival{at, int32(i), int32(j)})
			}
		}
	}
	slices.SortFunc(arrivals, func(a, b arrival) int {
		return int(cmp.Or(a.at-b.at, a.stream-b.stream, a.bucket-b.bucket))
	})
	return arrivals
}

// reveal returns the end of the window that an arrival changes.
func (f *feeder) reveal(a arrival) int32 {
	b := &f.streams[a.stream].buckets[a.bucket]
	if a.at == b.seenAt {
		f.visible[b.end] = append(f.visible[b.end], a)
	}
	return b.end
}

// window is what can be seen at now. A journey's minute falls in its last ten seconds.
func (f *feeder) window(end, now int32) pipeline.Window {
	f.cells = f.cells[:0]
	for _, a := range f.visible[end] {
		s := f.streams[a.stream]
		b := s.buckets[a.bucket]
		if now < s.completeAt(a.bucket) {
			hidden := min(b.late, b.capped[engaged])
			b.capped[engaged] -= hidden
			b.capped[cold] -= b.late - hidden
		}
		for audience, sent := range b.sent {
			if capped := int64(b.capped[audience]); sent > 0 {
				counts := pipeline.Counts{Attempted: int64(sent), Failed: capped, Capped: capped}
				f.cells = append(f.cells, pipeline.Cell{Dimensions: f.labels[a.stream][audience], Counts: counts})
			}
		}
	}
	return pipeline.Window{Start: time.Unix(epoch+int64(end), 0).Add(-pipeline.WindowLength), Cells: f.cells}
}

// page finds the streams that an alert names and that sent during its trouble.
func (f *feeder) page(alert pipeline.Alert, now int) page {
	p := page{newest: int(alert.LastBadAt.Unix() - epoch), at: now}
	named := f.byName[alert.Name]
	if alert.Scope == pipeline.ScopeAccount {
		named = f.streams
	}
	for _, s := range named {
		if s.sentBetween(int(alert.Since.Unix()-epoch), p.newest) > 0 {
			p.streams = append(p.streams, s)
		}
	}
	return p
}
