// Command sender shows how a program that sends WhatsApp marketing works with capwatch. It labels its
// messages, checks its audience, sends a trial slice, and obeys the brake. It reads one phone a line:
//
//	META_TOKEN=… go run ./examples/sender -number 1234 -account 5678 -campaign sale -template offer < phones.txt
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
)

type sender struct {
	capwatch, capwatchToken, meta, metaToken      string
	number, account, campaign, template, language string

	trial int           // how many messages go before the first pause
	batch int           // how many go in a step
	step  time.Duration // between two questions to the brake
}

const (
	trialSteps   = 20 // for the trial's statuses to come and be judged
	unknownSteps = 60 // to wait for a brake that cannot say
)

func main() {
	s := sender{capwatchToken: os.Getenv("CAPWATCH_API_TOKEN"), metaToken: os.Getenv("META_TOKEN"), step: time.Second}
	flag.StringVar(&s.capwatch, "capwatch", "http://127.0.0.1:8081", "capwatch's API")
	flag.StringVar(&s.meta, "meta", "https://graph.facebook.com/v24.0", "Meta's API")
	flag.StringVar(&s.number, "number", "", "the phone number id to send from")
	flag.StringVar(&s.account, "account", "", "the WhatsApp Business Account's id")
	flag.StringVar(&s.campaign, "campaign", "", "a name for this send")
	flag.StringVar(&s.template, "template", "", "an approved template with no parameters")
	flag.StringVar(&s.language, "language", "en", "its language")
	flag.IntVar(&s.trial, "trial", 300, "the size of the trial slice")
	flag.IntVar(&s.batch, "rate", 20, "the most messages a second")
	flag.Parse()
	phones, err := io.ReadAll(os.Stdin)
	if err != nil || slices.Contains([]string{s.number, s.account, s.campaign, s.template}, "") || s.batch < 1 {
		log.Fatal(cmp.Or(err, errors.New("give -number, -account, -campaign and -template")))
	}
	sent, err := s.run(context.Background(), strings.FieldsFunc(string(phones), func(r rune) bool { return r == '\n' || r == '\r' }))
	fmt.Println("Sent", sent)
	if err != nil {
		log.Fatal(err)
	}
}

func (s sender) run(ctx context.Context, phones []string) (sent int, _ error) {
	phones, err := s.check(ctx, phones)
	if err != nil {
		return 0, err
	}
	for sent < len(phones) {
		batch, err := s.allowance(ctx)
		if err != nil {
			return sent, err
		}
		if sent < s.trial {
			batch = min(batch, s.trial-sent)
		}
		for _, phone := range phones[sent:min(sent+batch, len(phones))] {
			if err := s.send(ctx, phone); err != nil {
				return sent, err
			}
			sent++
		}
		if time.Sleep(s.step); sent == s.trial {
			time.Sleep(trialSteps * s.step)
		}
	}
	return sent, nil
}

// check keeps those whom capwatch would send to, in their order, so that the trial is a fair sample of a shuffled list.
func (s sender) check(ctx context.Context, phones []string) (allowed []string, _ error) {
	for some := range slices.Chunk(phones, 10_000) {
		var answer struct {
			Recipients []struct {
				Recipient, Verdict string
				Duplicate          bool
			}
		}
		request := map[string]any{"recipients": some, "account": s.account, "template": s.template}
		if err := call(ctx, http.MethodPost, s.capwatch+"/v1/check", s.capwatchToken, request, &answer); err != nil {
			return nil, fmt.Errorf("check the audience: %w", err)
		}
		for _, r := range answer.Recipients {
			if r.Verdict == "send" && !r.Duplicate {
				allowed = append(allowed, r.Recipient)
			}
		}
	}
	return allowed, nil
}

// allowance is how many messages may go now. No answer is not a go.
func (s sender) allowance(ctx context.Context) (_ int, err error) {
	query := url.Values{"account": {s.account}, "campaign": {s.campaign}, "template": {s.template}}
	for range unknownSteps {
		var brake struct{ Advice, Reason string }
		switch err = call(ctx, http.MethodGet, s.capwatch+"/v1/brake?"+query.Encode(), s.capwatchToken, nil, &brake); {
		case err != nil:
			time.Sleep(s.step)
		case brake.Advice == "go":
			return s.batch, nil
		case brake.Advice == "slow":
			return max(1, s.batch/5), nil
		default:
			return 0, errors.New("stopped by the brake: " + brake.Reason)
		}
	}
	return 0, fmt.Errorf("ask the brake: %w", err)
}

// send puts the labels in the callback data, which Meta returns with every status.
func (s sender) send(ctx context.Context, phone string) error {
	labels, err := json.Marshal(map[string]string{"template": s.template, "language": s.language, "category": "marketing", "campaign": s.campaign})
	if err != nil {
		return err
	}
	return call(ctx, http.MethodPost, s.meta+"/"+s.number+"/messages", s.metaToken, map[string]any{
		"messaging_product": "whatsapp", "to": phone, "type": "template", "biz_opaque_callback_data": string(labels),
		"template": map[string]any{"name": s.template, "language": map[string]string{"code": s.language}},
	}, new(any))
}

func call(ctx context.Context, method, address, token string, body, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var text bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&text).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, address, &text)
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}
