package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"capwatch/pipeline"
)

// patience is how long a broker has to answer at start. After the start, an
// outage is waited out for as long as it lasts.
const patience = 8 * time.Second

// connect returns a client once a broker has answered.
func connect(ctx context.Context, config Config, options ...kgo.Opt) (*kgo.Client, error) {
	seeds := config.seeds()
	if len(seeds) == 0 {
		return nil, &pipeline.SettingError{
			Name: brokersSetting, Problem: "not set",
			Fix: "name your brokers as host:port, or run `capwatch engines --data DIR` and export the lines of DIR/env",
		}
	}
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(seeds...),
		kgo.ClientID("capwatch"),
		kgo.MetadataMinAge(time.Second),
		kgo.DisableClientMetrics(),
	}, options...)...)
	if err != nil {
		return nil, fmt.Errorf("configure the Kafka client: %w", err)
	}
	if err := awaitBroker(ctx, client); err != nil {
		client.Close()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, &pipeline.SettingError{
			Name: brokersSetting, Problem: fmt.Sprintf("no Kafka broker answers at %s (%v)", strings.Join(seeds, ","), err),
			Fix: "start the broker or correct the address",
		}
	}
	return client, nil
}

func awaitBroker(ctx context.Context, client *kgo.Client) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cause := errors.New("timed out")
	for {
		// A listener that accepts and stays silent holds Ping past its context.
		answer := make(chan error, 1)
		go func() { answer <- client.Ping(ctx) }()
		select {
		case <-ctx.Done():
			return cause
		case err := <-answer:
			if err == nil {
				return nil
			}
			if ctx.Err() == nil {
				cause = err
			}
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// EnsureTopics creates those of capwatch's topics that do not exist, with the
// cluster's own replication, retention and record limit. Naming some topics
// leaves the others alone, which this client may have no right to.
func EnsureTopics(ctx context.Context, config Config, only ...string) error {
	client, err := connect(ctx, config)
	if err != nil {
		return err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	existing, err := admin.ListTopics(ctx)
	if err != nil {
		return fmt.Errorf("list Kafka's topics: %w", err)
	}
	for _, topic := range config.topics() {
		if existing.Has(topic.name) || len(only) > 0 && !slices.Contains(only, topic.name) {
			continue
		}
		_, err := admin.CreateTopic(ctx, topic.partitions, -1, nil, topic.name)
		switch {
		case err == nil, errors.Is(err, kerr.TopicAlreadyExists):
		case errors.Is(err, kerr.TopicAuthorizationFailed), errors.Is(err, kerr.ClusterAuthorizationFailed), errors.Is(err, kerr.PolicyViolation):
			return &pipeline.SettingError{
				Name: topic.setting, Problem: "topic " + topic.name + " is missing or hidden, and Kafka refuses to create it",
				Fix: "have it created, and allow this client to use it",
			}
		default:
			return fmt.Errorf("create topic %s: %w", topic.name, err)
		}
	}
	return nil
}
