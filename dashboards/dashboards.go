// Package dashboards builds capwatch's Grafana dashboards and alert rules.
package dashboards

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"

	"capwatch/internal/adapter/store/ddl"
	"capwatch/pipeline"
)

// Options fit the files to one Grafana. An empty field takes its default.
type Options struct {
	Datasource string // the ClickHouse datasource's uid; "capwatch"
	Database   string // "capwatch"
	Folder     string // the title of the folder for dashboards and rules; "capwatch"
	RunbookURL string // where people can read docs/runbook.md; without it, rules have no runbook link
	Business   string // write only the dashboards that this business's own ClickHouse user can run
}

// Files returns the contents of each provisioning file by its slash-separated
// path. The same options always give the same bytes.
func Files(options Options) (map[string][]byte, error) {
	site, err := options.complete()
	if err != nil {
		return nil, err
	}
	documents := map[string]any{}
	if site.Business == "" {
		if documents["alerting/rules.json"], err = site.ruleFile(); err != nil {
			return nil, fmt.Errorf("build the alert rules: %w", err)
		}
		// Routing has its own folder, because a policy file replaces Grafana's whole policy tree.
		documents["routing/contact-point.json"], documents["routing/policy.json"] = contactPointFile(), policyFile()
	}
	for _, page := range site.pages() {
		documents[path.Join("dashboards", site.Folder, page.name+".json")], err = site.dashboard(page)
		if err != nil {
			return nil, fmt.Errorf("build the %s dashboard: %w", page.name, err)
		}
	}
	files := map[string][]byte{}
	for name, document := range documents {
		files[name], err = encode(document)
		if err != nil {
			return nil, fmt.Errorf("encode %s: %w", name, err)
		}
	}
	return files, nil
}

func (o Options) pages() []page {
	pages := []page{overviewPage(), campaignPage(), templatesPage(), audiencePage(), suppressionPage(), numbersPage()}
	if o.Business != "" {
		return pages
	}
	return append(pages, pipelinePage(), fleetPage())
}

// Grafana expands $ in its files and {{ in annotations, so no option may hold them.
var (
	validUID      = regexp.MustCompile(`^[\w-]{1,40}$`)
	validDatabase = regexp.MustCompile(`^[\pL\pN_.-]+$`)
	validFolder   = regexp.MustCompile(`^[^./\\$\pC][^/\\$\pC]{0,99}$`)
	validRunbook  = regexp.MustCompile(`^[^\s{}#]*$`)
	plainName     = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func (o Options) complete() (Options, error) {
	o = Options{
		Datasource: cmp.Or(o.Datasource, "capwatch"),
		Database:   cmp.Or(o.Database, "capwatch"),
		Folder:     cmp.Or(o.Folder, "capwatch"),
		RunbookURL: o.RunbookURL,
		Business:   o.Business,
	}
	for _, option := range []struct {
		flag, value string
		valid       *regexp.Regexp
		fix         string
	}{
		{"--datasource", o.Datasource, validUID, "give the datasource's uid: up to 40 letters, digits, - and _"},
		{"--database", o.Database, validDatabase, "give a name made of letters, digits, _, . and -"},
		{"--folder", o.Folder, validFolder, `give a title of up to 100 characters without /, \, $ or a leading dot`},
		{"--runbook-url", o.RunbookURL, validRunbook, "give an address without spaces, braces or #"},
	} {
		if !option.valid.MatchString(option.value) {
			return o, &pipeline.SettingError{Name: option.flag, Problem: fmt.Sprintf("%q cannot be used", option.value), Fix: option.fix}
		}
	}
	return o, nil
}

// qualify puts the database's name where a query says "db.".
func (o Options) qualify(sql string) string {
	name := o.Database
	if o.Business != "" {
		name = ddl.BusinessDatabase(name, o.Business)
	}
	if !plainName.MatchString(name) {
		name = "`" + name + "`"
	}
	return strings.TrimSpace(strings.ReplaceAll(sql, " db.", " "+name+"."))
}

// encode goes through a generic value to undo the SDK's escaping of < and >,
// which would make the SQL unreadable in a diff.
func encode(document any) ([]byte, error) {
	compact, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	var generic any
	if err := json.Unmarshal(compact, &generic); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err = encoder.Encode(generic)
	return out.Bytes(), err
}
