package dashboards_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The linter reads the generated JSON, not the builders. The SDK's own
// validation passes repeated ids, overlapping panels and made-up units.

type lintDashboard struct {
	UID, Title, Description string
	Editable                bool
	Panels                  []lintPanel
	Links                   []struct {
		URL, Placement        string
		KeepTime, IncludeVars bool
	}
	Templating struct{ List []struct{ Name string } }
}

type lintPanel struct {
	ID                       int
	Type, Title, Description string
	GridPos                  struct{ X, Y, W, H int }
	Datasource               struct{ UID string }
	Targets                  []struct {
		RefID, RawSQL, QueryType string
		Format                   int
	}
	FieldConfig struct {
		Defaults struct {
			Unit, NoValue string
			Mappings      []struct {
				Type    string
				Options struct {
					Match  string
					Result struct{ Color string }
				}
			}
		}
		Overrides []struct {
			Matcher    struct{ ID, Options string }
			Properties []struct {
				ID    string
				Value any
			}
		}
	}
}

var (
	knownUnit     = regexp.MustCompile(`^(percentunit|locale|short|s|mps|none|time:.+|suffix:.+)$`)
	linkedUID     = regexp.MustCompile(`^/d/([\w-]+)`)
	linkVariables = regexp.MustCompile(`\$\{(\w+):queryparam\}|var-(\w+)=\$\{[^}]+:percentencode\}`)
)

func readDashboards(t *testing.T) map[string]*lintDashboard {
	t.Helper()
	all := map[string]*lintDashboard{}
	for name, file := range generatedFiles(t) {
		if strings.HasPrefix(name, "dashboards/") {
			dashboard := new(lintDashboard)
			if err := json.Unmarshal(file, dashboard); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			all[dashboard.UID] = dashboard
		}
	}
	return all
}

func lint(all map[string]*lintDashboard) (problems []string) {
	for uid, dashboard := range all {
		complain := func(bad bool, format string, values ...any) {
			if bad {
				problems = append(problems, uid+": "+fmt.Sprintf(format, values...))
			}
		}
		complain(dashboard.Title == "" || !strings.HasSuffix(dashboard.Description, "?"), "needs a title, and its question as description")
		complain(dashboard.Editable, "is editable, though provisioning would undo any edit")
		var variables []string
		for _, variable := range dashboard.Templating.List {
			variables = append(variables, variable.Name)
		}
		for _, name := range sharedVariables() {
			complain(!slices.Contains(variables, name), "lacks the variable %s", name)
		}
		linked := map[string]bool{uid: true}
		for _, link := range dashboard.Links {
			target := strings.TrimPrefix(link.URL, "/d/")
			linked[target] = true
			complain(all[target] == nil, "links to the unknown %s", link.URL)
			complain(link.Placement != "", "hides the link to %s in a menu", link.URL)
			complain(!link.KeepTime || !link.IncludeVars, "the link to %s drops the range or the filters", link.URL)
		}
		complain(len(linked) < len(all), "does not link to every other dashboard")

		ids, titles, cells, bottom := map[int]bool{}, map[string]bool{}, map[[2]int]bool{}, 0
		for _, panel := range dashboard.Panels {
			complain(panel.ID < 1 || ids[panel.ID], "panel %q has no id of its own", panel.Title)
			complain(panel.Title == "" || titles[panel.Title], "panel %d has no title of its own", panel.ID)
			ids[panel.ID], titles[panel.Title] = true, true
			at, overlaps := panel.GridPos, false
			for i := range at.W * at.H {
				cell := [2]int{at.X + i%at.W, at.Y + i/at.W}
				overlaps, cells[cell] = overlaps || cells[cell], true
			}
			bottom = max(bottom, at.Y+at.H)
			complain(overlaps || at.X+at.W > 24 || at.W < 1, "panel %q overlaps another or the edge", panel.Title)
			for _, problem := range lintOnePanel(panel, all) {
				complain(true, "panel %q %s", panel.Title, problem)
			}
		}
		complain(len(cells) < 24*bottom, "has a hole in its layout")
	}
	return problems
}

func sharedVariables() []string {
	return []string{"account", "business", "campaign", "datasource", "number", "template"}
}

func lintOnePanel(panel lintPanel, all map[string]*lintDashboard) (problems []string) {
	complain := func(bad bool, problem string) {
		if bad {
			problems = append(problems, problem)
		}
	}
	defaults := panel.FieldConfig.Defaults
	complain(!strings.HasSuffix(panel.Description, "."), "has no description")
	complain(panel.Datasource.UID != "${datasource}", "ignores the datasource picker")
	complain(defaults.NoValue == "", "does not say when it has no data")
	if len(panel.Targets) != 1 {
		return append(problems, "needs one query")
	}
	target, series := panel.Targets[0], panel.Type == "timeseries"
	complain(target.RefID == "" || (target.Format == 0) != series || (target.QueryType == "timeseries") != series, "has a query of the wrong format")
	if panel.Type == "stat" {
		grey := false
		for _, mapping := range defaults.Mappings {
			grey = grey || mapping.Type == "special" && mapping.Options.Match == "null+nan" && strings.HasPrefix(mapping.Options.Result.Color, "#8")
		}
		complain(!grey, "would look healthy with no data")
	}

	units := []string{defaults.Unit}
	for _, override := range panel.FieldConfig.Overrides {
		for _, property := range override.Properties {
			switch property.ID {
			case "unit":
				units = append(units, property.Value.(string))
			case "links":
				url := property.Value.([]any)[0].(map[string]any)["url"].(string)
				target := linkedUID.FindStringSubmatch(url)
				complain(target == nil || all[target[1]] == nil, "links to an unknown dashboard")
				var carried []string
				for _, match := range linkVariables.FindAllStringSubmatch(url, -1) {
					carried = append(carried, match[1]+match[2])
				}
				slices.Sort(carried)
				complain(!strings.Contains(url, "${__url_time_range}") || !slices.Equal(carried, sharedVariables()), "has a link that drops the range or a filter")
			}
		}
	}
	complain(slices.ContainsFunc(units, func(unit string) bool { return !knownUnit.MatchString(unit) }), "has an unknown unit")
	complain(slices.Contains(units, "percentunit") && !strings.Contains(target.RawSQL, ">= 30"), "shows a ratio with no volume floor")
	return problems
}

func TestDashboardsPassTheLinter(t *testing.T) {
	all := readDashboards(t)
	want := []string{"capwatch-audience", "capwatch-campaign", "capwatch-fleet", "capwatch-numbers", "capwatch-overview", "capwatch-pipeline", "capwatch-suppression", "capwatch-templates"}
	if got := slices.Sorted(maps.Keys(all)); !slices.Equal(got, want) {
		t.Errorf("the uids are %v; alerts and bookmarks rely on %v", got, want)
	}
	for _, problem := range lint(all) {
		t.Error(problem)
	}
}

func TestLinterFindsEachFault(t *testing.T) {
	for want, spoil := range map[string]func(*lintDashboard){
		"no id of its own": func(d *lintDashboard) { d.Panels[1].ID = d.Panels[0].ID },
		"overlaps":         func(d *lintDashboard) { d.Panels[0].GridPos.W++ },
		"hole":             func(d *lintDashboard) { d.Panels[0].GridPos.W-- },
		"unknown unit":     func(d *lintDashboard) { d.Panels[0].FieldConfig.Defaults.Unit = "percent_unit" },
		"no description":   func(d *lintDashboard) { d.Panels[0].Description = "" },
		"look healthy":     func(d *lintDashboard) { d.Panels[0].FieldConfig.Defaults.Mappings = nil },
		"wrong format":     func(d *lintDashboard) { d.Panels[0].Targets[0].Format = 0 },
		"no volume floor":  func(d *lintDashboard) { d.Panels[2].Targets[0].RawSQL = "SELECT 1 / 2" },
		"unknown /d/":      func(d *lintDashboard) { d.Links[0].URL += "s" },
		"drops the range":  func(d *lintDashboard) { d.Links[0].KeepTime = false },
		"in a menu":        func(d *lintDashboard) { d.Links[0].Placement = "inControlsMenu" },
		"lacks the var":    func(d *lintDashboard) { d.Templating.List = d.Templating.List[1:] },
	} {
		all := readDashboards(t)
		spoil(all["capwatch-overview"])
		if got := strings.Join(lint(all), "\n"); !strings.Contains(got, want) {
			t.Errorf("want a problem with %q, got: %s", want, got)
		}
	}
}

func TestAColourMeansTheSameEverywhere(t *testing.T) {
	colours := map[string]string{}
	for uid, dashboard := range readDashboards(t) {
		for _, panel := range dashboard.Panels {
			for _, override := range panel.FieldConfig.Overrides {
				colour := ""
				for _, property := range override.Properties {
					if property.ID == "color" {
						colour = property.Value.(map[string]any)["fixedColor"].(string)
					}
				}
				name := override.Matcher.Options
				if colour == "" {
					continue
				} else if other, seen := colours[name]; seen && other != colour {
					t.Errorf("%s is %s in %s, %q, and %s elsewhere", name, colour, uid, panel.Title, other)
				}
				colours[name] = colour
			}
		}
	}
	if colours["Capped"] == "" || colours["Capped"] != colours["Rate"] {
		t.Errorf("capped messages are %q and their rate is %q", colours["Capped"], colours["Rate"])
	}
}
