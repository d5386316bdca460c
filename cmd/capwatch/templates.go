package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"capwatch/internal/adapter/labelfiles"
	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/ingestdb"
	"capwatch/internal/base/settings"
	"capwatch/internal/base/textfmt"
	"capwatch/internal/feature/templatesync"
)

type templatesCommand struct {
	Sync templatesSyncCommand `cmd:"" help:"Copy the template list and each number's quality rating from Meta."`
}

type templatesSyncCommand struct {
	Accounts []string   `arg:"" optional:"" name:"account" help:"WhatsApp Business Account ids. The default is CAPWATCH_GRAPH_ACCOUNTS, or else those of the accounts file."`
	Scope    scopeFlags `embed:""`
	Format   string     `enum:"text,json" default:"text" help:"text or json."`
}

func (templatesSyncCommand) Help() string {
	return `Stores only what has changed, so it is safe to run every hour. CAPWATCH_GRAPH_TOKEN holds a
system user's token with the whatsapp_business_management permission. With an accounts file, CAPWATCH_GRAPH_BUSINESS_TOKENS_FILE may give each business its own.

Example:

  export CAPWATCH_GRAPH_TOKEN=...
  capwatch templates sync 770000000000101`
}

func (c templatesSyncCommand) Run(ctx context.Context, out console) error {
	config, err := settings.Load[struct {
		Meta  templatesync.Config
		Store store.Config
		Lists labelfiles.Config
	}]()
	if err != nil {
		return err
	}
	if len(c.Accounts) > 0 {
		config.Meta.Accounts = c.Accounts
	}
	scope, err := c.Scope.open()
	if err != nil {
		return err
	}
	tokens, err := labelfiles.ReadGraphTokens(config.Meta.BusinessTokensFile, config.Lists)
	if err != nil {
		return err
	}
	clients, err := templatesync.NewClients(config.Meta, scope, tokens, out.Log)
	if err != nil {
		return err
	}
	database, err := store.Open(ctx, config.Store, out.Log)
	if err != nil {
		return err
	}
	defer database.Close()
	result, synced, failed := clients.Sync(ctx, ingestdb.New(database), time.Now())
	switch {
	case synced == 0:
	case c.Format == "json":
		err = json.NewEncoder(out.Stdout).Encode(result)
	default:
		_, err = io.WriteString(out.Stdout, syncText(result))
	}
	return cmp.Or(failed, err)
}

func syncText(result templatesync.Result) string {
	var text strings.Builder
	line := func(format string, args ...any) {
		text.WriteString(textfmt.Plain(fmt.Sprintf(format, args...)) + "\n")
	}
	line("Meta lists %s (%s new) and %s.", textfmt.Plural(result.Templates, "template"), textfmt.Count(result.New), textfmt.Plural(len(result.Numbers), "number"))
	for _, change := range result.Changes {
		if change.What == "category_notice" {
			line("  %s (%s): category is %s, and Meta will make it %s", change.Template, change.Language, change.From, change.To)
		} else {
			line("  %s (%s): %s was %s, and is now %s", change.Template, change.Language, change.What, change.From, change.To)
		}
	}
	for _, number := range result.Numbers {
		line("  +%s (%s): quality is %s", number.Display, number.ID, cmp.Or(number.Quality, "not rated"))
	}
	if result.Stored == 0 {
		line("Nothing has changed since the last sync.")
	}
	return text.String()
}
