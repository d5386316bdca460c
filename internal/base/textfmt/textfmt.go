// Package textfmt formats numbers and users' text for a person at a terminal.
package textfmt

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Count writes a number with thousands separators.
func Count[T int | int64 | uint64](n T) string {
	return message.NewPrinter(language.English).Sprintf("%d", n)
}

// Plural writes a count with its noun, which takes an s unless there is one.
func Plural[T int | int64 | uint64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Percent writes part as a share of whole, or a dash if there is no whole.
func Percent(part, whole int64) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole))
}

// Bar draws a share from 0 to 1 in width columns. Any share above zero shows.
func Bar(share float64, width int) string {
	filled := min(width, int(math.Round(share*float64(width))))
	if share > 0 {
		filled = max(filled, 1)
	}
	return strings.Repeat("█", filled) + strings.Repeat("·", width-filled)
}

// Plain replaces the characters with which a label could move the cursor,
// start a line or reverse the text around it.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Fit makes text Plain, and cuts or pads it to width columns.
func Fit(text string, width int) string {
	return runewidth.FillRight(runewidth.Truncate(Plain(text), width, "…"), width)
}

// Wrap makes each line of text Plain, and folds it at spaces into indented lines of width columns.
func Wrap(text, indent string, width int) string {
	var wrapped strings.Builder
	for paragraph := range strings.Lines(text) {
		line := indent
		for word := range strings.FieldsSeq(paragraph) {
			word = Plain(word)
			switch {
			case line == indent:
				line += word
			case runewidth.StringWidth(line)+1+runewidth.StringWidth(word) > width:
				wrapped.WriteString(line + "\n")
				line = indent + word
			default:
				line += " " + word
			}
		}
		wrapped.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return wrapped.String()
}

// Rough writes an estimated share, with no more digits than an estimate has.
func Rough(share float64) string {
	if share > 0 && share < 0.01 {
		return "under 1%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}
