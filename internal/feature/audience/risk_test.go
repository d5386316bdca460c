package audience_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/feature/audience"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

const regulars = 400

func regular(n int) string { return fmt.Sprint(919812300000 + n) }

// chanceOf is a regular's true chance of a cap. The odd ones are lapsed, and average 50%; the others 15%.
func chanceOf(n int) float64 { return []float64{0.03, 0.3, 0.27, 0.7}[n%4] }

// sendEveryOtherDay stores campaigns to all regulars, from one number of days ago to another.
func (w *world) sendEveryOtherDay(from, to int, chance func(n int) float64) {
	var batch pipeline.Batch
	for ago := from; ago >= to; ago -= 2 {
		random := rand.New(rand.NewPCG(uint64(ago), 1))
		for n := range regulars {
			fact := status(fmt.Sprint(ago, "-", n), byPhone(regular(n)), "delivered", 0, w.ago(float64(24*ago)))
			if random.Float64() < chance(n) {
				fact.Kind, fact.Code = pipeline.KindFailed, 131049
			}
			fact.Labels = pipeline.Labels{Category: "marketing", Segment: []string{"loyal", "lapsed"}[n%2]}
			batch.Facts = append(batch.Facts, fact)
		}
	}
	w.store(batch)
}

func allRegulars() (typed []string) {
	for n := range regulars {
		typed = append(typed, regular(n))
	}
	return typed
}

func TestRisksFollowEachPersonsHistory(t *testing.T) {
	w := newWorld(t)
	w.policy.Ladder = []time.Duration{day}
	w.sendEveryOtherDay(30, 2, chanceOf)
	answer := w.check(audience.Plan{}, allRegulars()...)
	var means [4]float64
	for n, r := range answer.Recipients {
		means[n%4] += *r.Risk * 4 / regulars
	}
	for n, mean := range means {
		if math.Abs(mean-chanceOf(n)) > 0.1 { // fifteen messages leave each some way towards their segment
			t.Errorf("people whose chance is %.2f have a mean risk of %.2f", chanceOf(n), mean)
		}
	}
	s := answer.Summary
	if truth := 0.325; len(s.Caveats) > 0 || math.Abs(*s.ExpectedRate-truth) > 0.03 || s.ExpectedRange[0] > truth || s.ExpectedRange[1] < truth || len(s.Segments) != 2 || s.NoHistory != 0 {
		t.Errorf("the summary is %+v", s)
	}
	if reason := answer.Recipients[3].RiskReason; !strings.Contains(reason, "of their last 15") {
		t.Errorf("the reason is %q", reason)
	}

	// A cut does what it promised.
	cut := s.Cuts[len(s.Cuts)/2]
	after := w.check(audience.Plan{MaxRisk: &cut.MaxRisk}, allRegulars()...)
	if got := after.Summary; got.Rules["risky"] != cut.LeftOut || got.Wait != cut.LeftOut || *got.ExpectedRate != cut.Rate || cut.LeftOut == 0 {
		t.Errorf("%+v gave %+v", cut, got)
	}
	file := audience.File{Header: []string{"n"}}
	for n := range regulars {
		file.Rows = append(file.Rows, []string{fmt.Sprint(n)})
	}
	var clean, text strings.Builder
	w.must(file.WriteClean("csv", &clean, after))
	last := 0.0
	for _, line := range strings.Fields(clean.String())[1:] {
		var n int
		testenv.Must(fmt.Sscan(line, &n))(t)
		if risk := *after.Recipients[n].Risk; risk < last || risk > cut.MaxRisk {
			t.Fatalf("the clean list has a risk of %v after %v", risk, last)
		}
		last = *after.Recipients[n].Risk
	}
	w.must(answer.WriteText(&text))
	if page := text.String(); !strings.HasPrefix(page, "Expect Meta to cap about 3") || !strings.Contains(page, "Leave out") || strings.Contains(page, regular(0)) {
		t.Errorf("the text is\n%s", page)
	}

	others := []audience.Recipient{{Contact: byPhone("919899900001"), Segment: "lapsed"}, {Contact: byPhone("919899900002"), Segment: "loyal"}, {Contact: byPhone("919899900003")},
		{Contact: byPhone("4915155500001"), Segment: "lapsed"}, {Contact: byPhone("12125550100")}, {Problem: "no phone"}}
	got := testenv.Must(w.advisor().Check(t.Context(), others, audience.Plan{}))(t)
	for i, want := range []float64{0.5, 0.15, 0.325, 0, 1} {
		if r := got.Recipients[i]; math.Abs(*r.Risk-want) > 0.15*want || r.RiskReason == "" {
			t.Errorf("%+v has a risk of %v, want %v", others[i], *r.Risk, want)
		}
	}
	if got.Recipients[5].Risk != nil || got.Summary.NoHistory != 4 {
		t.Errorf("got %+v", got)
	}
	if alone := w.check(audience.Plan{}, regular(3)).Recipients[0]; *alone.Risk != *answer.Recipients[3].Risk {
		t.Errorf("alone a risk is %v, and in an audience %v", *alone.Risk, *answer.Recipients[3].Risk)
	}
}

func TestAPastTimeUsesNothingLater(t *testing.T) {
	w := newWorld(t)
	w.sendEveryOtherDay(30, 12, chanceOf)
	plan, warm := audience.Plan{At: w.ago(24 * 11)}, w.advisor()
	before := w.check(plan, allRegulars()...)
	w.sendEveryOtherDay(10, 2, func(int) float64 { return 0.95 })
	w.store(pipeline.Batch{Facts: facts{status("12-0", byPhone(regular(0)), "read", 0, w.ago(1)), status("new", byPhone("919800000001"), "failed", 131049, w.ago(1))}})

	var recipients []audience.Recipient
	for _, typed := range allRegulars() {
		recipients = append(recipients, audience.ParseRecipient(typed, ""))
	}
	if now := testenv.Must(warm.Check(t.Context(), recipients, audience.Plan{At: w.now.Add(8 * day)}))(t); *now.Summary.ExpectedRate < 0.8 {
		t.Errorf("after five campaigns at 95%%, it expects %v", *now.Summary.ExpectedRate)
	}
	after := testenv.Must(warm.Check(t.Context(), recipients, plan))(t)
	if diff := cmp.Diff(before.Recipients, after.Recipients); diff != "" || before.Recipients[0].Risk == nil {
		t.Errorf("later facts changed the answer:\n%s", diff)
	}
}

func TestVerdictsComeWithOldHistoryOrNoModel(t *testing.T) {
	w := newWorld(t)
	w.sendEveryOtherDay(60, 50, chanceOf)
	w.prefer(byPhone(regular(0)), "stop", "", 1)
	if s := w.check(audience.Plan{}, allRegulars()...).Summary; !s.Caveats.Has(caveat.LittleHistory) || math.Abs(*s.ExpectedRate-0.325) > 0.06 {
		t.Errorf("an idle sender gets %+v", s)
	}

	impatient := w.advisor().With(audience.Options{Patience: time.Nanosecond})
	recipients := []audience.Recipient{{Contact: byPhone(regular(0))}, {Contact: byPhone(regular(1))}}
	got := testenv.Must(impatient.Check(t.Context(), recipients, audience.Plan{MaxRisk: new(0.0)}))(t)
	if s := got.Summary; s.Never != 1 || s.Send != 1 || got.Recipients[1].Risk != nil || s.ExpectedRate != nil || !s.Caveats.Has(caveat.NoRisk) || !strings.Contains(s.Text(), "Nobody was left out") {
		t.Errorf("with no model: %+v", got)
	}
}

func TestAnIdleSenderIsJudgedByAllItsLastWeeksAndTold(t *testing.T) {
	w := newWorld(t)
	w.sendEveryOtherDay(66, 36, chanceOf)
	w.sendEveryOtherDay(34, 32, func(int) float64 { return 0.9 }) // all that the last 35 days hold
	for days, want := range map[int]bool{13: false, 15: true, 32: true} {
		s := w.check(audience.Plan{At: w.ago(float64(24 * (32 - days)))}, allRegulars()...).Summary
		if told := strings.Contains(s.Text(), "may no longer hold"); told != want || *s.ExpectedRate > 0.5 {
			t.Errorf("after %d idle days: %s", days, s.Text())
		}
	}
}

func TestASampleIsEvenAndBounded(t *testing.T) {
	w := newWorld(t)
	w.sendEveryOtherDay(2, 2, chanceOf)
	people := testenv.Must(peopledb.New(w.db).People(t.Context(), nil))(t)
	for most, want := range map[int]int{400: 400, 399: 208, 64: 64, 50: 32} {
		sample := testenv.Must(people.Sample(t.Context(), aggregate.Span{From: w.ago(100), To: w.now}, most))(t)
		if len(sample) != want || fmt.Sprint(sample[len(sample)-1].Person) < regular(regulars/2) {
			t.Errorf("at most %d gave %d people, the last %v", most, len(sample), sample[len(sample)-1])
		}
	}
}
