package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"capwatch/internal/adapter/kafka"
	"capwatch/internal/adapter/notify"
	"capwatch/internal/base/settings"
	"capwatch/internal/base/textfmt"
)

type alertsCommand struct {
	List   alertsListCommand   `cmd:"" default:"withargs" help:"List the alerts that are firing, and the mutes."`
	Show   alertsShowCommand   `cmd:"" help:"Print one alert with its timeline."`
	Ack    alertsAckCommand    `cmd:"" help:"Say in an alert's timeline that you have it in hand."`
	Mute   alertsMuteCommand   `cmd:"" help:"Hide some traffic from the detector for a while."`
	Unmute alertsUnmuteCommand `cmd:"" help:"End a mute."`
	Test   alertsTestCommand   `cmd:"" help:"Send a trial through every alert route, and print each answer."`
}

type alertsTestCommand struct {
	Severity string `enum:"critical,warning" default:"critical" help:"critical, which pages, or warning."`
}

func (alertsTestCommand) Help() string {
	return `Run it with aggregate's own settings. The trial is marked as one, and is not stored. Unless it is a warning, it pages whoever a real alert would. The exit status is 1 if a route does not accept it.

Examples:

  capwatch alerts test
  capwatch alerts test --severity warning
  docker compose exec aggregate capwatch alerts test`
}

func (c alertsTestCommand) Run(ctx context.Context, out console) error {
	config, err := settings.Load[struct {
		Notify notify.Config
		Kafka  kafka.Config
	}]()
	if err != nil {
		return err
	}
	channels := config.Notify.Channels()
	if len(config.Kafka.Brokers) > 0 {
		channels = append(channels, notify.Topic(func(ctx context.Context, key, value []byte) error {
			producer, err := kafka.NewProducer(ctx, config.Kafka)
			if err != nil {
				return err
			}
			defer producer.Close()
			return producer.ProduceSync(ctx, config.Kafka.AlertsTopic, key, value, time.Time{})
		}))
	} else if len(channels) > 0 {
		fmt.Fprintln(out.Stderr, "Kafka is not tried, since CAPWATCH_KAFKA_BROKERS is not set.")
	}
	if len(channels) == 0 {
		return errors.New("no alert route is set; set CAPWATCH_ALERT_WEBHOOK_URL, or another that docs/alerts.md lists")
	}
	failed := 0
	for _, answer := range notify.Try(ctx, channels, c.Severity) {
		verdict := "ok"
		if !answer.Accepted {
			verdict = "FAILED"
			failed++
		}
		fmt.Fprintf(out.Stdout, "%-6s  %s: %s\n", verdict, answer.Channel, textfmt.Plain(answer.Text))
	}
	if failed > 0 {
		return errors.New(textfmt.Plural(failed, "route") + " failed")
	}
	return nil
}
