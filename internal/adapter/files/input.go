// Package files reads webhook logs and tables as people really save them, in
// bounded memory. What is ambiguous is an error that names the setting to use.
package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

// Document is one record for a topic.
type Document struct {
	Body     []byte    // owned by the caller; it may be broken, for ingest to reject
	Time     time.Time // from the log line's prefix, or zero
	Path     string
	Line     int
	FileTime time.Time // when the file was last changed; for a pipe, when it was opened
	// InLog says that it came from a log, where JSON may be about anything.
	InLog bool
	// Skipped is set, in place of Body, for input that is no concern of capwatch's.
	Skipped Skipped
}

// Skipped says why a line or a row was passed over.
type Skipped string

// The reasons for skipping.
const (
	LogLine      Skipped = "an ordinary line of a log"
	OtherChannel Skipped = "a row of another channel"
)

// StatusOptions help to read tables of statuses. Any may be zero.
type StatusOptions struct {
	// Campaign and Account are those of rows which name none.
	Campaign, Account string
	// At is the time of rows which have none.
	At time.Time
	// IsBody tells a cell that holds a whole webhook body.
	IsBody func([]byte) bool
}

// Input is a list of files, to be read once.
type Input struct {
	sources  []source
	options  options
	consumed atomic.Int64
}

type source struct {
	path     string
	stdin    io.Reader // set for "-"
	size     int64     // -1 for a pipe
	changed  time.Time
	inFolder bool
}

const standardInput = "standard input"

// Named stands in for standard input where a file is in memory, and has a name.
type Named struct {
	io.Reader
	Name string
}

// Open checks that every path exists. A folder stands for the files under it,
// in order of name and without hidden ones, and "-" for stdin.
func Open(paths []string, stdin io.Reader, config Config) (*Input, error) {
	options, err := config.resolve()
	if err != nil {
		return nil, err
	}
	in := &Input{options: options}
	for _, path := range paths {
		found, err := expand(path, stdin)
		if err != nil {
			return nil, err
		}
		in.sources = append(in.sources, found...)
	}
	return in, nil
}

func expand(path string, stdin io.Reader) ([]source, error) {
	if named, ok := stdin.(Named); ok && path == "-" {
		return []source{{path: named.Name, stdin: named, size: -1, changed: time.Now()}}, nil
	}
	if path == "-" && stdin != nil {
		return []source{{path: standardInput, stdin: stdin, size: -1, changed: time.Now()}}, nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, pathError(path, err)
	case info.IsDir():
		return walk(path)
	case !info.Mode().IsRegular():
		return []source{{path: path, size: -1, changed: time.Now()}}, nil
	}
	return []source{{path: path, size: info.Size(), changed: info.ModTime()}}, nil
}

func walk(folder string) ([]source, error) {
	var found []source
	root := folder + string(filepath.Separator) // so that a link to a folder is followed
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch hidden := path != root && isHidden(filepath.Base(path)); {
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case hidden:
			return nil
		case err != nil:
			return pathError(path, err)
		}
		info, err := os.Stat(path)
		if err != nil {
			return pathError(path, err)
		}
		if info.Mode().IsRegular() {
			found = append(found, source{path: path, size: info.Size(), changed: info.ModTime(), inFolder: true})
		}
		return nil
	})
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s: the folder holds no files; check the path", folder)
	}
	return found, err
}

// isHidden also covers what Excel, macOS and Windows leave beside people's files.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || name == "__MACOSX" || name == "Thumbs.db" || name == "desktop.ini"
}

// Size returns the bytes to read, as stored, or -1 if a pipe makes that unknown.
func (in *Input) Size() int64 {
	var total int64
	for _, s := range in.sources {
		if s.size < 0 {
			return -1
		}
		total += s.size
	}
	return total
}

// Consumed returns the bytes read so far. Any goroutine may call it.
func (in *Input) Consumed() int64 { return in.consumed.Load() }

// Webhooks yields webhook bodies, and the rows of status exports in the flat
// format. It goes on after a *RecoverableError, and ends after any other error.
func (in *Input) Webhooks(o StatusOptions) iter.Seq2[Document, error] {
	return in.documents(statusExport(o))
}

// Sends yields send records, and reports errors as Webhooks does.
func (in *Input) Sends() iter.Seq2[Document, error] { return in.documents(sendLog()) }

func (in *Input) documents(kind export) iter.Seq2[Document, error] {
	return func(yield func(Document, error) bool) {
		for _, s := range in.sources {
			for document, err := range in.read(s, kind) {
				if other, ok := errors.AsType[*wrongKind](err); ok && s.inFolder {
					err = &RecoverableError{Path: s.path, Cause: "skipped: " + other.cause}
				}
				document.Path, document.FileTime = s.path, s.changed
				if !yield(document, err) || (err != nil && !isRecoverable(err)) {
					return
				}
			}
		}
	}
}

func (in *Input) read(s source, kind export) iter.Seq2[Document, error] {
	return func(yield func(Document, error) bool) {
		c, err := s.open(in.options, &in.consumed)
		if err != nil {
			yield(Document{}, err)
			return
		}
		defer c.close()
		documents := frames(c)
		if !c.isJSON() {
			m := newMatcher(kind.Layout, c.options)
			m.isBody = kind.IsBody
			table, err := newTable(c, m)
			if err == nil {
				defer table.rows.close()
				documents = kind.documents(table)
			} else if _, noHeader := errors.AsType[*wrongKind](err); !noHeader || !c.mayBeLog() {
				yield(Document{}, err)
				return
			}
		}
		for document, err := range documents {
			if !yield(document, err) {
				return
			}
		}
		if notice := c.encodingNotice(); notice != nil {
			yield(Document{}, notice)
		}
	}
}
