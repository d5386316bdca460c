package files

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\uFEFF"

// decodeText turns UTF-16 into UTF-8, and the lone carriage returns of Excel's
// "CSV (Macintosh)" into line feeds. Windows-1252 cannot be told from the head
// of a file, so toUTF8 mends it later, piece by piece.
func decodeText(reader *bufio.Reader, head []byte) io.Reader {
	var text io.Reader = reader
	loneReturns := bytes.Count(head, []byte("\r")) > 0 && !bytes.Contains(head, []byte("\n")) && bytes.IndexByte(head, '\r') < len(head)-2
	if order, ok := utf16Order(head); ok {
		text = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Reader(reader)
	} else if bytes.HasPrefix(head, []byte(byteOrderMark)) {
		_, _ = reader.Discard(len(byteOrderMark)) // peeked, so it cannot fail
	}
	if loneReturns {
		return returnsToFeeds{text}
	}
	return text
}

// utf16Order goes by the byte order mark, or else by the zero bytes of two ASCII letters.
func utf16Order(head []byte) (unicode.Endianness, bool) {
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")), len(head) >= 4 && head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0:
		return unicode.LittleEndian, true
	case bytes.HasPrefix(head, []byte("\xfe\xff")), len(head) >= 4 && head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0:
		return unicode.BigEndian, true
	}
	return unicode.BigEndian, false
}

type returnsToFeeds struct{ io.Reader }

func (r returnsToFeeds) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, c := range p[:n] {
		if c == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}

// toUTF8 reads every byte that is not UTF-8 as Windows-1252. It may return text itself.
func toUTF8(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	mended := make([]byte, 0, len(text)+16)
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(text[0])
		}
		mended, text = utf8.AppendRune(mended, r), text[size:]
	}
	return mended
}
