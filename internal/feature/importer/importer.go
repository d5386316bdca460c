// Package importer puts files on the Kafka topics.
package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"capwatch/internal/adapter/files"
	"capwatch/internal/adapter/kafka"
	"capwatch/internal/format/logtext"
	"capwatch/pipeline"
	"capwatch/pipeline/webhook"
)

// mostWarnings keeps a file that is damaged throughout from flooding the terminal.
const mostWarnings = 20

// Job is the files to import.
type Job struct {
	Webhooks, Sends *files.Input
	// At dates the statuses that have no time, in their body or on their log line.
	At time.Time
	// UseFileTime lets a file's own time stand in when At is zero. That is often
	// the time of a copy, so it would make old failures look new to live alerts.
	UseFileTime bool
	// Campaign and Account are those of a table's rows which name none.
	Campaign, Account string
	// Formats are ingest's settings, by which a body is told from other text.
	Formats webhook.Config
}

// Tally says what was read.
type Tally struct {
	Webhooks int64 `json:"records"` // refused ones included
	Sends    int64 `json:"sends"`
	// Refused counts the documents and rows that could not be put on a topic.
	Refused int64 `json:"rejected"`
	// Skipped counts a log's ordinary lines, and a table's rows of other channels.
	Skipped int64 `json:"skipped"`
	// OtherChannel counts the skipped rows that were SMS, e-mail and the like.
	OtherChannel int64 `json:"other_channel"`
}

type importer struct {
	Job
	decoder  *webhook.Decoder
	tally    Tally
	progress *progress
	warnings int
	undated  string // the last file that was said to use its own time
}

// Run returns once Kafka has everything. Progress and warnings go to stderr.
func Run(ctx context.Context, job Job, config kafka.Config, stderr io.Writer) (Tally, error) {
	producer, err := kafka.NewProducer(ctx, config)
	if err != nil {
		return Tally{}, err
	}
	defer producer.Close()
	return run(ctx, job, producer, config.SendsTopic, stderr)
}

// producer is what an import needs of Kafka.
type producer interface {
	Produce(ctx context.Context, topic string, key, value []byte, at time.Time) error
	Webhook(ctx context.Context, body []byte, at time.Time) error
	Flush(ctx context.Context) error
}

func run(ctx context.Context, job Job, producer producer, sendsTopic string, stderr io.Writer) (Tally, error) {
	im := &importer{Job: job, decoder: webhook.NewDecoder(job.Formats), progress: newProgress(stderr, job.Sends, job.Webhooks)}
	defer im.progress.clear()

	// Labels go first, so that live alerts never see these statuses without them.
	err := im.each(ctx, job.Sends.Sends(), &im.tally.Sends, func(doc files.Document) error {
		return producer.Produce(ctx, sendsTopic, nil, doc.Body, doc.FileTime)
	})
	if err == nil {
		err = im.each(ctx, job.Webhooks.Webhooks(files.StatusOptions{Campaign: job.Campaign, Account: job.Account, At: job.At, IsBody: im.isBody}), &im.tally.Webhooks, func(doc files.Document) error {
			at, err := im.timeOf(doc)
			if err != nil {
				return err
			}
			return producer.Webhook(ctx, recordOf(doc), at)
		})
	}
	if err == nil {
		err = producer.Flush(ctx)
	}
	if im.warnings > mostWarnings {
		im.progress.say(fmt.Sprintf("%d more warnings were not shown", im.warnings-mostWarnings))
	}
	return im.tally, err
}

func (im *importer) each(ctx context.Context, docs iter.Seq2[files.Document, error], read *int64, put func(files.Document) error) error {
	for doc, err := range docs {
		if doc.Skipped != "" {
			im.tally.Skipped++
			if doc.Skipped == files.OtherChannel {
				im.tally.OtherChannel++
			}
			continue
		}
		if err == nil {
			err = put(doc)
		}
		if tooLarge, ok := errors.AsType[*kafka.TooLargeError](err); ok {
			err = &files.RecoverableError{Path: doc.Path, Line: doc.Line, Cause: tooLarge.Error(), Refused: true}
		}
		if damage, ok := errors.AsType[*files.RecoverableError](err); ok {
			im.warn(damage.Error())
			if !damage.Refused {
				continue
			}
			im.tally.Refused++
		} else if err != nil {
			return err
		}
		*read++
		if *read%1024 == 0 {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			im.progress.update()
		}
	}
	return nil
}

// recordOf wraps a log's document as a log shipper would, unless it is plainly a status.
// Ingest then skips it if it holds nothing of WhatsApp's, where it would otherwise reject it.
func recordOf(doc files.Document) []byte {
	if !doc.InLog || logtext.MentionsStatus(doc.Body) {
		return doc.Body
	}
	record, _ := json.Marshal(map[string]string{"log": string(doc.Body)}) // strings cannot fail
	return record
}

// decode reads a body as ingest will, as if its record had this time.
func (im *importer) decode(body []byte, at time.Time) (batch pipeline.Batch) {
	im.decoder.Webhook(pipeline.Record{Value: body, Time: at}, webhook.Span{Now: time.Now()}, &batch)
	return batch
}

func (im *importer) isBody(cell []byte) bool {
	batch := im.decode(cell, time.Now())
	return len(batch.Facts)+len(batch.Inbound)+len(batch.Preferences)+len(batch.Templates) > 0
}

// needsTime is webhook.NeedsTime with the user's own mappings.
func (im *importer) needsTime(body []byte) bool {
	undated := im.decode(body, time.Time{})
	return len(undated.Rejects) > 0 && len(im.decode(body, time.Now()).Facts) > len(undated.Facts)
}

// timeOf returns the time that stands in for events that have none.
func (im *importer) timeOf(doc files.Document) (time.Time, error) {
	switch {
	case !doc.Time.IsZero():
		return doc.Time, nil
	case !im.At.IsZero():
		return im.At, nil
	case im.undated == doc.Path || !im.needsTime(doc.Body):
		return doc.FileTime, nil
	case !im.UseFileTime:
		return time.Time{}, &pipeline.SettingError{
			Name:    "--at",
			Problem: fmt.Sprintf("%s line %d has a status with no time", doc.Path, doc.Line),
			Fix:     "say when those statuses arrived, such as --at 2026-12-01T09:00:00Z",
		}
	}
	im.undated = doc.Path
	im.warn(fmt.Sprintf("%s has statuses with no time, so they take the file's time, %s; --at gives another",
		doc.Path, doc.FileTime.UTC().Format(time.RFC3339)))
	return doc.FileTime, nil
}

func (im *importer) warn(warning string) {
	im.warnings++
	if im.warnings <= mostWarnings {
		im.progress.say(warning)
	}
}
