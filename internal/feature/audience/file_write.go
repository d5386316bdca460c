package audience

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"capwatch/internal/adapter/export"
	"capwatch/pipeline/suppress"
)

func addedColumns() []string {
	return []string{"capwatch_verdict", "capwatch_reason", "capwatch_until", "capwatch_engagement", "capwatch_duplicate", "capwatch_template_failed_at",
		"capwatch_risk", "capwatch_risk_reason"}
}

func pick(into, cells []string, places []int) []string {
	for _, place := range places {
		into = append(into, cellAt(cells, place))
	}
	return into
}

// WriteVerdicts writes every row as csv or xlsx, with its verdict after the user's columns.
func (f *File) WriteVerdicts(format string, w io.Writer, answer *Preflight) error {
	own := f.ownColumns()
	table, err := export.NewWriter(format, w, append(pick(nil, f.Header, own), addedColumns()...))
	if err != nil {
		return err
	}
	var cells []string
	for i, r := range answer.Recipients {
		var risk string
		if r.Risk != nil {
			risk = strconv.FormatFloat(*r.Risk, 'f', -1, 64)
		}
		cells = append(pick(cells[:0], f.Rows[i], own), string(r.Verdict.Verdict), r.Reason, cell(r.Until),
			strconv.FormatFloat(r.Engagement, 'f', -1, 64), strconv.FormatBool(r.Duplicate), cell(r.TemplateFailedAt), risk, r.RiskReason)
		if err := table.Row(cells); err != nil {
			return err
		}
	}
	return table.Close()
}

// WriteClean writes the people to send to, once each and in the user's own columns. The least risky
// come first, so that a send that is cut short loses least, and among equals the most engaged.
func (f *File) WriteClean(format string, w io.Writer, answer *Preflight) error {
	type place struct {
		risk, engagement float32
		row              int
	}
	var order []place
	for i := range answer.Recipients {
		if r := &answer.Recipients[i]; r.Verdict.Verdict == suppress.Send && !r.Duplicate {
			p := place{1, float32(r.Engagement), i}
			if r.Risk != nil {
				p.risk = float32(*r.Risk)
			}
			order = append(order, p)
		}
	}
	slices.SortFunc(order, func(a, b place) int {
		return cmp.Or(cmp.Compare(a.risk, b.risk), cmp.Compare(b.engagement, a.engagement), cmp.Compare(a.row, b.row))
	})
	own := f.ownColumns()
	table, err := export.NewWriter(format, w, pick(nil, f.Header, own))
	if err != nil {
		return err
	}
	var cells []string
	for _, p := range order {
		cells = pick(cells[:0], f.Rows[p.row], own)
		if err := table.Row(cells); err != nil {
			return err
		}
	}
	return table.Close()
}

// WriteJSON writes the answer with one recipient a line, each with the user's columns.
func (f *File) WriteJSON(w io.Writer, answer *Preflight) error {
	buffered := bufio.NewWriterSize(w, 1<<16) // keeps its first error for Flush
	encoder := json.NewEncoder(buffered)
	encoder.SetEscapeHTML(false)
	row := struct {
		*Result
		Columns map[string]string `json:"columns"`
	}{Columns: map[string]string{}}
	own := f.ownColumns()
	names := pick(nil, f.Header, own)
	for i, name := range names {
		if name == "" || slices.Contains(names[:i], name) {
			names[i] = fmt.Sprintf("%s#%d", name, own[i]+1)
		}
	}

	_, _ = buffered.WriteString(`{"recipients": [` + "\n")
	for i := range answer.Recipients {
		row.Result = &answer.Recipients[i]
		for n, place := range own {
			row.Columns[names[n]] = cellAt(f.Rows[i], place)
		}
		if i > 0 {
			_ = buffered.WriteByte(',')
		}
		if err := encoder.Encode(&row); err != nil {
			return err
		}
	}
	_, _ = buffered.WriteString(`], "summary": `)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(answer.Summary); err != nil {
		return err
	}
	_, _ = buffered.WriteString("}\n")
	return buffered.Flush()
}
