package report

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"capwatch/internal/adapter/export"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// failure is one row of the list. Its keys are also the table's header.
type failure struct {
	Phone     string `json:"phone"`
	UserID    string `json:"user_id"`
	Time      string `json:"time"`
	ErrorCode uint32 `json:"error_code"`
	Capped    bool   `json:"capped"`
	Class     string `json:"class"`
	Reason    string `json:"reason"`
	Campaign  string `json:"campaign"`
	Template  string `json:"template"`
	Language  string `json:"language"`
	Category  string `json:"category"`
	Segment   string `json:"segment"`
	Country   string `json:"country"`
	Number    string `json:"number"`
	MessageID string `json:"message_id"`
}

func failureHeader() []string {
	return []string{"phone", "user_id", "time", "error_code", "capped", "class", "reason",
		"campaign", "template", "language", "category", "segment", "country", "number", "message_id"}
}

func (f failure) cells() []string {
	return []string{f.Phone, f.UserID, f.Time, strconv.FormatUint(uint64(f.ErrorCode), 10), strconv.FormatBool(f.Capped), f.Class, f.Reason,
		f.Campaign, f.Template, f.Language, f.Category, f.Segment, f.Country, f.Number, f.MessageID}
}

func describeFailure(m reportdb.Failure) failure {
	code := pipeline.Describe(m.Code)
	if m.Capped && m.Country == marketing.PausedCountry {
		code.Meaning = "Meta delivers no marketing to US numbers"
	}
	return failure{m.Phone, m.UserID, m.Time.UTC().Format(time.RFC3339), m.Code, m.Capped, string(code.Class), code.Meaning,
		m.Campaign, m.Template, m.Language, m.Category, m.Segment, m.Country, m.Number, m.ID}
}

// CountCampaign is Count that refuses a campaign with no messages.
func CountCampaign(ctx context.Context, db reportdb.DB, span aggregate.Span, campaign string) (*Report, error) {
	counted, err := Count(ctx, db, span, campaign)
	if err != nil {
		return nil, err
	}
	if counted.Totals.Attempted+counted.Awaiting == 0 {
		return nil, noCampaign(ctx, db, span, campaign)
	}
	return counted, nil
}

// NoCampaign is the error for a name that has no messages in a period.
type NoCampaign struct{ Name, Nearest string }

func (e *NoCampaign) Error() string {
	if e.Nearest != "" {
		return fmt.Sprintf("the campaign %q has no messages in this period; did you mean %q?", e.Name, e.Nearest)
	}
	return fmt.Sprintf("the campaign %q has no messages in this period; give --from and --to, or see the names in `capwatch report --format json`", e.Name)
}

// noCampaign looks for a name that differs in at most a third of its letters.
func noCampaign(ctx context.Context, db reportdb.DB, span aggregate.Span, name string) error {
	all, err := Count(ctx, db, span, "")
	if err != nil {
		return err
	}
	missing, least := &NoCampaign{Name: name}, len(name)/3+1
	for _, row := range all.By["campaign"] {
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(row.Name)); distance < least {
			missing.Nearest, least = row.Name, distance
		}
	}
	return missing
}

// ErrFailuresExpired means that the counts outlive the messages.
var ErrFailuresExpired = errors.New("the campaign has failures in its counts, but their messages are no longer kept")

// WriteFailures lists a campaign's failed messages as csv, xlsx or json. The list is personal data.
func WriteFailures(ctx context.Context, db reportdb.DB, span aggregate.Span, campaign, format string, w io.Writer) error {
	// An empty list must mean that nothing failed, never that the name was mistyped or the messages have expired.
	counted, err := CountCampaign(ctx, db, span, campaign)
	if err != nil {
		return err
	}
	add, finish, err := failureWriter(format, w)
	if err != nil {
		return err
	}
	var listed int64
	err = db.Failures(ctx, span, campaign, func(m reportdb.Failure) error {
		listed++
		return add(describeFailure(m))
	})
	if err != nil {
		return fmt.Errorf("list the failures: %w", err)
	}
	if listed == 0 && counted.Totals.Failed > 0 {
		return ErrFailuresExpired
	}
	return finish()
}

func failureWriter(format string, w io.Writer) (add func(failure) error, finish func() error, _ error) {
	if format != "json" {
		table, err := export.NewWriter(format, w, failureHeader())
		return func(f failure) error { return table.Row(f.cells()) }, func() error { return table.Close() }, err
	}
	// The buffer keeps its first error for Flush.
	buffer, separator := bufio.NewWriter(w), "\n"
	fmt.Fprint(buffer, `{"failures": [`)
	add = func(f failure) error {
		row, err := json.Marshal(f)
		if err == nil {
			_, err = fmt.Fprintf(buffer, "%s  %s", separator, row)
		}
		separator = ",\n"
		return err
	}
	return add, func() error {
		fmt.Fprint(buffer, "\n]}\n")
		return buffer.Flush()
	}, nil
}
