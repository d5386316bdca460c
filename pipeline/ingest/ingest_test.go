package ingest_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"capwatch/pipeline"
	"capwatch/pipeline/ingest"
)

var errOutage = errors.New("away")

func failing(step ingest.Step, err error) func(ingest.Step) (bool, error) {
	return func(tried ingest.Step) (bool, error) {
		if tried == step {
			return false, err
		}
		return true, nil
	}
}

// after lets time pass, and then looks at the world.
func (w *world) after(d time.Duration, look func()) {
	time.Sleep(d)
	synctest.Wait()
	w.set(look)
}

func TestTheLastRecordsWaitOnlyForTheTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.start(t, 4)
		for i := range 6 {
			w.put("webhooks", 0, status(fmt.Sprint("m", i), "sent", time.Now()))
		}
		for _, step := range []struct {
			wait           time.Duration
			facts, batches int
		}{{0, 4, 1}, {999 * time.Millisecond, 4, 1}, {time.Millisecond, 6, 2}, {time.Hour, 6, 2}} {
			w.after(step.wait, func() {
				if len(w.facts) != step.facts || len(w.committed) != step.batches {
					t.Errorf("%s later: %d facts in %d commits, want %d in %d", step.wait, len(w.facts), len(w.committed), step.facts, step.batches)
				}
			})
		}
		if fact := w.facts[0]; fact.Labels.Campaign != "sale" || fact.Country != "IN" {
			t.Errorf("not enriched: %+v", fact)
		}
	})
}

func TestATrickleMakesAboutOneBatchASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.start(t, 1000)
		for i := range 1000 {
			w.put("webhooks", 0, status(fmt.Sprint("m", i), "sent", time.Now()))
			time.Sleep(30 * time.Millisecond)
		}
		w.after(time.Second, func() {
			if len(w.facts) != 1000 || w.batches < 28 || w.batches > 30 {
				t.Errorf("%d facts in %d batches over 30 s", len(w.facts), w.batches)
			}
		})
	})
}

func TestReceiptsAccountForEveryRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, day := newWorld(), time.Now().UTC().Add(-24*time.Hour)
		at := func(hours, minutes, seconds time.Duration) time.Time {
			return day.Add(hours*time.Hour + minutes*time.Minute + seconds*time.Second)
		}
		w.put("webhooks", 0, status("a", "failed", at(9, 30, 59)))
		w.put("webhooks", 1, status("a", "read", at(11, 5, 0)))
		w.put("webhooks", 0, []byte(`{"cut`))
		w.put("sends", 0, fmt.Appendf(nil, `{"message_id":"a","sent_at":%d}`, at(9, 30, 1).Unix()))
		w.put("webhooks", 0, status("b", "sent", at(8, 1, 2)))
		w.put("webhooks", 0, status("c", "sent", at(9, 30, 3)))
		w.put("webhooks", 1, nil)
		w.put("webhooks", 1, fmt.Appendf(nil, `{"object":"whatsapp_business_account","entry":[{"id":"7","time":%d,"changes":[{"field":"template_category_update",
			"value":{"message_template_name":"offer","previous_category":"UTILITY","new_category":"MARKETING"}}]}]}`, at(3, 20, 0).Unix()))
		w.start(t, 100)

		want := []pipeline.Receipt{
			{Topic: "webhooks", LastOffset: 3, Records: 4, Statuses: 3, Rejected: 1,
				Opened: []time.Time{at(8, 1, 0), at(9, 30, 0)}, Touched: []time.Time{at(8, 0, 0), at(9, 0, 0)}},
			{Topic: "webhooks", Partition: 1, LastOffset: 2, Records: 3, Statuses: 1, Events: 1, Skipped: 1, Touched: []time.Time{at(3, 0, 0), at(11, 0, 0)}},
			{Topic: "sends", Records: 1, Sends: 1, Opened: []time.Time{at(9, 30, 0)}, Touched: []time.Time{at(9, 0, 0)}},
		}
		w.after(time.Second, func() {
			if diff := cmp.Diff(want, w.receipts); diff != "" {
				t.Error(diff)
			}
		})
	})
}

func TestAnOutageCommitsNothingAndBoundsWhatIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.fail = failing("insert", errOutage)
		for i := range 1000 {
			w.put("webhooks", 0, status(fmt.Sprint("m", i), "sent", time.Now()))
		}
		w.start(t, 10)
		w.after(40*time.Minute, func() {
			if len(w.committed) > 0 || w.polled > 23 || w.failures == 0 {
				t.Errorf("during the outage: %d commits, %d records read, %d failures reported", len(w.committed), w.polled, w.failures)
			}
			w.fail = failing("", nil)
		})
		w.after(6*time.Second, func() {
			if len(w.facts) != 1000 || len(w.rejects) > 0 {
				t.Errorf("after it: %d facts, %d rejects", len(w.facts), len(w.rejects))
			}
		})
	})
}

func TestUnderRandomFaultsNoOffsetIsCommittedBeforeItsRows(t *testing.T) {
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			w, input, faults := newWorld(), rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
			w.fail = func(ingest.Step) (bool, error) {
				if faults.IntN(3) == 0 {
					return faults.IntN(2) == 0, errOutage
				}
				return true, nil
			}
			w.onCommit = func(receipts []pipeline.Receipt) {
				stored := map[pipeline.Origin]bool{}
				for _, fact := range w.facts {
					stored[fact.Origin] = true
				}
				for _, reject := range w.rejects {
					stored[reject.Origin] = true
				}
				for _, receipt := range receipts {
					for offset := range receipt.LastOffset + 1 {
						if !stored[pipeline.Origin{Topic: receipt.Topic, Partition: receipt.Partition, Offset: offset}] {
							t.Errorf("seed %d: partition %d is committed past offset %d, which is not stored", seed, receipt.Partition, offset)
						}
					}
				}
			}
			w.start(t, 1+input.IntN(20))
			for i := range 100 {
				body := status(fmt.Sprint("m", i), "sent", time.Now())
				if input.IntN(10) == 0 {
					body = body[:20]
				}
				w.put("webhooks", input.Int32N(3), body)
				time.Sleep(time.Duration(input.IntN(300)) * time.Millisecond)
			}
			w.after(time.Hour, func() {
				reached := map[pipeline.Origin]int64{}
				for _, receipt := range w.committed {
					reached[pipeline.Origin{Topic: receipt.Topic, Partition: receipt.Partition}] = receipt.LastOffset + 1
				}
				if diff := cmp.Diff(w.offsets, reached); diff != "" {
					t.Errorf("seed %d: lag remains: %s", seed, diff)
				}
			})
		})
	}
}

func TestStopping(t *testing.T) {
	wrong := &pipeline.SettingError{Name: "DSN"}
	for name, c := range map[string]struct {
		step    ingest.Step
		err     error
		commits int
		message string
		takes   time.Duration
	}{
		"stores the open batch":     {commits: 1, message: "<nil>"},
		"gives up on an outage":     {step: "insert", err: errOutage, message: "nothing is lost", takes: 8 * time.Second},
		"a wrong setting on insert": {step: "insert", err: wrong, message: "DSN"},
		"a wrong setting on poll":   {step: ingest.StepPoll, err: wrong, message: "DSN"},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld()
			w.fail = failing(c.step, c.err)
			w.put("webhooks", 0, status("m", "sent", time.Now()))
			stop, started := w.start(t, 100), time.Now()
			synctest.Wait()
			err := stop()
			if !strings.Contains(fmt.Sprint(err), c.message) || len(w.committed) != c.commits || time.Since(started) != c.takes {
				t.Errorf("%s: %v, with %d commits, after %s", name, err, len(w.committed), time.Since(started))
			}
		})
	}
}

func TestTheHorizonIsReadAgainAfterAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, old := newWorld(), time.Now().Add(-48*time.Hour)
		w.start(t, 1)
		w.put("webhooks", 0, status("kept", "sent", old))
		w.after(time.Minute, func() { w.horizon = old.Add(time.Hour) })
		w.put("webhooks", 0, status("frozen", "sent", old))
		w.after(time.Second, func() {
			if len(w.facts) != 1 || len(w.rejects) != 1 || w.rejects[0].Reason != "too old to keep" {
				t.Errorf("%d facts, rejects %+v", len(w.facts), w.rejects)
			}
		})
	})
}

func TestABatchGrowsWhileTheStoreIsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.fail = failing("insert", errOutage)
		w.start(t, 1000)
		for i := range 20 {
			w.put("webhooks", 0, status(fmt.Sprint("m", i), "sent", time.Now()))
			time.Sleep(1500 * time.Millisecond)
		}
		w.set(func() { w.fail = failing("", nil) })
		w.after(10*time.Second, func() {
			if len(w.facts) != 20 || w.batches != 2 {
				t.Errorf("%d facts in %d batches", len(w.facts), w.batches)
			}
		})
	})
}

func TestABacklogMakesFewerBatchesAndItsEndIsNotHeldUp(t *testing.T) {
	for age, want := range map[time.Duration]int{0: 10, time.Hour: 3} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld()
			w.age = age
			w.start(t, 1000)
			for i := range 90 {
				w.put("webhooks", 0, status(fmt.Sprint("m", i), "sent", time.Now()))
				time.Sleep(120 * time.Millisecond)
			}
			w.after(time.Second, func() {
				if len(w.facts) != 90 || w.batches != want {
					t.Errorf("records %s old gave %d facts in %d batches", age, len(w.facts), w.batches)
				}
			})
		})
	}
}

// Facts are packed as they come. Nothing else may hold on to the fetch that it came in.
func TestARejectKeepsItsOwnCopyAndItsNeighbourIsStoredOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		malformed := []byte(`{"statuses":[`)
		w.put("webhooks", 0, malformed)
		w.put("webhooks", 0, fmt.Appendf(nil, `[%s,%s]`, status("m", "sent", time.Now()), status("", "sent", time.Now())))
		w.start(t, 1000)
		w.after(2*time.Second, func() {
			clear(malformed)
			if len(w.facts) != 1 || len(w.rejects) != 2 || string(w.rejects[0].Body) != `{"statuses":[` {
				t.Errorf("%d facts, and rejects %+v", len(w.facts), w.rejects)
			}
		})
	})
}
