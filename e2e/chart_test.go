package e2e

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"capwatch/dashboards"
	"capwatch/internal/dev/testenv"
)

const chart = "../deploy/helm/capwatch"

// object is what these tests read of any Kubernetes object.
type object struct {
	Kind     string
	Metadata struct {
		Name                string
		Labels, Annotations map[string]string
	}
	Data map[string]string
	Spec struct {
		Ports    []struct{ TargetPort string }
		Template struct {
			Metadata struct{ Annotations map[string]string }
			Spec     pod
		}
	}
}

type pod struct {
	SecurityContext struct{ RunAsNonRoot bool }
	NodeSelector    map[string]string
	Containers      []container
	Volumes         []struct {
		Name      string
		EmptyDir  *struct{}
		Projected struct {
			Sources []map[string]struct {
				Name  string
				Items []struct{ Key, Path string }
			}
		}
	}
}

type container struct {
	Command []string
	Env     []struct{ Name, Value string }
	Ports   []struct {
		Name          string
		ContainerPort int
	}
	LivenessProbe, ReadinessProbe struct{ HTTPGet struct{ Path, Port string } }
	SecurityContext               struct{ ReadOnlyRootFilesystem bool }
	VolumeMounts                  []struct{ Name, MountPath string }
}

// release holds rendered objects by kind and name, such as Job/capwatch-migrate.
type release map[string]object

// manualValues writes the example of docs/kubernetes.md to a file. Every test starts from it.
func manualValues(t *testing.T) string {
	t.Helper()
	manual, err := os.ReadFile("../docs/kubernetes.md")
	if err != nil {
		t.Fatal(err)
	}
	return saved(t, "values.yaml", regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(string(manual))[1])
}

// helm runs a command that needs no cluster, and is told of none.
func helm(t *testing.T, args ...string) result {
	t.Helper()
	cmd := exec.Command(testenv.Require(t, "helm"), args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return finish(t, cmd, nil)
}

func render(t *testing.T, from string, args ...string) release {
	t.Helper()
	r := helm(t, append([]string{"template", "capwatch", from, "--values", manualValues(t)}, args...)...)
	if r.status != 0 {
		t.Fatal(r.stderr)
	}
	objects := release{}
	for decoder := yaml.NewDecoder(strings.NewReader(r.stdout)); ; {
		var document any
		var o object
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return objects
		}
		text, _ := json.Marshal(document) // JSON matches keys to fields in any case, and YAML does not
		if err = errors.Join(err, json.Unmarshal(text, &o)); err != nil {
			t.Fatal(err)
		}
		objects[o.Kind+"/"+o.Metadata.Name] = o
	}
}

func (c container) settings() map[string]string {
	settings := map[string]string{}
	for _, setting := range c.Env {
		settings[setting.Name] = setting.Value
	}
	return settings
}

func TestChartPassesLint(t *testing.T) {
	t.Parallel()
	if r := helm(t, "lint", "--strict", chart, "--values", manualValues(t), "--set", "grafana.alerts.enabled=true"); r.status != 0 {
		t.Error(r.stdout, r.stderr)
	}
}

func TestChartNamesAWrongValue(t *testing.T) {
	t.Parallel()
	for wrong, named := range map[string]string{
		"image=":                                   "image is not set",
		"settings.CAPWATCH_KAFKA_BROKERS=":         "needs CAPWATCH_KAFKA_BROKERS",
		"api.files=null":                           "api needs CAPWATCH_API_TOKEN_FILE",
		"ingest.replica=2":                         "replica",
		"api.enabled=false":                        "enabled",
		"files.CAPWATCH_APP_SECRET_FILE=x":         "CAPWATCH_APP_SECRET_FILE",
		"receive.files.CAPWATCH_SENDS_TOKEN=x":     "CAPWATCH_SENDS_TOKEN",
		"ingest.files.CAPWATCH_X_FILE.secret=mine": "key",
		"grafana.database=a;b":                     "database",
	} {
		if r := helm(t, "template", chart, "--values", manualValues(t), "--set", wrong); r.status == 0 || !strings.Contains(r.stderr, named) {
			t.Errorf("%s: exit status %d\n%s", wrong, r.status, r.stderr)
		}
	}
	render(t, chart, "--set", "api.files=null,api.replicas=0")
}

func TestChartGivesEachProgramOnlyItsOwnFiles(t *testing.T) {
	t.Parallel()
	objects := render(t, chart, "--set", "files.CAPWATCH_KAFKA_SASL_PASSWORD_FILE=hunter2,files.CAPWATCH_ACCOUNTS_FILE=x,pod.nodeSelector.pool=shared,api.pod.nodeSelector.pool=own")
	for name, want := range map[string]string{
		"Deployment/capwatch-receive":   "APP_SECRET KAFKA_SASL_PASSWORD VERIFY_TOKEN in shared",
		"Deployment/capwatch-ingest":    "ACCOUNTS CLICKHOUSE_DSN KAFKA_SASL_PASSWORD TEMPLATES in shared",
		"Deployment/capwatch-aggregate": "ACCOUNTS ALERT_WEBHOOK_URL CLICKHOUSE_DSN KAFKA_SASL_PASSWORD RULES in shared",
		"Deployment/capwatch-api":       "ACCOUNTS API_TOKEN CLICKHOUSE_DSN in own",
		"Job/capwatch-migrate":          "CLICKHOUSE_DSN in shared",
	} {
		spec := objects[name].Spec.Template.Spec
		var files []string
		for _, setting := range slices.Sorted(maps.Keys(spec.Containers[0].settings())) {
			if short, ok := strings.CutSuffix(strings.TrimPrefix(setting, "CAPWATCH_"), "_FILE"); ok {
				files = append(files, short)
			}
		}
		if got := strings.Join(files, " ") + " in " + spec.NodeSelector["pool"]; got != want {
			t.Errorf("%s has %s, want %s", name, got, want)
		}
		if !spec.SecurityContext.RunAsNonRoot || !spec.Containers[0].SecurityContext.ReadOnlyRootFilesystem {
			t.Errorf("%s may be root, or write to its image", name)
		}
	}

	rotated := render(t, chart, "--set", "files.CAPWATCH_KAFKA_SASL_PASSWORD_FILE=hunter3,files.CAPWATCH_ACCOUNTS_FILE=x")
	for name, want := range map[string]bool{"Deployment/capwatch-ingest": true, "Deployment/capwatch-api": false} {
		if got := !cmp.Equal(objects[name].Spec.Template.Metadata, rotated[name].Spec.Template.Metadata); got != want {
			t.Errorf("a new Kafka password restarts %s: %t", name, got)
		}
	}
}

func TestChartHoldsTheDashboardsAndRulesOncePackaged(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := helm(t, "package", chart, "--destination", dir)
	packages, _ := filepath.Glob(filepath.Join(dir, "*.tgz"))
	if len(packages) != 1 {
		t.Fatal(r.stderr)
	}
	site := dashboards.Options{Datasource: "prod", Database: "whats-app", Folder: "CRM & Messaging", RunbookURL: "https://wiki.example/runbook"}
	objects := render(t, packages[0], "--set", "grafana.alerts.enabled=true,grafana.datasource="+site.Datasource+
		",grafana.database="+site.Database+",grafana.folder="+site.Folder+",aggregate.settings.CAPWATCH_RUNBOOK_URL="+site.RunbookURL)
	files, err := dashboards.Files(site)
	if err != nil {
		t.Fatal(err)
	}
	for name, file := range files {
		short, label := "rules", "grafana_alert"
		switch folder, _, _ := strings.Cut(name, "/"); folder {
		case "routing":
			continue // it would replace Grafana's whole policy tree
		case "dashboards":
			short, label = "dashboard-"+strings.TrimSuffix(path.Base(name), ".json"), "grafana_dashboard"
		}
		configMap := objects["ConfigMap/capwatch-"+short]
		var want, got any
		err := errors.Join(json.Unmarshal(file, &want), json.Unmarshal([]byte(configMap.Data["capwatch-"+short+".json"]), &got))
		if diff := cmp.Diff(want, got); err != nil || diff != "" || configMap.Metadata.Labels[label] != "1" {
			t.Errorf("%s has the labels %v: %v\n%.2000s", name, configMap.Metadata.Labels, err, diff)
		}
	}
}
