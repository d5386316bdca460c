package pipeline

import "time"

// WindowLength is the span of one event-time window.
const WindowLength = 10 * time.Second

// Dimensions are what a window is split by. A missing one is Unknown.
type Dimensions struct {
	Account, Number, Template, Category, Campaign, Segment, Journey, Country string
	// Code is the failed messages' error code. It is zero for messages that
	// did not fail, and for failures that gave none.
	Code uint32
}

// Counts are numbers of messages, never of statuses.
type Counts struct {
	Attempted int64 `json:"attempted"`
	Delivered int64 `json:"delivered"`
	Read      int64 `json:"read"`
	Failed    int64 `json:"failed"`
	Capped    int64 `json:"capped"`
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Attempted += other.Attempted
	c.Delivered += other.Delivered
	c.Read += other.Read
	c.Failed += other.Failed
	c.Capped += other.Capped
}

// Rate is capped over attempted, or zero when nothing was attempted.
func (c Counts) Rate() float64 {
	if c.Attempted == 0 {
		return 0
	}
	return float64(c.Capped) / float64(c.Attempted)
}

// Cell is the messages of one window that share all dimensions.
type Cell struct {
	Dimensions
	Counts
	Awaiting          int64 // send records with no status yet; not attempted
	WithSend          int64 // attempted, and has a send record
	Retries           int64 // attempted marketing to someone capped under 24 hours before
	BilledMarketing   int64
	CappedLately      int64 // as Retries, over 48 hours
	Repeats           int64 // attempted marketing to someone who had the same template under 6 hours before
	RepeatsInCampaign int64 // those of Repeats where that was from the same campaign, or neither had one
	Held              int64 // those of Awaiting that Meta holds for pacing
}

// Window is every message whose time falls in [Start, Start+WindowLength).
type Window struct {
	Start time.Time
	Cells []Cell
}

// Baseline is what the detector expected of some traffic during one hour.
type Baseline struct {
	Hour                                          time.Time
	Account, Template, Campaign, Segment, Country string
	Expected, Tolerated                           float64
}
