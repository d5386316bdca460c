package files

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"capwatch/internal/format/ascii"
	"capwatch/internal/format/column"
	"capwatch/internal/format/date"
	"capwatch/internal/format/outcome"
	"capwatch/pipeline/phone"
)

// A header can mislead: "WhatsApp" may hold Yes and No, and "ID" the table's own
// row numbers. So the first rows have a say in which place each column takes.

// choose places every column. It fails if two places fit one equally.
func (t *Table) choose(header match) error {
	for c, candidates := range header.candidates {
		c := column.Column(c)
		switch c {
		case column.Recipient:
			candidates = t.preferring(isPhoneOrUserID, candidates, t.unknownPlaces())
			t.phonesAt = placesOf(candidates)
		case column.Status:
			// Beside the status of the delivery, another may say only that the request was sent.
			candidates = t.preferring(isStatus, candidates, nil)
			if len(candidates) > 1 && candidates[0].rank != 0 && !t.hasOutcome(candidates[0]) && t.hasOutcome(candidates[1]) {
				candidates = candidates[1:]
			}
		case column.Reason:
			t.reasonsAt, candidates = placesOf(candidates), nil
		}
		t.at[c] = -1
		if len(candidates) > 0 {
			t.at[c] = candidates[0].at
		}
		if len(candidates) > 1 && candidates[0].rank == candidates[1].rank && !mayRepeat(c) {
			return t.Errorf(header.Row, "two columns could be the %[1]s; rename one, or set CAPWATCH_COLUMNS=%[1]s=HEADER", c)
		}
	}
	if ids := header.candidates[column.MessageID]; len(ids) == 0 || ids[0].rank != 0 {
		t.preferWamid()
	}
	return nil
}

func placesOf(candidates []candidate) (places []int) {
	for _, c := range candidates {
		places = append(places, c.at)
	}
	return places
}

func (t *Table) hasOutcome(c candidate) bool {
	return slices.ContainsFunc(t.values(c.at), func(text string) bool {
		return outcome.Status(text) == outcome.Delivered || outcome.Status(text) == outcome.Read
	})
}

// findChannel takes for the channel a column that holds little but WhatsApp's name and other channels'.
func (t *Table) findChannel() {
	for at := range t.Header {
		values := t.values(at)
		isChannel := func(text string) bool {
			return len(text) <= 20 && (outcome.IsWhatsApp(text) || outcome.IsOtherChannel(text)) && !strings.ContainsAny(text, "_0123456789")
		}
		isLabel := at == t.at[column.Campaign] || at == t.at[column.Template] || at == t.at[column.Segment]
		if !t.has(column.Channel) && !isLabel && mostly(values, isChannel) && slices.ContainsFunc(values, outcome.IsWhatsApp) {
			t.at[column.Channel] = at
		}
	}
}

// doubtDirection drops a direction that is the webhook's own: a table of those calls every status inbound.
func (t *Table) doubtDirection(statuses []string) {
	anyFailed := slices.ContainsFunc(statuses, func(text string) bool { return outcome.Status(text) == outcome.Failed })
	onlyOutcomes := !t.has(column.Text) && mostly(statuses, func(text string) bool { return outcome.Status(text) != "" })
	if directions := slices.Compact(t.values(t.at[column.Direction])); len(directions) == 1 && (anyFailed || onlyOutcomes) {
		t.at[column.Direction] = -1
	}
}

// mayRepeat is true of the columns that only add to a row, and so are no reason to refuse a table.
func mayRepeat(c column.Column) bool {
	return slices.Contains([]column.Column{column.DeliveredAt, column.ReadAt, column.FailedAt, column.Direction, column.From, column.Reply, column.Country}, c)
}

// values returns the cells at a place in the first rows, without the empty ones.
func (t *Table) values(at int) (values []string) {
	for _, row := range t.sample {
		if value := row.Cell(at); value != "" && !t.isFiller(row) {
			values = append(values, value)
		}
	}
	return values
}

func mostly(values []string, holds func(string) bool) bool {
	others := slices.DeleteFunc(slices.Clone(values), holds)
	return len(values) > 0 && 2*len(others) <= len(values)
}

// preferring puts first the candidates whose cells mostly fit. If every one holds
// something else, a spare place that fits is taken.
func (t *Table) preferring(fits func(string) bool, candidates, spare []candidate) []candidate {
	if len(candidates) == 0 || candidates[0].rank == 0 {
		return candidates
	}
	var fitting, undecided []candidate
	for _, c := range candidates {
		values := t.values(c.at)
		// "WhatsApp Number" is also what exports call the business's own.
		mayBeOwn := len(values) > 2 && len(slices.Compact(slices.Clone(values))) == 1 && outcome.IsWhatsApp(t.Header[c.at])
		if fit := mostly(values, fits); len(values) == 0 || fit && mayBeOwn {
			undecided = append(undecided, c)
		} else if fit {
			fitting = append(fitting, c)
		}
	}
	if len(fitting)+len(undecided) > 0 {
		return append(fitting, undecided...)
	}
	spare = slices.DeleteFunc(spare, func(c candidate) bool { return !mostly(t.values(c.at), fits) })
	if len(spare) > 0 {
		return spare
	}
	return candidates
}

func (t *Table) unknownPlaces() (places []candidate) {
	for at, name := range t.Header {
		if column.Matches(name) == nil && !mostly(t.values(at), isUnixTime) {
			places = append(places, candidate{at, 1})
		}
	}
	return places
}

func isPhoneOrUserID(text string) bool {
	number, rounded := plainNumber(text)
	_, err := phone.Parse(number, "")
	_, isDate := date.Parse(text)
	return rounded != nil || phone.IsUserID(text) || (err == nil || errors.Is(err, phone.ErrNoCountry)) && (!isDate || ascii.OnlyDigits(text))
}

func isUnixTime(text string) bool {
	_, ok := date.Unix(text)
	return ok && text[0] == '1'
}

func isStatus(text string) bool {
	return outcome.Status(text) != "" || outcome.IsUncounted(text) || outcome.Preference(text) == outcome.Stop || outcome.IsInbound(text)
}

func isWamid(text string) bool { return strings.HasPrefix(text, "wamid.") }

var rowNumber = regexp.MustCompile(`^\d{1,9}$`)

// preferWamid takes Meta's id, under any header, before a table's own. A
// provider's id stays, since that is the one which its statuses carry.
func (t *Table) preferWamid() {
	if at := t.at[column.MessageID]; at >= 0 && !column.IsRowID(t.Header[at]) && !mostly(t.values(at), rowNumber.MatchString) {
		return
	}
	for at, name := range t.Header {
		if mostly(t.values(at), isWamid) && !column.NamesOtherMessage(name) {
			t.at[column.MessageID] = at
			return
		}
	}
}

// idsNameNoMessage reports whether a column called ID just counts the rows, as another file's would too, or is shared by several people.
func (t *Table) idsNameNoMessage() bool {
	at := t.at[column.MessageID]
	if at < 0 || !column.IsRowID(t.Header[at]) {
		return false
	}
	if _, named := t.content.options.columns[column.Fold(t.Header[at])]; named {
		return false
	}
	recipients := map[string]string{} // by id
	for _, row := range t.sample {
		id, recipient := row.Cell(at), t.Text(row, column.Recipient)
		if id == "" || t.isFiller(row) {
			continue
		}
		if other := recipients[id]; other != "" && recipient != "" && other != recipient && !isWamid(id) {
			return true
		}
		recipients[id] = recipient
	}
	ids := t.values(at)
	return mostly(ids, rowNumber.MatchString) && len(recipients) == len(ids)
}
