package notify

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"capwatch/internal/domain/oncall"
	"capwatch/pipeline"
)

// webhook posts the whole alert, with the headers of the Standard Webhooks convention.
func webhook(address string, secrets []string) sender {
	keys, _ := signers(secrets) // Validate has refused a wrong one
	return func(ctx context.Context, alert pipeline.Alert, lastSent *pipeline.Alert) (string, error) {
		body, err := json.Marshal(forSlack(alert))
		if err != nil {
			return "", err
		}
		id, now := notificationID(alert, lastSent), time.Now()
		header := http.Header{}
		header.Set(standardwebhooks.HeaderWebhookID, id)
		header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
		var signatures []string
		for _, key := range keys {
			signature, err := key.Sign(id, now, body)
			if err != nil {
				return "", err
			}
			signatures = append(signatures, signature)
		}
		if signatures != nil {
			header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
		}
		return post(ctx, address, header, body)
	}
}

// notificationID names a step in an alert's life. It leaves out the numbers and
// times, which differ between retries and between aggregators.
func notificationID(alert pipeline.Alert, lastSent *pipeline.Alert) string {
	step := stage(alert)
	if lastSent != nil {
		step += " after " + stage(*lastSent)
	}
	sum := sha256.Sum256([]byte(alert.ID + " " + step))
	return fmt.Sprintf("msg_%x", sum[:16])
}

func stage(alert pipeline.Alert) string {
	return alert.State + " " + alert.Severity + " " + oncall.PartOf(alert)
}

func signers(secrets []string) (keys []*standardwebhooks.Webhook, _ error) {
	const shortest = 24 // bytes, by the convention
	for _, secret := range secrets {
		raw, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
		if err != nil || len(raw) < shortest {
			return nil, &pipeline.SettingError{
				Name: "CAPWATCH_ALERT_WEBHOOK_SECRET", Problem: "it is not 24 or more bytes in base64",
				Fix: "make one with: echo whsec_$(openssl rand -base64 32)",
			}
		}
		key, err := standardwebhooks.NewWebhookRaw(raw)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}
