package risk

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"capwatch/internal/dev/testenv"
)

// campaignPast is a Past with each send's campaign.
type campaignPast struct {
	Past
	campaigns []string
}

// readWorld returns each account's people, from flat statuses and Meta's replies.
func readWorld(b *testing.B, path string) (accounts map[string][]*campaignPast, start uint32) {
	type message struct {
		Send
		recipient, campaign, category string
	}
	file := testenv.Must(os.Open(path))(b)
	defer file.Close()
	messages, people := map[string]*message{}, map[[2]string]*campaignPast{}
	person := func(account, phone string) *campaignPast {
		people[[2]string{account, phone}] = cmp.Or(people[[2]string{account, phone}], &campaignPast{Past: Past{Country: "IN"}})
		return people[[2]string{account, phone}]
	}
	for lines := bufio.NewScanner(testenv.Must(gzip.NewReader(file))(b)); lines.Scan(); {
		var line struct {
			ID, Account, Recipient, Status, Campaign, Template, Category, Segment string
			MessageID                                                             string `json:"message_id"`
			Timestamp                                                             uint32
			Code                                                                  int `json:"error_code"`
			Changes                                                               []struct {
				Value struct {
					Messages []struct{ From, Timestamp string }
				}
			}
		}
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
			b.Fatal(err)
		}
		for _, change := range line.Changes {
			for _, reply := range change.Value.Messages {
				who := person(line.ID, reply.From)
				who.Replies = append(who.Replies, uint32(testenv.Must(strconv.Atoi(reply.Timestamp))(b)))
			}
		}
		m := cmp.Or(messages[line.MessageID], &message{Send: Send{Time: math.MaxUint32}})
		messages[line.MessageID], m.Time = m, min(m.Time, line.Timestamp)
		if line.Category != "" {
			m.Labels, m.recipient, m.campaign, m.category = Labels{line.Account, line.Template, line.Segment}, line.Recipient, line.Campaign, line.Category
		}
		if line.Status == "read" || line.Status == "failed" {
			m.Known, m.Outcome = line.Timestamp, map[int]Outcome{131049: Capped, 131026: Failed}[line.Code]
		}
	}
	start = math.MaxUint32
	for _, m := range slices.SortedFunc(maps.Values(messages), func(a, b *message) int { return cmp.Compare(a.Time, b.Time) }) {
		if m.category == "marketing" {
			who := person(m.Account, m.recipient)
			who.Sends, who.campaigns, start = append(who.Sends, m.Send), append(who.campaigns, m.campaign), min(start, m.Time)
		}
	}
	accounts = map[string][]*campaignPast{}
	for _, key := range slices.SortedFunc(maps.Keys(people), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		accounts[key[0]] = append(accounts[key[0]], people[key])
	}
	return accounts, start
}

// BenchmarkSecondWorld asks what preflight would have said a minute before each campaign of the last three weeks
// of a world that our simulator did not make, with no template named. The weights are fitted once a week. Run it with -benchtime 1x.
func BenchmarkSecondWorld(b *testing.B) {
	for _, world := range []string{"strict", "lenient"} {
		b.Run(world, func(b *testing.B) {
			accounts, start := readWorld(b, testenv.Shared(b, "data/six-weeks/"+world+".jsonl.gz"))
			incidents := readIncidents(b, testenv.Shared(b, "data/six-weeks/"+world+".truth.json"))
			var all, quiet []prediction
			var aucs, misses, quietMisses, inRange []float64
			for account, people := range accounts {
				sample := NewSample(time.Unix(0, 0))
				for i, who := range people {
					if i*EnoughPeople/len(people) != (i+1)*EnoughPeople/len(people) {
						sample.Add(&who.Past)
					}
				}
				var model *Model
				var fitted uint32
				for _, c := range campaignsOf(people, start+21*day) {
					at := time.Unix(int64(c.start-60), 0)
					if c.start-fitted >= refitDays*day {
						model, fitted = sample.Fit(at), c.start
					}
					model.observe(sample.knownAt(seconds(at)))
					var predictions []prediction
					var outlook Outlook
					for _, r := range c.recipients {
						estimate, _ := model.Of(r.past, r.past.Complete(Labels{Segment: r.Segment}, at), at)
						predictions = append(predictions, prediction{&example{capped: r.Outcome == Capped}, estimate.Risk})
						outlook.Add(estimate.Risk)
					}
					slices.SortFunc(predictions, byRisk)
					auc, _ := aucOf(predictions)
					means := meansOf(predictions)
					low, high := model.Range(&outlook)
					miss := 100 * math.Abs(means.Risk-means.Capped)
					all, aucs, misses, inRange = append(all, predictions...), append(aucs, auc), append(misses, miss), append(inRange, oneIf(low <= means.Capped && means.Capped <= high))
					if !slices.ContainsFunc(incidents, func(i incident) bool { return i.touches(account, c) }) {
						quiet, quietMisses = append(quiet, predictions...), append(quietMisses, miss)
					}
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(len(aucs)), "campaigns")
			b.ReportMetric(mean(aucs), "auc")
			b.ReportMetric(worstFifth(all), "worst-fifth")
			b.ReportMetric(worstFifth(quiet), "worst-fifth-no-incident")
			b.ReportMetric(mean(misses), "miss")
			b.ReportMetric(mean(quietMisses), "miss-no-incident")
			b.ReportMetric(100*mean(inRange), "%in-range")
		})
	}
}

type recipient struct {
	Send
	past *Past
}

type campaign struct {
	name       string
	start, end uint32
	recipients []recipient
}

// campaignsOf lists each day's runs of 300 people or more from a time on. Someone who got one twice counts once.
func campaignsOf(people []*campaignPast, from uint32) (campaigns []*campaign) {
	runs := map[string]*campaign{}
	for _, who := range people {
		for i, send := range who.Sends {
			if who.campaigns[i] == "" || send.Time < from {
				continue
			}
			key := fmt.Sprint(who.campaigns[i], send.Template, send.Time/day)
			run := cmp.Or(runs[key], &campaign{name: who.campaigns[i], start: math.MaxUint32})
			if last := len(run.recipients) - 1; last < 0 || run.recipients[last].past != &who.Past {
				run.start, run.end, run.recipients = min(run.start, send.Time), max(run.end, send.Time), append(run.recipients, recipient{send, &who.Past})
			}
			runs[key] = run
		}
	}
	return slices.DeleteFunc(slices.SortedFunc(maps.Values(runs), func(a, b *campaign) int { return cmp.Compare(a.start, b.start) }), func(c *campaign) bool { return len(c.recipients) < 300 })
}

type incident struct {
	Account    string
	Start, End uint32
	Campaigns  []string `json:"campaigns_or_journeys"`
}

func (i incident) touches(account string, c *campaign) bool {
	return i.Account == account && i.Start <= c.end && c.start <= i.End && slices.Contains(i.Campaigns, c.name)
}

func readIncidents(b *testing.B, path string) []incident {
	var truth struct{ Incidents []incident }
	if err := json.Unmarshal(testenv.Must(os.ReadFile(path))(b), &truth); err != nil {
		b.Fatal(err)
	}
	return truth.Incidents
}

func byRisk(a, b prediction) int { return cmp.Compare(a.risk, b.risk) }

func worstFifth(predictions []prediction) float64 {
	slices.SortFunc(predictions, byRisk)
	return 100 * (&Backtest{Fifths: fifthsOf(predictions)}).WorstFifth()
}

func mean(values []float64) (mean float64) {
	for _, v := range values {
		mean += v / float64(len(values))
	}
	return mean
}
