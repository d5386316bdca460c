package e2e

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/xuri/excelize/v2"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/feature/categoryaudit"
	"capwatch/internal/feature/sim"
)

const (
	markupName  = `<script>alert(1)</script><img src=x> it's \n`
	formulaName = "=1+1"
)

// oddlyNamed is four days of a campaign and a capped utility template, with names that are code elsewhere.
func oddlyNamed(t *testing.T, end time.Time) (world sim.Scenario, input []string, catalogue string) {
	world = sim.Scenario{Seed: 4, Mess: sim.Everyday(), People: 400, End: end}
	for _, s := range []sim.Stream{
		{Template: formulaName, Category: "marketing", Campaign: markupName, Retries: 0.2},
		{Template: markupName, Category: "utility", Campaign: "receipts"},
	} {
		s.Sender, s.Language, s.Start = sim.Sender{Account: "7700", Number: "8800"}, "en", end.Add(-96*time.Hour)
		s.Phases = []sim.Phase{{Minutes: 95 * 60, PerMinute: 0.2, Capped: 0.3, Failures: []sim.Failure{{Code: 131026, Rate: 0.05}}}}
		s.Segments = []sim.Share{{Name: "new", Weight: 1}, {Name: formulaName, Weight: 1, Odds: 6}}
		s.Countries = []sim.Share{{Name: "IN", Weight: 50}, {Name: "US", Weight: 1}}
		world.Streams = append(world.Streams, s)
	}
	dir := t.TempDir()
	if _, err := sim.WriteFiles(t.Context(), world, dir, func(sim.Event) {}); err != nil {
		t.Fatal(err)
	}
	return world, []string{filepath.Join(dir, sim.WebhooksFile)}, saved(t, "catalogue.csv", "name,category,text\n"+markupName+",utility,Paid. Get 10% off!\n")
}

func saved(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// marketingHeadline is what the scorecard must open with for the time from one moment to another.
func marketingHeadline(world sim.Scenario, from, to time.Time) string {
	var sent, capped int64
	for m := range world.Messages() {
		if m.Category == "marketing" && !m.Time.Before(from) && m.Time.Before(to) {
			sent, capped = sent+m.Attempted, capped+m.Capped
		}
	}
	return fmt.Sprintf("held back %s of %s marketing", textfmt.Count(capped), textfmt.Count(sent))
}

func TestReplaysScorecardShowsNamesAsTextInChromium(t *testing.T) {
	chromium := testenv.Require(t, "chromium")
	india := time.FixedZone("", 5*3600+1800)
	end := time.Date(2025, 12, 11, 0, 0, 0, 0, india)
	world, input, catalogue := oddlyNamed(t, end)
	conversions := saved(t, "conversions.csv", "date,channel,conversions\n2025-12-09,<script>,7\n")
	page := capwatch(t, nil, slices.Concat([]string{"replay"}, input, []string{"--templates", catalogue, "--format", "html",
		"--zone", "+05:30", "--change", "2025-12-09", "--to", "2025-12-10T18:00", "--conversions", conversions})...).stdout

	flags := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--dump-dom"}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	loaded := finish(t, exec.Command(chromium, append(flags, "file://"+saved(t, "scorecard.html", page))...), nil)
	name := strings.ReplaceAll(html.EscapeString(markupName), "&#39;", "'")
	for _, text := range []string{
		marketingHeadline(world, end.Add(-48*time.Hour), end.Add(-6*time.Hour)), "before the change", "UTC+05:30",
		`<th scope="row">` + name + "</th>", "<h3>" + name, "“" + formulaName + "”", `<th scope="row">&lt;script&gt;</th>`, "“10% off”", "only a hint",
	} {
		if !strings.Contains(loaded.stdout, text) {
			t.Errorf("the loaded page lacks %q", text)
		}
	}
	for _, element := range []string{"<script", "<img", "<link", "<iframe"} {
		if strings.Contains(loaded.stdout, element) {
			t.Errorf("the loaded page has a %s> element", element)
		}
	}
	for m := range world.Messages() {
		if strings.Contains(page, m.ID) || strings.Contains(page, m.UserID) || m.Phone != "" && strings.Contains(page, m.Phone) {
			t.Fatal("the page holds personal data")
		}
	}
}

func TestOneCampaignItsFailuresTheAuditAndTheScorecardFromTheDatabase(t *testing.T) {
	end := time.Now().Truncate(time.Second)
	world, input, catalogue := oddlyNamed(t, end)
	_, env := serve(t, t.TempDir())
	capwatch(t, env, append([]string{"import"}, input...)...)
	truth := sim.Truth(world.Messages())
	eventually(t, "the import is counted", func() bool { return capwatch(t, env, "report", "--format", "json").report(t).Totals == truth.Totals })

	campaign, receipts := truth.By["campaign"][0], truth.By["campaign"][1]
	if got := capwatch(t, env, "report", "--campaign", markupName, "--format", "json").report(t); got.Totals != campaign.Counts || len(got.By["template"]) != 1 {
		t.Errorf("one campaign: %+v, want %+v", got.Totals, campaign.Counts)
	}
	if page := capwatch(t, env, "report", "--format", "html").stdout; !strings.Contains(page, marketingHeadline(world, time.Time{}, end)) || !strings.Contains(page, "nothing is compared") {
		t.Errorf("the scorecard:\n%s", page)
	}

	if page := capwatch(t, env, "report", "--campaign", markupName, "--format", "html").stdout; !strings.Contains(page, marketingHeadline(world, time.Time{}, end)) ||
		!strings.Contains(page, "By segment") || strings.Contains(page, "<script") {
		t.Errorf("the campaign's scorecard:\n%s", page)
	}

	var audited categoryaudit.Audit
	err := json.Unmarshal([]byte(capwatch(t, env, "audit", "--templates", catalogue, "--format", "json").stdout), &audited)
	if f := audited.Findings; err != nil || len(f) != 1 || f[0].Template != markupName || f[0].Capped != receipts.Capped || len(f[0].Hints) != 1 {
		t.Errorf("the audit: %+v, %v", audited, err)
	}

	var want []string
	for m := range world.Messages() {
		if m.Campaign == markupName && m.Failed == 1 {
			want = append(want, fmt.Sprint(m.ID, m.Phone, m.Code, m.Capped == 1 && m.Country == "US", markupName))
		}
	}
	slices.Sort(want)
	for format, template := range map[string]string{"": "'" + formulaName, "xlsx": formulaName, "json": formulaName} {
		var got []string
		for _, row := range failureRows(t, format, capwatch(t, env, "report", "--campaign", markupName, "--failures", "--format="+format).stdout) {
			got = append(got, fmt.Sprint(row["message_id"], row["phone"], row["error_code"], " ", strings.Contains(row["reason"], "US"), row["campaign"]))
			if row["template"] != template {
				t.Fatalf("in %q the template is %q, want %q", format, row["template"], template)
			}
		}
		slices.Sort(got)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("failures in %q (-true +listed):\n%.1500s", format, diff)
		}
	}
	for _, output := range []string{"--failures", "--format=html"} {
		if r := finish(t, command(t, env, "capwatch", "report", "--campaign", "reciepts", output), nil); r.status != 1 || r.stdout != "" {
			t.Errorf("a mistyped campaign with %s: %+v", output, r)
		}
	}
}

func TestReplayGivesOneCampaignsScorecard(t *testing.T) {
	export := func(name string, start time.Time, cappedOneIn int) string {
		rows := "message_id,phone,status,timestamp,error_code,campaign\n"
		for i := range 1500 {
			status, code := "delivered", ""
			if (i+start.Day())%cappedOneIn == 0 {
				status, code = "failed", "131049"
			}
			rows += fmt.Sprintf("%s%d,%d,%s,%d,%s,%[1]s\n", name, i, 919800000000+i, status, start.Unix()+int64(i), code)
		}
		return saved(t, name+".csv", rows)
	}
	start := time.Date(2025, 12, 9, 10, 0, 0, 0, time.UTC)
	tuesday := export("tuesday", start, 2)
	withHistory := []string{"--only", "tuesday", tuesday}
	for back := 2; back <= 8; back += 2 {
		withHistory = append(withHistory, export(fmt.Sprint("earlier", back, "_"), start.AddDate(0, 0, -back), 11))
	}
	for want, arguments := range map[[2]string][]string{
		{"Whether this rate is usual", "Whether other campaigns"}: {tuesday},
		{"worse than these people usually do", "CappedRateSpike"}: withHistory,
	} {
		page := capwatch(t, nil, append([]string{"replay", "--format", "html"}, arguments...)...).stdout
		for _, text := range append(want[:], "held back 750 of 1,500", "Tue 9 Dec 2025 10:00 – 10:25") {
			if !strings.Contains(page, text) {
				t.Errorf("the page lacks %q", text)
			}
		}
	}
}

func failureRows(t *testing.T, format, content string) (rows []map[string]string) {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	var table [][]string
	var err error
	switch format {
	case "json":
		var list struct{ Failures []map[string]any }
		check(json.Unmarshal([]byte(content), &list))
		for i, object := range list.Failures {
			rows = append(rows, map[string]string{})
			for key, value := range object {
				rows[i][key] = fmt.Sprint(value)
			}
		}
		return rows
	case "xlsx":
		book, err := excelize.OpenReader(strings.NewReader(content))
		check(err)
		defer book.Close()
		table, err = book.GetRows(book.GetSheetName(0))
		check(err)
		cell, _ := excelize.CoordinatesToCellName(slices.Index(table[0], "template")+1, 2)
		if formula, err := book.GetCellFormula(book.GetSheetName(0), cell); formula != "" || err != nil {
			t.Errorf("the template is the formula %q, %v", formula, err)
		}
	default:
		table, err = csv.NewReader(strings.NewReader(content)).ReadAll()
		check(err)
	}
	for i, cells := range table[1:] {
		rows = append(rows, map[string]string{})
		for j, cell := range cells {
			rows[i][table[0][j]] = cell
		}
	}
	return rows
}

func TestFlagsThatDoNotGoTogetherAreAWrongCall(t *testing.T) {
	for call, want := range map[string]string{
		"report --failures":                                     "--campaign",
		"report --format csv":                                   "--failures",
		"report --zone UTC":                                     "--format html",
		"report --format html --zone Mars":                      "Asia/Kolkata",
		"report --format html --campaign x --change 7d":         "all campaigns",
		"replay x --only y":                                     "--format html",
		"report --format html --change 2025-12-01 --from 9000d": "not both",
		"replay x --from 7d":                                    "--format html",
		"replay --format html":                                  "name a file",
	} {
		if r := finish(t, command(t, nil, "capwatch", strings.Fields(call)...), nil); r.status != 2 || !strings.Contains(r.stderr, want) {
			t.Errorf("%s: %+v", call, r)
		}
	}
}
