package files

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"

	"capwatch/internal/format/column"
	"capwatch/internal/format/outcome"
	"capwatch/pipeline/phone"
)

// deriveID names a message by who was sent it and when, which is the same in every
// export of it. The file's name and --campaign count only if the time does not tell two sends apart.
func (s *statusWriter) deriveID(row Row, r *record) string {
	person := phone.Person(r[column.Recipient], r[column.UserID])
	if person == 0 {
		if s.table.has(column.MessageID) {
			return ""
		}
		person = uint64(row.Number) // a row with a bad phone still counts
	}
	at, campaign := r[column.Timestamp], r[column.Campaign]
	if at == "" && !s.At.IsZero() {
		at = strconv.FormatInt(s.At.Unix(), 10)
	}
	if !s.times.hadClock {
		campaign = cmp.Or(campaign, s.Campaign)
	}
	hash := sha256.Sum256(fmt.Appendf(nil, "%d %q %q %q%s", person, at, campaign, r[column.Template], s.Account))
	return fmt.Sprintf("row.%x", hash[:16])
}

// statusHistory notices a table in which many a person has "sent" and another status within the hour.
// With an id derived from each row's time, one message would count as several.
type statusHistory struct {
	last          map[string]timedStatus // by recipient and campaign
	rows, repeats int
}

type timedStatus struct {
	unix   int64
	isSent bool
}

func (h *statusHistory) repeatsMessages(r *record) bool {
	const mostRows, hour = 100_000, 3600
	h.rows++
	if h.rows > mostRows {
		return false
	}
	unix, _ := strconv.ParseInt(r[column.Timestamp], 10, 64) // rows with no time share one id, and so are joined
	key, now := r[column.Recipient]+r[column.UserID]+r[column.Campaign], timedStatus{unix, outcome.Status(r[column.Status]) == outcome.Sent}
	last, seen := h.last[key]
	if gap := max(unix-last.unix, last.unix-unix); seen && last.isSent != now.isSent && gap > 0 && gap < hour {
		h.repeats++
	}
	h.last[key] = now
	return h.repeats > 1 && 5*h.repeats > h.rows
}
