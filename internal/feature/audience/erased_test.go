package audience_test

import (
	"errors"
	"strings"
	"testing"

	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/domain/person"
	"capwatch/internal/feature/audience"
	"capwatch/pipeline"
)

func (w *world) prefer(who pipeline.Contact, value, account string, hoursAgo float64) {
	w.Helper()
	w.store(pipeline.Batch{Preferences: []pipeline.Preference{{Sender: pipeline.Sender{Account: account}, Contact: who, Value: value, Source: "meta", Time: w.ago(hoursAgo)}}})
}

func (w *world) erase(who ...pipeline.Contact) {
	w.Helper()
	_, err := peopledb.New(w.db).In(w.scope).Erase(w.Context(), who, w.policy.EraseKeys, false)
	w.must(err)
}

func (w *world) rowsIn(table string) (rows uint64) {
	w.Helper()
	w.must(w.sql.QueryRow(w.Context(), "SELECT count() FROM "+table).Scan(&rows))
	return rows
}

func TestAnErasedOptOutHoldsUntilAResume(t *testing.T) {
	const digits, userID, resumed = "919812345601", "IN.111111", "919812345602"
	w := newWorld(t)
	w.prefer(pipeline.Contact{Phone: digits, UserID: userID}, "stop", "77", 10)
	w.prefer(byPhone(resumed), "stop", "77", 10)
	w.prefer(byPhone(resumed), "resume", "77", 9)
	before, err := peopledb.New(w.db).People(t.Context(), nil)
	w.must(err)

	w.erase(byPhone(digits), byPhone(resumed))
	w.expect(digits, "opted_out", userID, "opted_out", resumed, "clear", "919812345603", "clear")
	if rows := w.rowsIn("erased_opt_outs"); rows != 2 {
		t.Errorf("%d hashes are kept, want one for the phone and one for the user id", rows)
	}
	// The API keeps a reader for some seconds.
	w.must(before.Each(t.Context(), []pipeline.Contact{byPhone(digits)}, func(who *person.Person) {
		var history person.History
		if who.History(person.AsOf{}, &history); len(history.Preferences) != 1 {
			t.Errorf("a reader made before the erasure sees %+v", history)
		}
	}))

	w.prefer(byUser(userID), "resume", "77", 11)
	w.prefer(byUser(userID), "resume", "another account", 5)
	w.expect(digits, "opted_out", userID, "opted_out")
	// Nothing but the hashes ties this user id to the phone.
	w.prefer(byUser(userID), "resume", "77", 4)
	w.expect(digits, "clear", userID, "clear")
	if got := w.check(audience.Plan{At: w.ago(4.5)}, digits).Recipients[0]; got.Rule != "opted_out" {
		t.Errorf("before the resume: %+v", got)
	}

	w.erase(byPhone(digits))
	w.expect(digits, "clear", userID, "clear")
	if rows := w.rowsIn("erased_opt_outs") + w.rowsIn("person_preferences"); rows != 0 {
		t.Errorf("%d rows are left of someone who resumed and was erased again", rows)
	}
}

func TestAMissingEraseKeyRefusesEveryVerdict(t *testing.T) {
	first, second := strings.Repeat("a", 32), strings.Repeat("b", 32)
	w := newWorld(t)
	w.prefer(byPhone("919812345601"), "stop", "77", 10)
	w.prefer(byPhone("919812345602"), "stop", "77", 10)
	w.policy.EraseKeys = []string{first}
	w.erase(byPhone("919812345601"))
	if w.rowsIn("erase_keys") != 0 {
		t.Error("a key was stored although one was given")
	}

	for _, keys := range [][]string{nil, {second}} {
		w.policy.EraseKeys = keys
		_, checkErr := w.advisor().Check(t.Context(), []audience.Recipient{audience.ParseRecipient("919812345609", "")}, audience.Plan{})
		_, eraseErr := peopledb.New(w.db).Erase(t.Context(), []pipeline.Contact{byPhone("919812345602")}, keys, false)
		for _, err := range []error{checkErr, eraseErr} {
			if wrong, ok := errors.AsType[*pipeline.SettingError](err); !ok || wrong.Name != "CAPWATCH_ERASE_KEY" {
				t.Errorf("with keys %v: %v", keys, err)
			}
		}
	}

	w.policy.EraseKeys = []string{second, first}
	w.erase(byPhone("919812345602"))
	w.expect("919812345601", "opted_out", "919812345602", "opted_out")
	// Erasing someone again moves them to the newest key.
	w.erase(byPhone("919812345601"))
	w.policy.EraseKeys = []string{second}
	w.expect("919812345601", "opted_out", "919812345602", "opted_out")
}
