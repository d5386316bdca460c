// Package notify delivers alerts, at least once, to Kafka, Alertmanager, a webhook and chats.
package notify

import (
	"context"
	"encoding/json"
	"net/url"
	"strings"
	"time"

	"capwatch/pipeline"
)

// Config says where alerts go besides the Kafka topic.
type Config struct {
	WebhookURL       string   `env:"ALERT_WEBHOOK_URL" secret:"true" doc:"Each alert is posted here as JSON when it fires, escalates and resolves. A Slack incoming webhook shows its text field."`
	WebhookSecrets   []string `env:"ALERT_WEBHOOK_SECRET" secret:"true" doc:"Signs each post to the alert webhook by the Standard Webhooks convention: whsec_ and 24 or more random bytes in base64. While changing it, list both, with a comma."`
	GoogleChatURL    string   `env:"ALERT_GOOGLE_CHAT_URL" secret:"true" doc:"A Google Chat space's incoming webhook, which gets each alert's text."`
	TeamsURL         string   `env:"ALERT_TEAMS_URL" secret:"true" doc:"A Microsoft Teams workflow's webhook, which gets each alert as a card."`
	DiscordURL       string   `env:"ALERT_DISCORD_URL" secret:"true" doc:"A Discord channel's webhook, which gets each alert's text."`
	AlertmanagerURLs []string `env:"ALERTMANAGER_URL" secret:"true" doc:"Prometheus Alertmanager's address, such as http://alertmanager:9093. List every member of a cluster, with commas."`
}

// Validate refuses an address that is not HTTP, and a secret that cannot sign.
func (c Config) Validate() error {
	for _, channel := range c.Channels() {
		parsed, err := url.Parse(channel.address)
		isWeb := err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
		if !isWeb {
			return &pipeline.SettingError{Name: channel.setting, Problem: "it is not a web address", Fix: "give one that starts with http:// or https://"}
		}
	}
	_, err := signers(c.WebhookSecrets)
	return err
}

// Channels returns the destinations that a valid config names.
func (c Config) Channels() (channels []Channel) {
	for _, channel := range []Channel{
		{name: "webhook", setting: "CAPWATCH_ALERT_WEBHOOK_URL", address: c.WebhookURL, send: webhook(c.WebhookURL, c.WebhookSecrets)},
		{name: "google chat", setting: "CAPWATCH_ALERT_GOOGLE_CHAT_URL", address: c.GoogleChatURL, send: chat(c.GoogleChatURL, googleChatMessage)},
		{name: "teams", setting: "CAPWATCH_ALERT_TEAMS_URL", address: c.TeamsURL, send: chat(c.TeamsURL, teamsMessage)},
		{name: "discord", setting: "CAPWATCH_ALERT_DISCORD_URL", address: c.DiscordURL, send: chat(confirmedByDiscord(c.DiscordURL), discordMessage)},
	} {
		if channel.address != "" {
			channels = append(channels, channel)
		}
	}
	for _, address := range c.AlertmanagerURLs {
		channels = append(channels, alertmanager(strings.TrimRight(address, "/")))
	}
	return channels
}

// Channel is one destination.
type Channel struct {
	name    string // its key in the delivery log, and its name in logs
	setting string // the one that names it
	address string // often a secret
	send    sender
	// repeat, unless zero, is how often a firing alert is sent again.
	repeat time.Duration
}

// sender delivers alert, and says how it was accepted. lastSent is the last version that was news, or nil.
type sender func(ctx context.Context, alert pipeline.Alert, lastSent *pipeline.Alert) (answer string, err error)

// refusedKey is the delivery log's name for the pages that the channel did not accept.
func (c Channel) refusedKey() string { return c.name + " refused" }

// Topic is the channel that writes each alert, keyed by its id, with produce.
func Topic(produce func(ctx context.Context, key, value []byte) error) Channel {
	return Channel{name: "kafka", setting: "CAPWATCH_KAFKA_BROKERS", send: func(ctx context.Context, alert pipeline.Alert, _ *pipeline.Alert) (string, error) {
		value, err := json.Marshal(forSlack(alert))
		if err != nil {
			return "", err
		}
		return "written to the topic", produce(ctx, []byte(alert.ID), value)
	}}
}
