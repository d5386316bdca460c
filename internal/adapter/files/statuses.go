package files

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"capwatch/internal/format/column"
	"capwatch/internal/format/outcome"
)

// statusWriter writes the rows of a status export, which may be a log of events,
// a campaign's report with a row for each message, or a table of whole bodies.
type statusWriter struct {
	*recordWriter
	StatusOptions
	onlyBodies bool
	// prefixed says that the table marks its WhatsApp addresses, as Twilio's do.
	prefixed bool
	history  *statusHistory // nil unless the rows could be events of one message with no id to join them
}

// newStatusWriter may return a writer together with a *RecoverableError that says how the table will be read.
func newStatusWriter(w *recordWriter, o StatusOptions) (*statusWriter, error) {
	t, s := w.table, &statusWriter{recordWriter: w, StatusOptions: o}
	s.prefixed = slices.ContainsFunc(t.values(t.at[column.Recipient]), hasWhatsAppPrefix)
	// A table's own status and id may be those of the request, and not of the message.
	statuses, ids := t.values(t.at[column.Status]), t.values(t.at[column.MessageID])
	// One person's reply may quote a body.
	isBody := func(cell string) bool { return s.IsBody != nil && s.IsBody([]byte(cell)) }
	if mostly(statuses, isStatus) && !mostly(t.values(t.at[column.Payload]), isBody) {
		t.at[column.Payload] = -1
	}
	describesMessages := mostly(statuses, isStatus) && mostly(ids, isWamid)
	s.onlyBodies = t.has(column.Payload) && !describesMessages
	if s.onlyBodies {
		return s, nil
	}
	if t.has(column.Recipient) && t.idsNameNoMessage() {
		t.at[column.MessageID] = -1
	}
	t.findChannel()
	t.doubtDirection(statuses)
	hasStates := t.has(column.DeliveredAt) || t.has(column.ReadAt) || t.has(column.FailedAt)
	if at := t.at[column.MessageID]; at >= 0 && t.has(column.Status) {
		if mostly(ids, isPhoneOrUserID) && slices.ContainsFunc(column.Matches(t.Header[at]), isRecipient) {
			return s, &RecoverableError{Path: t.content.path, Cause: "CAPWATCH_COLUMNS makes a phone the message_id, so all messages to one person count as one; leave it out"}
		}
		return s, nil
	}

	if !hasStates && len(statuses) > 0 && !slices.ContainsFunc(statuses, isStatus) {
		return nil, &wrongKind{t.content.path, "it has no message id, and its status column holds no word that capwatch knows, such as delivered or failed"}
	}
	// The time of the last status differs between two exports of one campaign. That of the send does not.
	if !t.has(column.MessageID) && slices.ContainsFunc(t.values(t.at[column.SentAt]), isTime) {
		w.times = newTimeColumn(t, column.SentAt)
	}
	if !t.has(column.MessageID) && !hasStates && !s.hasSendTime() {
		s.history = &statusHistory{last: map[string]timedStatus{}}
	}
	if s.Campaign != "" || t.has(column.Campaign) || t.content.path == standardInput {
		return s, nil
	}
	s.Campaign = campaignOfFile(t.content.path)
	return s, &RecoverableError{Path: t.content.path, Cause: fmt.Sprintf("it names no campaign, so its rows are in %q; --campaign gives another", s.Campaign)}
}

func isRecipient(m column.Match) bool { return m.Column == column.Recipient }

func (s *statusWriter) hasSendTime() bool {
	if !s.table.has(column.SentAt) {
		return false
	}
	header := s.table.Header[s.table.at[column.SentAt]]
	_, named := s.table.content.options.columns[column.Fold(header)]
	name, _ := splitNote(header)
	return named || column.IsSendTime(name)
}

// fileNameEnd is a file's extensions, and the number that a browser gives to a second download.
var fileNameEnd = regexp.MustCompile(`(?i)( ?\(\d+\))?(\.(csv|tsv|txt|xlsx))?(\.gz)?$`)

func campaignOfFile(path string) string { return fileNameEnd.ReplaceAllString(filepath.Base(path), "") }

func (s *statusWriter) write(row Row) (Document, error) {
	t := s.table
	body := t.Text(row, column.Payload)
	if s.onlyBodies {
		at, _ := s.times.read(row) // a body that needs this time says so if it is missing
		if body == "" {
			return Document{Skipped: LogLine}, nil
		}
		return Document{Body: []byte(body), Time: at, InLog: true}, nil
	}
	if s.isOtherChannel(row) {
		return Document{Skipped: OtherChannel}, nil
	}
	r, err := s.read(row)
	if err != nil {
		return Document{}, err
	}
	r[column.Status] = s.status(row, &r)
	if err := s.addConversation(row, &r); err != nil {
		return Document{}, err
	}
	if r[column.MessageID] == "" {
		r[column.MessageID] = s.deriveID(row, &r)
	}
	if s.history != nil && s.history.repeatsMessages(&r) {
		return Document{}, t.Errorf(row, "the rows look like each status of a message, and there is no message id to join them by; "+
			"export the id too, or if each row is a message of its own, set CAPWATCH_COLUMNS=sent_at=HEADER")
	}
	r[column.Campaign] = cmp.Or(r[column.Campaign], s.Campaign)
	r[column.Account] = cmp.Or(r[column.Account], s.Account)
	if body != "" && s.IsBody([]byte(body)) {
		// Both are about the same wamid. The body may have the reason, and the row the labels.
		return Document{Body: fmt.Appendf(nil, "[%s,%s]", s.encode(&r), jsonString(body))}, nil
	}
	return Document{Body: s.encode(&r)}, nil
}

func jsonString(text string) []byte {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return quoted
}

func hasWhatsAppPrefix(address string) bool {
	return strings.HasPrefix(strings.ToLower(address), "whatsapp:")
}

var twilioID = regexp.MustCompile(`^(SM|MM)[0-9a-f]+$`)

// isOtherChannel knows that Twilio's export has no column for the channel: an SMS's addresses lack the prefix.
func (s *statusWriter) isOtherChannel(row Row) bool {
	t := s.table
	from, to := t.Text(row, column.From), t.Text(row, column.Recipient)
	if hasWhatsAppPrefix(from) || hasWhatsAppPrefix(to) || isWamid(t.Text(row, column.MessageID)) {
		return false
	}
	return outcome.IsOtherChannel(t.Text(row, column.Channel)) || (s.prefixed || from != "") && twilioID.MatchString(t.Text(row, column.MessageID))
}

// status takes the furthest state that has a time or a tick in its own column, unless the status column is as far.
func (s *statusWriter) status(row Row, r *record) string {
	reached := func(state column.Column) bool {
		cell := s.table.Text(row, state)
		return isTime(cell) || outcome.IsYes(cell) || cell != "" && outcome.Status(cell) == outcome.Status(strings.TrimSuffix(state.String(), "_at"))
	}
	written := r[column.Status]
	switch word := outcome.Status(written); {
	case word == outcome.Failed, word == outcome.Read:
		return written
	case reached(column.ReadAt):
		return outcome.Read
	case word == outcome.Delivered:
		return written
	case reached(column.DeliveredAt):
		return outcome.Delivered
	case reached(column.FailedAt):
		return outcome.Failed
	case s.table.has(column.Status):
		return written
	case r[column.ErrorCode] != "" && r[column.ErrorCode] != "0", s.hasFailureText(row):
		return outcome.Failed
	case s.hasSendTime() && reached(column.SentAt):
		return outcome.Sent
	}
	return "pending"
}

func (s *statusWriter) hasFailureText(row Row) bool {
	return slices.ContainsFunc(s.table.reasonsAt, func(at int) bool { return row.Cell(at) != "" && column.NamesFailure(s.table.Header[at]) })
}

// maxReplyBytes is enough for a stop word. Longer text stays out of Kafka.
const maxReplyBytes = 64

// addConversation adds what ingest needs to tell a person's reply from a status.
func (s *statusWriter) addConversation(row Row, r *record) error {
	t := s.table
	direction, text := t.Keyword(row, column.Direction), t.Text(row, column.Text)
	if fromMe := t.Text(row, column.FromMe); outcome.IsYes(fromMe) {
		direction = "outbound"
	} else if fromMe != "" {
		direction = "inbound"
	}
	if optedOut := t.Text(row, column.Preference); outcome.IsYes(optedOut) || outcome.Preference(optedOut) == outcome.Stop {
		r[column.Preference] = outcome.Stop
	}
	if outcome.IsInbound(direction) || outcome.IsOutbound(direction) {
		r[column.Direction] = direction
	}
	mayBeInbound := outcome.IsInbound(direction) || outcome.IsInbound(r[column.Status]) && !outcome.IsOutbound(direction)
	if mayBeInbound {
		r[column.Reply] = text
		if outcome.IsInbound(direction) {
			r[column.Status] = "received" // whatever it says, it is no outcome of a send
		}
		s.unheardReplies = s.unheardReplies || outcome.IsInbound(direction) && !t.has(column.Text) && !t.has(column.Reply)
		digits, userID, err := t.contactOf(row, t.Text(row, column.From))
		r[column.From] = cmp.Or(digits, userID)
		if err != nil {
			return err
		}
	} else if text != "" && outcome.Status(r[column.Status]) == outcome.Failed {
		// A failed row's message may be the error's. If it is the one that was sent, it must not be passed on.
		if code := outcome.KnownCode(text); code != 0 {
			r[column.Reason] += reasonSeparator + strconv.Itoa(int(code))
		}
	}
	r[column.Reply] = cmp.Or(r[column.Reply], t.Text(row, column.Reply))
	if len(r[column.Reply]) > maxReplyBytes {
		r[column.Reply] = ""
	}
	return nil
}
