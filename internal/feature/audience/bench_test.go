package audience_test

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"capwatch/internal/adapter/files"
	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/base/settings"
	"capwatch/internal/feature/audience"
	"capwatch/pipeline"
)

var storedMessages = flag.Int("messages", 1_000_000, "how many messages BenchmarkPeople stores")

const firstPhone = 919000000000

// fillFacts stands in for ingest, with 2.6 facts a message over 60 days. A fifth
// are capped. A fifth get their labels from a send record with no recipient, and
// half the people have a user id. The views run as they do for ingest.
const fillFacts = `
INSERT INTO facts (time, id, kind, status, code, user_id, person, country, billed, labels)
WITH n.number AS i, cityHash64(i, 1) %% %[3]d AS who, cityHash64(i, 2) %% 100 AS fate, cityHash64(i, 3) %% 5 = 0 AS recorded,
	intDiv(i * 5184000, %[4]d) AS age, step = 1 OR NOT recorded AS labelled, intDiv(age, 7200) AS run
SELECT toDateTime(%[5]d - 5184000 + age + multiIf(step = 4, cityHash64(i, 4) %% 20, step = 8, cityHash64(i, 4) %% 3000, 0), 'UTC'),
	concat('wamid.', hex(cityHash64(i))), step, transform(step, [2, 4, 8, 16], ['sent', 'delivered', 'read', 'failed'], ''), if(step = 16, 131049, 0),
	if(step IN (1, 16) OR who %% 2 = 0, '', concat('IN.', toString(cityHash64(who)))), if(step = 1, 0, %[6]d + who * 7), if(step = 1, '', 'IN'),
	if(step IN (2, 4), 'marketing', ''), concat('{"account":"770000000000101","number":"880000000000202"',
	if(labelled, concat(',"template":"template_', run %% 40, '","language":"en","category":"marketing","campaign":"campaign_', run, '"}'), '}'))
FROM numbers(%[1]d, %[2]d) AS n
ARRAY JOIN arrayConcat(if(recorded, [1], []), multiIf(fate < 20, [16], fate < 40, [2, 4], [2, 4, 8])) AS step`

// BenchmarkPeople stores -messages messages, ten to a person, and measures each
// question once the parts are as merging has left them. Run it with -benchtime 1x.
func BenchmarkPeople(b *testing.B) {
	w, messages := newWorld(b), *storedMessages
	people, started := max(messages/10, 1), time.Now()
	for from := 0; from < messages; from += 250_000 {
		w.must(w.sql.Exec(b.Context(), fmt.Sprintf(fillFacts, from, min(250_000, messages-from), people, messages, w.ago(1).Unix(), firstPhone)))
	}
	var others pipeline.Batch
	for who := 0; who < people; who += 20 {
		contact := byPhone(fmt.Sprint(firstPhone + who*7))
		others.Inbound = append(others.Inbound, pipeline.InboundMessage{Contact: contact, Type: "text", Time: w.ago(float64(who % 999))})
		if who%100 == 0 {
			others.Preferences = append(others.Preferences, pipeline.Preference{Contact: contact, Value: "stop", Time: w.ago(500)})
		}
	}
	w.store(others)
	number := func(query string) (n uint64) {
		w.must(w.sql.QueryRow(b.Context(), query).Scan(&n))
		return n
	}
	for quiet := 0; quiet < 3; time.Sleep(time.Second) {
		if quiet++; number("SELECT count() FROM system.merges WHERE database = currentDatabase()") > 0 {
			quiet = 0
		}
	}
	const parts = " FROM system.parts WHERE active AND database = currentDatabase() AND table LIKE 'person_%'"
	fmt.Printf("%d messages in %d facts, stored in %s; the person tables have %d parts and %.1f bytes a message\n", messages, number("SELECT count() FROM facts"),
		time.Since(started).Round(time.Second), number("SELECT count()"+parts), float64(number("SELECT sum(bytes_on_disk)"+parts))/float64(messages))

	random, advisor := rand.New(rand.NewPCG(1, 1)), w.advisor()
	somebody := func() string { return fmt.Sprint("+", firstPhone+random.IntN(people)*7) }
	// cpu sums this process and ClickHouse's queries, and so holds on a busy machine.
	cpu := func() time.Duration {
		var usage syscall.Rusage
		w.must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		server := number("SELECT sum(value) FROM system.events WHERE event IN ('UserTimeMicroseconds', 'SystemTimeMicroseconds')")
		return time.Duration(usage.Utime.Nano()+usage.Stime.Nano()) + time.Duration(server)*time.Microsecond
	}
	latency := func(name string, runs int, subject func() string, ask func(string) error) {
		b.Run(name, func(b *testing.B) {
			var took []time.Duration
			before := cpu()
			for range runs * b.N {
				text, start := subject(), time.Now()
				if err := ask(text); err != nil {
					b.Fatal(err)
				}
				took = append(took, time.Since(start))
			}
			slices.Sort(took)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric((cpu()-before).Seconds()*1000/float64(len(took)), "cpu-ms")
			b.ReportMetric(took[len(took)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
		})
	}
	check := func(text string) error {
		_, err := advisor.Check(b.Context(), []audience.Recipient{audience.ParseRecipient(text, "")}, audience.Plan{})
		return err
	}
	latency("check_first", 1, somebody, check) // which learns the model
	latency("check_one", 500, somebody, check)
	explain := func(text string) error {
		_, err := w.advisor().Explain(b.Context(), text, "") // anew, as the command starts
		return err
	}
	fromSQL := func(expression string, below int) func() string {
		return func() (text string) {
			w.must(w.sql.QueryRow(b.Context(), fmt.Sprintf("SELECT "+expression, random.IntN(below))).Scan(&text))
			return text
		}
	}
	latency("explain_phone", 20, somebody, explain)
	latency("explain_user_id", 20, fromSQL("concat('IN.', toString(cityHash64(toUInt64(%d * 2 + 1))))", max(people/2, 1)), explain)
	latency("explain_message_id", 20, fromSQL("concat('wamid.', hex(cityHash64(toUInt64(%d))))", messages), explain)

	// From reading the file to writing both outputs. Every row has a history.
	rows := random.Perm(people)[:min(people, 1_000_000)]
	path := filepath.Join(b.TempDir(), "audience.csv")
	file, err := os.Create(path)
	w.must(err)
	buffered := bufio.NewWriter(file)
	fmt.Fprintln(buffered, "name,phone,city")
	for _, who := range rows {
		fmt.Fprintf(buffered, "Customer %d,+%d,Pune\n", who, firstPhone+who*7)
	}
	w.must(buffered.Flush())
	w.must(file.Close())
	b.Run(fmt.Sprintf("preflight_%d_rows", len(rows)), func(b *testing.B) {
		before := cpu()
		defer func() { b.ReportMetric((cpu()-before).Seconds()/float64(b.N), "cpu-s") }()
		for range b.N {
			table, err := audience.ReadFile(path, nil, settings.Defaults[files.Config]())
			w.must(err)
			answer, err := w.advisor().Check(b.Context(), table.Recipients, audience.Plan{})
			w.must(err)
			w.must(table.WriteClean("csv", io.Discard, answer))
			w.must(table.WriteJSON(io.Discard, answer))
			b.ReportMetric(float64(answer.Summary.Wait), "held")
		}
	})
	latency("erase_one", 1, somebody, func(text string) error {
		_, err := peopledb.New(w.db).Erase(b.Context(), []pipeline.Contact{audience.ParseRecipient(text, "").Contact}, nil, false)
		return err
	})
}
