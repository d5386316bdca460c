package audit

import (
	"cmp"
	"errors"
	"log/slog"

	"capwatch/internal/files"
	"capwatch/pipeline/enrich"
)

// Entry is one row of the user's catalogue. Language and Text may be empty.
type Entry struct{ Name, Language, Category, Text string }

// ReadCatalogue reads the template catalogue with its texts. An empty path gives none.
func ReadCatalogue(path string, config files.Config, log *slog.Logger) (entries []Entry, _ error) {
	if path == "" {
		return nil, nil
	}
	table, err := files.OpenTable(path, nil, files.Layout{
		Kind:     "a template catalogue",
		Needs:    [][]files.Column{{files.Name, files.Template}, {files.Category}},
		Optional: []files.Column{files.Language, files.Text},
	}, config)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	for row, err := range table.Rows() {
		if damage, ok := errors.AsType[*files.Damage](err); ok && damage.Refused {
			log.Warn("a row of the catalogue is not audited", "error", err)
			continue
		} else if err != nil {
			return nil, err
		}
		if name := cmp.Or(table.Text(row, files.Template), table.Text(row, files.Name)); name != "" {
			entries = append(entries, Entry{Name: name, Language: enrich.Language(table.Text(row, files.Language)),
				Category: enrich.Category(table.Keyword(row, files.Category)), Text: table.Text(row, files.Text)})
		}
	}
	return entries, nil
}
