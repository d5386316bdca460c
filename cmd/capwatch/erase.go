package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"capwatch/internal/adapter/kafka"
	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/base/settings"
	"capwatch/internal/base/textfmt"
	"capwatch/pipeline"
)

type eraseCommand struct {
	People typedPeople `arg:"" name:"phone" sep:"none" help:"Phone numbers or user ids, or - to read them from standard input, one a line."`
	Scope  scopeFlags  `embed:""`
	DryRun bool        `help:"Count what would be removed, and change nothing."`
	Format string      `enum:"text,json" default:"text" help:"text or json."`
}

func (eraseCommand) Help() string {
	return `It deletes their messages, replies, linked phones and user ids, and the rejects that mention them. With --business it deletes only that business's rows, and otherwise everybody's. An opt-out stays as a keyed hash, so that they are still never sent marketing. Standard input keeps the numbers out of the shell's history. It cannot be undone. If it is interrupted, run it again. docs/privacy.md says what remains elsewhere.

Examples:

  capwatch erase --dry-run "+91 98123 45678"
  capwatch erase +919812345678 IN.13491208655302741918
  capwatch erase - < requests.txt`
}

const nothingErased = "nothing was erased"

func (c eraseCommand) Validate() error { return c.People.check(nothingErased) }

func (c eraseCommand) Run(ctx context.Context, out console) error {
	topics, err := settings.Load[kafka.Config]()
	if err != nil {
		return err
	}
	scope, err := c.Scope.open()
	if err != nil {
		return err
	}
	return withPeople(ctx, scope, out, func(config peopleConfig, db peopledb.DB) error {
		contacts, err := c.People.contacts(out.Stdin, config.Files.DefaultCountry)
		if err != nil {
			return fmt.Errorf("%s: %w", nothingErased, err)
		}
		erasure, err := db.Erase(ctx, contacts, config.Policy.EraseKeys, c.DryRun)
		if pipeline.IsSettingError(err) || err != nil && c.DryRun {
			return err
		} else if err != nil {
			// Not wrapped, or an interruption would be reported as one word.
			return fmt.Errorf("the erasure is not finished, so run the same command again: %s", err.Error())
		}
		if len(erasure.Rows) == 0 && scope.Business != "" && !scope.Directory.Lists(scope.Business) {
			out.Log.Warn("the accounts file has no such business, so it was taken for an account's id; check the name")
		}
		report := eraseReport{DryRun: c.DryRun, Business: scope.Business, Erasure: erasure, Remains: remains(topics, retentionOf(ctx, topics))}
		if erasure.OptOuts > 0 && len(config.Policy.EraseKeys) == 0 {
			report.Remains = append(report.Remains, keyInDatabase)
		}
		if scope.Business != "" {
			report.Remains = append(report.Remains, "Other businesses' rows about them are unchanged, and so are those that name no account. Without --business they go too.")
		}
		if c.Format == "json" {
			return printIndented(out.Stdout, report)
		}
		_, err = io.WriteString(out.Stdout, report.text())
		return err
	})
}

// retentionOf returns what it can learn, since erasing does not need Kafka.
func retentionOf(ctx context.Context, config kafka.Config) kafka.Retention {
	admin, err := kafka.NewAdmin(ctx, config)
	if err != nil {
		return kafka.Retention{}
	}
	defer admin.Close()
	retention, _ := admin.Retention(ctx)
	return retention
}

// eraseReport names nobody, so that it can be filed with the request.
type eraseReport struct {
	DryRun   bool   `json:"dry_run"`
	Business string `json:"business,omitempty"`
	peopledb.Erasure
	Remains []string `json:"remains"`
}

const keyInDatabase = "The hash's key is in the database, so whoever can read both can tell whose opt-out it is. Set CAPWATCH_ERASE_KEY to keep the key apart."

// remains lists the copies that erase cannot reach.
func remains(config kafka.Config, retention kafka.Retention) (notes []string) {
	if retention.Embedded {
		notes = append(notes, fmt.Sprintf("The embedded Kafka broker keeps records of %s and %s in DIR/kafka until ingest has read them and 8 MiB more have come to their partition. "+
			"To be rid of them now, stop serve, and delete that folder if it says that the broker is drained.", config.WebhooksTopic, config.SendsTopic))
	} else {
		for _, topic := range []string{config.WebhooksTopic, config.SendsTopic} {
			notes = append(notes, "Kafka topic "+topic+" keeps their records "+howLong(retention.Topics, topic)+".")
		}
	}
	return append(notes,
		"Replaying a topic, importing an old log or restoring a backup brings them back, and so does a new webhook about them. Erase them again afterwards.",
		"Backups, exports and your own logs and lists are unchanged.",
		"ClickHouse removes the files that it has replaced after old_parts_lifetime, by default 8 minutes.")
}

func howLong(topics map[string]time.Duration, topic string) string {
	const day = 24 * time.Hour
	keep, known := topics[topic]
	switch {
	case !known:
		return "for its retention.ms, which could not be read from CAPWATCH_KAFKA_BROKERS"
	case keep == 0:
		return "with no limit of time"
	case keep%day == 0:
		return "for " + textfmt.Plural(int(keep/day), "day") + ", and then until their segment is deleted"
	default:
		return "for " + keep.String() + ", and then until their segment is deleted"
	}
}

func (r eraseReport) text() string {
	var text strings.Builder
	who, verb := "1 person", "Erased"
	if r.People != 1 {
		who = textfmt.Count(r.People) + " people"
	}
	if r.Business != "" {
		who += " of " + textfmt.Plain(r.Business)
	}
	if r.DryRun {
		verb = "A dry run, which changed nothing. It would erase"
	}
	if len(r.Rows) == 0 {
		fmt.Fprintf(&text, "Nothing to erase: no table holds a row of the %s named.\n", who)
	} else {
		fmt.Fprintf(&text, "%s %s:\n", verb, who)
	}
	for _, table := range slices.Sorted(maps.Keys(r.Rows)) {
		fmt.Fprintf(&text, "  %-20s %s\n", table, textfmt.Plural(r.Rows[table], "row"))
	}
	if r.OptOuts > 0 {
		fmt.Fprintf(&text, "Kept as a keyed hash, until a resume: %s.\n", textfmt.Plural(r.OptOuts, "opt-out"))
	}
	text.WriteString("\nWhat remains:\n")
	for _, note := range r.Remains {
		fmt.Fprintf(&text, "  - %s\n", note)
	}
	return text.String()
}
