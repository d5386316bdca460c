package console

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"capwatch/internal/adapter/files"
	"capwatch/pipeline"
)

// answers settle what a file leaves open.
type answers struct {
	Country, Zone, DateOrder, Encoding, Sheet string
	Campaign, Account, At                     string
	Columns                                   map[string]string // headers, by capwatch's name for the column
	SendLogs                                  []string          // the names of the files that are
}

func (v *visit) firstAnswers() answers {
	config := v.console.config.Files
	a := answers{Country: config.DefaultCountry, Zone: v.Scope.Zone().String(), DateOrder: config.DateOrder, Encoding: config.Encoding, Sheet: config.Sheet, Columns: config.Columns}
	if !v.Scope.IsAll() && len(v.Scope.Accounts()) == 1 {
		a.Account = v.Scope.Accounts()[0]
	}
	return a
}

func (c *Console) answer(v *visit) error {
	u, err := v.held()
	if err != nil {
		return err
	}
	field := func(name string) string { return strings.TrimSpace(v.r.PostFormValue(name)) }
	a := answers{
		Country: field("country"), Zone: cmp.Or(field("zone"), u.Answers.Zone), DateOrder: field("date_order"), Encoding: field("encoding"), Sheet: field("sheet"),
		Campaign: field("campaign"), Account: field("account"), At: field("at"), SendLogs: v.r.PostForm["send_log"], Columns: map[string]string{},
	}
	maps.Copy(a.Columns, c.config.Files.Columns)
	for name := range v.r.PostForm {
		if column, ok := strings.CutPrefix(name, "column_"); ok && field(name) != "" {
			a.Columns[column] = field(name)
		} else if ok {
			delete(a.Columns, column)
		}
	}
	c.change(u.ID, func(u *upload) bool {
		if !u.storing {
			u.Answers, u.revision = a, u.revision+1
		}
		return true
	})
	return v.goTo(v.r.URL.Path)
}

// IsSendLog reports whether a file holds send records, and not statuses.
func (a answers) IsSendLog(name string) bool { return slices.Contains(a.SendLogs, name) }

// apply returns the settings for reading, and the time that was given, if any.
func (a answers) apply(config files.Config) (_ files.Config, at time.Time, _ error) {
	config.DefaultCountry, config.TimeZone, config.DateOrder = a.Country, a.Zone, a.DateOrder
	config.Encoding, config.Sheet, config.Columns = a.Encoding, a.Sheet, a.Columns
	zone, err := config.Zone()
	if err = cmp.Or(config.Validate(), err); err != nil || a.At == "" {
		return config, at, err
	}
	if at, err = time.ParseInLocation("2006-01-02T15:04", a.At, zone); err != nil {
		err = &pipeline.SettingError{Name: "--at", Problem: "the time cannot be read", Fix: "write it as 2026-12-01T09:00"}
	}
	return config, at, err
}

// questions is the form of answers, for an upload that may have a problem.
type questions struct {
	upload
	Action, Problem string
	Columns         []string // that may be named
	Headers         []string
	AskColumns      bool
}

func (v *visit) questionsFor(u upload, err error, columns ...string) questions {
	q := questions{upload: u, Action: v.Link(v.r.URL.Path), Columns: columns, AskColumns: len(u.Answers.Columns) > 0}
	if err != nil {
		q.Problem = err.Error()
	}
	if named := askedColumn.FindStringSubmatch(q.Problem); named != nil && !slices.Contains(columns, named[1]) {
		q.Columns = append(q.Columns, named[1])
	}
	q.AskColumns = q.AskColumns || strings.Contains(q.Problem, "COLUMNS") || strings.Contains(q.Problem, "no header row")
	if config, _, err := u.Answers.apply(v.console.config.Files); err == nil && q.AskColumns {
		for _, file := range u.Files {
			q.Headers = append(q.Headers, files.Headers(file.open(), config)...)
		}
	}
	return q
}
