package ingestbench

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"capwatch/internal/adapter/kafka"
	"capwatch/internal/base/settings"
	"capwatch/internal/feature/sim"
)

// topic is a backlog of statuses, on a broker inside this process.
type topic struct {
	broker                   *kfake.Cluster
	config                   kafka.Config
	records, statuses, bytes int
	groups                   int
}

// newTopic takes each record's body, and how many statuses it holds.
func newTopic(ctx context.Context, records iter.Seq2[[]byte, int]) (*topic, error) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		return nil, err
	}
	t := &topic{broker: broker, config: settings.Defaults[kafka.Config]()}
	t.config.Brokers = broker.ListenAddrs()
	if err := t.fill(ctx, records); err != nil {
		broker.Close()
		return nil, fmt.Errorf("fill the topic: %w", err)
	}
	return t, nil
}

func (t *topic) fill(ctx context.Context, records iter.Seq2[[]byte, int]) error {
	if err := kafka.EnsureTopics(ctx, t.config); err != nil {
		return err
	}
	producer, err := kafka.NewProducer(ctx, t.config)
	if err != nil {
		return err
	}
	defer producer.Close()
	for body, statuses := range records {
		if err := producer.Produce(ctx, t.config.WebhooksTopic, nil, body, time.Time{}); err != nil {
			return err
		}
		t.records, t.statuses, t.bytes = t.records+1, t.statuses+statuses, t.bytes+len(body)
	}
	return producer.Flush(ctx)
}

// traffic is a day on which eight campaigns overlap. It holds statuses alone,
// labelled in one form, since the other routes read nothing else.
func traffic(statuses int) iter.Seq2[[]byte, int] {
	const campaigns, minutes, leastStatusesPerMessage = 8, 30, 2.1
	mess := sim.Everyday()
	mess.Replies, mess.Clicks, mess.Stops = 0, 0, 0
	scenario := sim.Scenario{Seed: 1, End: time.Now(), Mess: mess, People: 200_000}
	start := scenario.End.Add(-48 * time.Hour).Truncate(24 * time.Hour)
	for i := range campaigns {
		name := fmt.Sprint("campaign_", i)
		scenario.Streams = append(scenario.Streams, sim.Stream{
			Sender:   sim.Sender{Account: "770000000000101", Number: fmt.Sprint(880000000000201 + i%2), Display: fmt.Sprint(15550100001 + i%2)},
			Template: name + "_offer_v1", Language: "en", Category: "marketing", Campaign: name, Labelling: sim.CallbackJSON,
			Start:     start.Add(time.Duration(i) * 10 * time.Minute),
			Phases:    []sim.Phase{{Minutes: minutes, PerMinute: float64(statuses) / leastStatusesPerMessage / campaigns / minutes, Capped: 0.2}},
			Segments:  []sim.Share{{Name: "loyal", Weight: 2}, {Name: "lapsed", Weight: 1}},
			Countries: []sim.Share{{Name: "IN", Weight: 6}, {Name: "BR", Weight: 3}, {Name: "US", Weight: 1}},
		})
	}
	return func(yield func([]byte, int) bool) {
		for event := range scenario.Events() {
			if !yield(event.Body, event.Statuses) {
				return
			}
		}
	}
}

// newGroup names a group that has read nothing.
func (t *topic) newGroup() string {
	t.groups++
	return fmt.Sprint("bench_", t.groups)
}

// committed asks the broker directly, so that watching costs no route anything.
func (t *topic) committed(group string) (records int) {
	if info := t.broker.GroupInfo(group); info != nil {
		for _, commit := range info.Commits[t.config.WebhooksTopic] {
			records += int(commit.Offset)
		}
	}
	return records
}

func (t *topic) close() { t.broker.Close() }
