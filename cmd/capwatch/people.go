package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"capwatch/internal/files"
	"capwatch/internal/settings"
	"capwatch/internal/store"
	"capwatch/internal/terminal"
	"capwatch/pipeline/suppress"
)

// PeopleCommands lists one group of subcommands.
type PeopleCommands struct {
	Preflight    preflightCommand    `cmd:"" help:"Say who in an audience may be sent marketing."`
	Suppressions suppressionsCommand `cmd:"" help:"Export who is held back, for a CRM."`
	Explain      explainCommand      `cmd:"" help:"Say why a message failed, and when to try again."`
	API          apiCommand          `cmd:"" name:"api" help:"Serve the read API."`
}

// peopleConfig is the settings of the commands that judge people.
type peopleConfig struct {
	Policy suppress.Policy
	Files  files.Config
	Store  store.Config
}

func withPeople(ctx context.Context, out console, work func(peopleConfig, *store.Store) error) error {
	config, err := settings.Load[peopleConfig]()
	if err != nil {
		return err
	}
	db, err := store.Open(ctx, config.Store, out.Log)
	if err != nil {
		return err
	}
	defer db.Close()
	return work(config, db)
}

// tableFile is a flag that names a table to write. Its ending gives the format.
type tableFile string

func (f tableFile) format() string {
	return strings.TrimPrefix(strings.ToLower(filepath.Ext(string(f))), ".")
}

// Validate refuses a name that gives no format.
func (f tableFile) Validate() error {
	if f != "" && f.format() != "csv" && f.format() != "xlsx" {
		return errors.New("the file's name must end in .csv or .xlsx")
	}
	return nil
}

// write replaces the file whole or not at all, since half a list would pass for
// a list. Only its owner may read it. With no name it does nothing.
func (f tableFile) write(table func(format string, w io.Writer) error) error {
	if f == "" {
		return nil
	}
	file, err := os.CreateTemp(filepath.Dir(string(f)), ".capwatch-*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", f, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	buffered := bufio.NewWriterSize(file, 1<<16)
	if err = errors.Join(table(f.format(), buffered), buffered.Flush(), file.Close()); err == nil {
		err = os.Rename(file.Name(), string(f))
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", f, err)
	}
	return nil
}

func refuseWorkbookOnTerminal(format string) error {
	if format == "xlsx" && terminal.Is(os.Stdout) {
		return errors.New("a workbook cannot be shown here; use --out FILE.xlsx")
	}
	return nil
}

func printIndented(to io.Writer, value any) error {
	encoder := json.NewEncoder(to)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
