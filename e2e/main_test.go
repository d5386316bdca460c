// Package e2e tests the built programs, as a user runs them.
package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"capwatch/internal/dev/testenv"
	"capwatch/internal/feature/report"
	"capwatch/pipeline"
)

func TestMain(m *testing.M) { testenv.MainWithRacingPrograms(m) }

// patience bounds every wait. It is no measure of speed.
const patience = 4 * time.Minute

// command prepares one of capwatch's programs, with env as its only pipeline settings.
func command(t testing.TB, env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(testenv.Build(t, "./cmd/"+program), args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "CAPWATCH_") && !strings.HasPrefix(setting, "CAPWATCH_CLICKHOUSE_LIBRARY") && !strings.HasPrefix(setting, "CAPWATCH_CACHE_DIR")
	})
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

type result struct {
	stdout, stderr string
	status         int
}

func finish(t testing.TB, cmd *exec.Cmd, stdin io.Reader) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &stdout, &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// capwatch runs a command that must succeed.
func capwatch(t testing.TB, env []string, args ...string) result {
	t.Helper()
	r := finish(t, command(t, env, "capwatch", args...), nil)
	if r.status != 0 {
		t.Fatalf("capwatch %v: exit status %d\n%s", args, r.status, r.stderr)
	}
	return r
}

func (r result) report(t testing.TB) (parsed report.Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &parsed); err != nil {
		t.Fatalf("%v\n%s\n%s", err, r.stdout, r.stderr)
	}
	return parsed
}

// pages are those about traffic. Every simulated shop also gets a notice from Meta.
func pages(alerts []pipeline.Alert) []pipeline.Alert {
	return slices.DeleteFunc(slices.Clone(alerts), func(a pipeline.Alert) bool {
		return a.Severity != pipeline.SeverityCritical || a.Rule == pipeline.RuleMetaNotice
	})
}

// process is a program that runs until it is stopped, at the latest with the test.
type process struct {
	cmd  *exec.Cmd
	log  string
	wait func() error
}

func launch(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p := &process{cmd: cmd, log: log.Name(), wait: sync.OnceValue(cmd.Wait)}
	t.Cleanup(func() {
		_ = p.signal(syscall.SIGTERM)
		if t.Failed() {
			t.Logf("%s said:\n%s", filepath.Base(cmd.Path), p.output())
		}
	})
	return p
}

// signal sends a signal, and returns how the process ended.
func (p *process) signal(signal syscall.Signal) error {
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	defer time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() }).Stop()
	return p.wait()
}

func (p *process) output() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// serve starts `capwatch serve` on dir, and returns the settings that it writes once ready.
func serve(t testing.TB, dir string, env ...string) (*process, []string) {
	t.Helper()
	file := filepath.Join(dir, "env")
	_ = os.Remove(file) // a killed serve leaves its own
	p := launch(t, command(t, append([]string{"CAPWATCH_RECEIVE_ADDR=127.0.0.1:0"}, env...), "capwatch", "serve", "--data", dir))
	var written []byte
	eventually(t, "serve is ready", func() bool {
		written, _ = os.ReadFile(file)
		return len(written) > 0
	})
	return p, strings.Fields(string(written))
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(500 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
