package files

import (
	"fmt"
	"slices"
	"strings"
)

// Layout says what kind of table is wanted.
type Layout struct {
	Kind     string     // for messages, such as "a segment list"
	Needs    [][]Column // one column of each group must be there
	Optional []Column
}

// positions holds each column's index in a row, or -1.
type positions [columnCount]int

// matcher finds a layout's columns in a row that may be the header.
type matcher struct {
	Layout
	ranks [columnCount]map[string]int // by folded header; lower is better
}

func newMatcher(layout Layout, chosen map[string]string) *matcher {
	m := &matcher{Layout: layout}
	for _, c := range slices.Concat(append(slices.Clone(layout.Needs), layout.Optional)...) {
		m.ranks[c] = map[string]int{}
		for rank, header := range slices.Backward(strings.Split(headers[c], ",")) {
			m.ranks[c][foldHeader(header)] = rank + 1
		}
	}
	for name, header := range chosen {
		c, _ := columnNamed(name)
		if m.ranks[c] == nil {
			continue
		}
		for _, ranks := range m.ranks {
			delete(ranks, foldHeader(header))
		}
		m.ranks[c][foldHeader(header)] = 0
	}
	return m
}

// match is one row taken as the header.
type match struct {
	Row
	at       positions
	found    int
	missing  []Column // the first group of which no column is there
	repeated []Column
}

func (m *matcher) match(row Row) match {
	result := match{Row: row}
	var best [columnCount]int
	var twice [columnCount]bool
	for c := range result.at {
		result.at[c] = -1
	}
	for i, cell := range row.Cells {
		if len(cell) > 100 {
			continue
		}
		name, _ := splitNote(cell)
		whole, short := foldHeader(cell), foldHeader(name)
		for c, ranks := range m.ranks {
			rank, ok := ranks[whole]
			if rank *= 2; !ok {
				rank, ok = ranks[short]
				rank = rank*2 + 1
			}
			switch {
			case !ok:
			case result.at[c] < 0 || rank < best[c]:
				result.at[c], best[c], twice[c] = i, rank, false
			case rank == best[c]:
				twice[c] = true
			}
		}
	}
	for c := range columnCount {
		if result.at[c] >= 0 {
			result.found++
		}
		if twice[c] {
			result.repeated = append(result.repeated, c)
		}
	}
	for _, group := range m.Needs {
		if result.missing == nil && !slices.ContainsFunc(group, func(c Column) bool { return result.at[c] >= 0 }) {
			result.missing = group
		}
	}
	return result
}

// splitNote parts a header such as "Sent at (UTC)".
func splitNote(header string) (name, note string) {
	if i := strings.IndexAny(header, "(["); i > 0 {
		return header[:i], strings.Trim(header[i:], "()[] ")
	}
	if name, ok := strings.CutSuffix(strings.ToUpper(strings.TrimSpace(header)), "UTC"); ok {
		return name, "UTC"
	}
	return header, ""
}

func (m match) complete() bool { return m.found > 0 && m.missing == nil }

func (m match) betterThan(other match) bool {
	if m.complete() != other.complete() {
		return m.complete()
	}
	return m.found > other.found
}

// noHeader never quotes the row, which may be data.
func (m *matcher) noHeader(path string, nearest match) error {
	if nearest.found == 0 {
		var needs []string
		for _, group := range m.Needs {
			needs = append(needs, group[0].String())
		}
		return &wrongKind{path, fmt.Sprintf("no header row was found; %s needs one with the columns %s (name others in CAPWATCH_COLUMNS)",
			m.Kind, strings.Join(needs, ", "))}
	}
	return &wrongKind{path, fmt.Sprintf("the header in row %d has no %[2]s column, which %[3]s needs; rename one, or set CAPWATCH_COLUMNS=%[2]s=HEADER",
		nearest.Number, nearest.missing[0], m.Kind)}
}
