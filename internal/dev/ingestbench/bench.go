// Package ingestbench compares capwatch's ingest, and its whole pipeline, with other ways from Kafka to
// ClickHouse. It reads /proc, and so runs on Linux only.
package ingestbench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Options size a run.
type Options struct {
	Statuses     int
	Rounds       int
	Routes       []string
	PeerSettings string
}

// bench is what all the runs share.
type bench struct {
	Options
	topic    *topic
	ingest   string // the built program
	progress io.Writer
}

// Run takes the routes in turn, so that a noisy minute hurts them alike.
func Run(ctx context.Context, options Options, out, progress io.Writer) error {
	if runtime.GOOS != "linux" {
		return errors.New("this benchmark needs Linux")
	}
	for _, name := range options.Routes {
		if !slices.Contains(RouteNames(), name) {
			return fmt.Errorf("there is no route %q; choose from %s", name, strings.Join(RouteNames(), ", "))
		}
	}
	dir, err := os.MkdirTemp("", "ingestbench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := &bench{Options: options, ingest: filepath.Join(dir, "ingest"), progress: progress}
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", b.ingest, "capwatch/cmd/ingest").CombinedOutput(); err != nil {
		return fmt.Errorf("build ingest: %w: %s", err, output)
	}
	if b.topic, err = newTopic(ctx, traffic(options.Statuses)); err != nil {
		return err
	}
	defer b.topic.close()
	if b.topic.statuses < options.Statuses {
		return fmt.Errorf("the traffic came to only %d statuses", b.topic.statuses)
	}

	var results []result
	for round := range options.Rounds {
		for _, route := range routes() {
			if !slices.Contains(options.Routes, route.name) || round > 0 && route.runsOnce() {
				continue
			}
			result, err := b.measure(ctx, route)
			if err == nil {
				err = result.rows.agreeWith(results)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", route.name, err)
			}
			fmt.Fprintf(progress, "round %d, %s: %.1f s, and %.1f s of CPU\n", round+1, route.name, result.wall.Seconds(), result.cpu().Seconds())
			results = append(results, result)
		}
	}
	return writeReport(out, b.topic, results)
}
