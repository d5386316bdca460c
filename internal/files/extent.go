package files

// maxDepth bounds how often the same bytes are scanned: each line of a broken
// text may start a scan, but only those still open reach far. Ingest has its own, lower limit.
const maxDepth = 256

type verdict int

const (
	whole verdict = iota
	broken
	oversized
)

// extent finds the end of the JSON object, array or string at offset from. It
// checks only what separates documents: brackets, a string that meets the end
// of its line, and a value where none can be. Ingest does the parsing.
func (w *window) extent(from int) (end int, _ verdict) {
	var depth int
	var inString, escaped, afterValue bool
	for i := from; ; {
		text := w.rest()
		for stop := min(len(text), from+w.limit); i < stop; i++ {
			c := text[i]
			if inString {
				switch {
				case c == '\n':
					return i, broken
				case escaped:
					escaped = false
				case c == '\\':
					escaped = true
				case c == '"' && depth == 0:
					return i + 1, whole
				case c == '"':
					inString, afterValue = false, true
				}
				continue
			}
			switch c {
			case ' ', '\t', '\r', '\n':
			case ',', ':':
				afterValue = false
			case '"', '{', '[':
				if afterValue || depth == maxDepth {
					return i, broken
				}
				if inString = c == '"'; !inString {
					depth++
				}
			case '}', ']':
				if depth--; depth == 0 {
					return i + 1, whole
				}
				afterValue = true
			default:
				afterValue = true
			}
		}
		if i < len(text) {
			return i, oversized
		}
		if !w.more() {
			return i, broken
		}
	}
}
