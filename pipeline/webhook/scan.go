package webhook

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"strings"

	"capwatch/internal/format/ascii"
)

// These scan JSON's scalars. They take a place in the text and return the next,
// which keeps it in a register: parsing is three times as fast as with jx.

var errSyntax = errors.New("not JSON")

// spelling is how much work a string's content needs before it is used.
type spelling uint8

const (
	spelledBare      spelling = iota // ASCII with no space or escape
	spelledUnescaped                 // no escape
	spelledEscaped
)

// unexpected is the error for whatever is at a place, or for the text having ended.
func unexpected(text string, at int) error {
	if at >= len(text) {
		return io.ErrUnexpectedEOF
	}
	return errSyntax
}

// peek returns the next byte that is not white space, or zero at the end.
func peek(text string, at int) (byte, int) {
	for ; at < len(text); at++ {
		if c := text[at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c, at
		}
	}
	return 0, at
}

// The low and the high bit of each of eight bytes.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// scanString starts at an opening quote. It leaves UTF-8 unchecked, since most strings are never used.
func scanString(text string, at int) (end int, how spelling, err error) {
	for at++; ; {
		// Eight bytes at a time, up to a quote, a backslash, a space or less, or anything past ASCII.
		for ; at+8 <= len(text); at += 8 {
			w := binary.LittleEndian.Uint64(bytesOf(text[at : at+8]))
			if stops := ((w ^ '"'*ones - ones) | (w ^ '\\'*ones - ones) | (w - '!'*ones) | w) & highs; stops != 0 {
				at += bits.TrailingZeros64(stops) / 8
				break
			}
		}
		if at >= len(text) {
			return at, how, io.ErrUnexpectedEOF
		}
		switch c := text[at]; {
		case c == '"':
			return at + 1, how, nil
		case c == '\\':
			if at, err = scanEscape(text, at); err != nil {
				return at, how, err
			}
			at, how = skipEscapedQuotes(text, at), spelledEscaped
		case c < ' ':
			return at, how, errSyntax
		case c == ' ' || c >= 0x80:
			at, how = at+1, max(how, spelledUnescaped)
		default:
			at++
		}
	}
}

// skipEscapedQuotes passes over words in which every backslash escapes a quote,
// and every quote is escaped: JSON inside a string, as most callback data is.
func skipEscapedQuotes(text string, at int) int {
	var carried uint64 // a backslash that ended the last word
	for ; at+8 <= len(text); at += 8 {
		w := binary.LittleEndian.Uint64(bytesOf(text[at : at+8]))
		backslashes, controls := bytesEqual(w, '\\'), (w-' '*ones)&^w&highs
		if bytesEqual(w, '"') != backslashes<<8|carried || controls != 0 {
			break
		}
		carried = backslashes >> 56
	}
	return at - bits.OnesCount64(carried)
}

// bytesEqual sets the high bit of just those bytes of w that are c.
func bytesEqual(w, c uint64) uint64 {
	w ^= c * ones
	return ^((w&^highs + 0x7f*ones) | w) & highs
}

func scanEscape(text string, at int) (end int, err error) {
	at++
	if at < len(text) {
		switch text[at] {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
			return at + 1, nil
		case 'u':
			for range 4 {
				at++
				if at >= len(text) || strings.IndexByte("0123456789abcdefABCDEF", text[at]) < 0 {
					return at, unexpected(text, at)
				}
			}
			return at + 1, nil
		}
	}
	return at, unexpected(text, at)
}

func scanNumber(text string, at int) (end int, err error) {
	at, _ = skipOneOf(text, at, "-")
	if end, zero := skipOneOf(text, at, "0"); zero {
		at = end
	} else if at, err = scanDigits(text, at); err != nil {
		return at, err
	}
	if end, fraction := skipOneOf(text, at, "."); fraction {
		if at, err = scanDigits(text, end); err != nil {
			return at, err
		}
	}
	if end, exponent := skipOneOf(text, at, "eE"); exponent {
		end, _ = skipOneOf(text, end, "+-")
		return scanDigits(text, end)
	}
	return at, nil
}

func skipOneOf(text string, at int, choices string) (end int, found bool) {
	if at < len(text) && strings.IndexByte(choices, text[at]) >= 0 {
		return at + 1, true
	}
	return at, false
}

func scanDigits(text string, at int) (end int, err error) {
	for end = at; end < len(text) && ascii.IsDigit(text[end]); {
		end++
	}
	if end == at {
		return end, unexpected(text, at)
	}
	return end, nil
}

func scanLiteral(text string, at int, literal string) (end int, err error) {
	switch {
	case strings.HasPrefix(text[at:], literal):
		return at + len(literal), nil
	case strings.HasPrefix(literal, text[at:]):
		return at, io.ErrUnexpectedEOF
	}
	return at, errSyntax
}
