// Command data runs simulated traffic through the pipeline, and writes what each
// generated dashboard would then show, for the preview to draw.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/grafana/grafana-plugin-sdk-go/data"

	"capwatch/internal/adapter/embedded"
	"capwatch/internal/adapter/grafana"
	"capwatch/internal/app/process"
	"capwatch/internal/dev/grafanatest"
	"capwatch/internal/feature/sim"
)

func main() {
	embedded.RunChildIfAsked()
	os.Exit(process.Run("preview", func(ctx context.Context, _ *slog.Logger) error {
		if len(os.Args) != 3 {
			return errors.New("give the repository's root and the folder to write to")
		}
		return run(ctx, os.Args[1], os.Args[2])
	}))
}

// scene is page/scene.ts's Scene.
type scene struct {
	Dashboard json.RawMessage        `json:"dashboard"`
	From      int64                  `json:"from"`
	To        int64                  `json:"to"`
	Chosen    map[string][]string    `json:"chosen"`
	Frames    map[string]*data.Frame `json:"frames"`
	Blank     bool                   `json:"blank"`
}

func run(ctx context.Context, root, out string) error {
	stack, err := grafanatest.StartStack(ctx, root)
	if err != nil {
		return err
	}
	defer stack.Close()
	liveSince, err := runShop(ctx, stack)
	if err != nil {
		return err
	}
	now := time.Now()
	files, _, err := grafanatest.Generated(root)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	const day = 24 * time.Hour
	last := func(span time.Duration, chosen map[string][]string) grafana.View {
		return grafana.View{From: now.Add(-span), To: now, Chosen: chosen}
	}
	draw := func(name string, view grafana.View) error {
		page, blank := strings.CutSuffix(name, "-blank")
		s := scene{Dashboard: files["dashboards/capwatch/"+page+".json"], Blank: blank}
		if err := s.write(ctx, stack.Plugin, view, filepath.Join(out, name+".json")); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
	for name, view := range map[string]grafana.View{
		"overview":       last(day, nil),
		"campaign":       last(20*time.Minute, map[string][]string{"campaign": {sim.BadCampaign}}),
		"templates":      last(7*day, nil),
		"audience":       last(7*day, map[string][]string{"zone": {"Asia/Kolkata"}}),
		"suppression":    last(7*day, nil),
		"numbers":        last(day, nil),
		"pipeline":       {From: liveSince, To: now},
		"overview-blank": {From: now.Add(-61 * day), To: now.Add(-60 * day)},
		"pipeline-blank": {From: now.Add(-61 * day), To: now.Add(-60 * day)},
	} {
		if err := draw(name, view); err != nil {
			return err
		}
	}
	if err := replaceWithFleet(ctx, stack, now); err != nil {
		return err
	}
	return draw("fleet", last(day, nil))
}

func (s scene) write(ctx context.Context, plugin *grafanatest.Plugin, view grafana.View, path string) error {
	var dashboard grafana.Dashboard
	if err := json.Unmarshal(s.Dashboard, &dashboard); err != nil {
		return err
	}
	s.From, s.To, s.Chosen, s.Frames = view.From.UnixMilli(), view.To.UnixMilli(), view.Chosen, map[string]*data.Frame{}
	for _, query := range dashboard.Queries() {
		frame, err := plugin.Open(ctx, dashboard, query, view)
		if err != nil {
			return fmt.Errorf("%s: %w", query, err)
		}
		s.Frames[query.Kind+" "+query.Name] = frame
	}
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}
