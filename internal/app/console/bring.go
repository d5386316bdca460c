package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"capwatch/internal/adapter/files"
	"capwatch/internal/adapter/kafka"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/base/wait"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/feature/importer"
	"capwatch/internal/feature/report"
	"capwatch/pipeline/aggregate"
)

// countingTime is how long the page waits for stored files to show in the counts.
const countingTime = 3 * time.Minute

func (c *Console) canImport() bool { return len(c.config.Kafka.Brokers) > 0 }

func (c *Console) askForFiles(v *visit) error {
	return v.show("files", "Bring files", map[string]any{"Possible": c.canImport(), "MB": c.config.maxUploadMB()})
}

func (c *Console) takeFiles(v *visit) error {
	if !c.canImport() {
		return problem{http.StatusNotImplemented, "Importing needs Kafka, and this console was started without it."}
	}
	return c.receive(v, "/files", mostFiles)
}

// eachJob opens the files in turn, send logs first, so that statuses are never judged without their labels.
func (c *Console) eachJob(u upload, t *task, verb string, work func(heldFile, importer.Job) error) error {
	config, at, err := u.Answers.apply(c.config.Files)
	if err != nil {
		return err
	}
	for _, sends := range []bool{true, false} {
		for _, file := range u.Files {
			if u.Answers.IsSendLog(file.Name) != sends {
				continue
			}
			input, err := files.Open([]string{"-"}, file.open(), config)
			if err != nil {
				return err
			}
			job := importer.Job{Webhooks: input, Sends: new(files.Input), At: at, Campaign: u.Answers.Campaign, Account: u.Answers.Account, Formats: c.config.Formats}
			if sends {
				job.Webhooks, job.Sends = job.Sends, input
			}
			t.progress.Store(&progress{text: verb + " " + file.Name, total: int64(len(file.content)), done: input.Consumed})
			if err := work(file, job); err != nil {
				return err
			}
		}
	}
	return nil
}

// reading is how an upload was read.
type reading struct {
	Files   []readFile
	Problem error // that the user can answer
	Span    aggregate.Span
}

type readFile struct {
	Name string
	*importer.Preview
}

// read stores nothing. Its error is an outage.
func (c *Console) read(ctx context.Context, t *task, u upload, db reportdb.DB) (r reading, _ error) {
	oldest, err := db.FrozenBefore(ctx)
	if err != nil {
		return r, err
	}
	r.Problem = c.eachJob(u, t, "Reading", func(file heldFile, job importer.Job) error {
		preview, err := importer.Inspect(ctx, job, oldest)
		if err != nil {
			return err
		}
		r.Files = append(r.Files, readFile{file.Name, preview})
		if !preview.First.IsZero() && (r.Span.From.IsZero() || preview.First.Before(r.Span.From)) {
			r.Span.From = preview.First
		}
		if !preview.Last.Before(r.Span.To) {
			r.Span.To = preview.Last.Add(time.Second)
		}
		if slices.ContainsFunc(preview.Accounts, func(account string) bool { return !db.Owns(account) }) {
			return fmt.Errorf("%s has records that name no account, or another business's; for a table that names none, give the account", file.Name)
		}
		return nil
	})
	if r.Problem == nil && !slices.ContainsFunc(r.Files, func(f readFile) bool { return len(f.Accounts) > 0 }) {
		r.Problem = errors.New("nothing in it could be used")
	}
	return r, ctx.Err()
}

func (c *Console) review(v *visit) error {
	u, err := v.held()
	if err != nil {
		return err
	}
	db, options := v.Reports, taskOptions{key: u.key(), keep: uploadLife, unattended: u.storing}
	if u.storing {
		return await(v, "Storing", options, func(ctx context.Context, t *task) (stored, error) { return c.put(ctx, t, u, db) }, func(s stored, err error) error {
			if err != nil {
				c.change(u.ID, func(u *upload) bool { u.storing = false; return true })
				return problem{http.StatusServiceUnavailable, fmt.Sprintf("It was not stored whole: %v. Go back and store it again, which counts nothing twice.", err)}
			}
			return v.show("stored", "Stored", s)
		})
	}
	options.key += v.Scope.Business
	options.keep = 10 * time.Second
	return await(v, "Reading", options, func(ctx context.Context, t *task) (reading, error) { return c.read(ctx, t, u, db) }, func(r reading, err error) error {
		if err != nil {
			return err
		}
		columns := []string{"recipient", "status", "timestamp", "error_code", "reason", "campaign", "template", "segment", "message_id"}
		return v.show("review", "How it was read", map[string]any{"Reading": r, "Questions": v.questionsFor(u, r.Problem, columns...)})
	})
}

func (c *Console) store(v *visit) error {
	u, err := v.held()
	if err != nil {
		return err
	}
	c.change(u.ID, func(u *upload) bool { u.storing = true; return true })
	return v.goTo("/files/" + u.ID)
}

// stored is what the counts show of an upload's time.
type stored struct {
	Span      aggregate.Span
	Campaigns []reportdb.Campaign
	Counted   bool
}

// put reads the files once more before it stores them, so that the check of their accounts cannot be skipped.
func (c *Console) put(ctx context.Context, t *task, u upload, db reportdb.DB) (s stored, _ error) {
	r, err := c.read(ctx, t, u, db)
	if err = errors.Join(err, r.Problem); err != nil {
		return s, err
	}
	if err := kafka.EnsureTopics(ctx, c.config.Kafka); err != nil {
		return s, err
	}
	err = c.eachJob(u, t, "Storing", func(_ heldFile, job importer.Job) error {
		_, err := importer.Run(ctx, job, c.config.Kafka, io.Discard)
		return err
	})
	if err != nil {
		return s, err
	}
	c.change(u.ID, func(u *upload) bool {
		c.uploads.reserved, u.Files, u.size = c.uploads.reserved-u.size, nil, 0
		return true
	})
	if s.Span, s.Counted = r.Span, true; r.Span.From.IsZero() {
		return s, nil // it had no messages
	}
	t.note("It is stored. Counting its messages.")
	s.Counted = c.awaitCounts(ctx, db, r.Span) == nil
	s.Campaigns, _ = db.Campaigns(ctx, r.Span, mostListed) // it is stored, whatever this says
	return s, nil
}

func (c *Console) awaitCounts(ctx context.Context, db reportdb.DB, span aggregate.Span) error {
	ctx, cancel := context.WithTimeout(ctx, countingTime)
	defer cancel()
	admin, err := kafka.NewAdmin(ctx, c.config.Kafka)
	if err != nil {
		return err
	}
	defer admin.Close()
	admin.AwaitQueued(ctx)
	return wait.Until(ctx, time.Second, func() (bool, error) {
		caveats, err := report.Caveats(ctx, db, report.Scope{Span: span})
		return !caveats.Has(caveat.StillCounting), err
	})
}
