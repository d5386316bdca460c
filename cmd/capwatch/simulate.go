package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/schollz/progressbar/v3"

	"capwatch/internal/adapter/kafka"
	"capwatch/internal/base/settings"
	"capwatch/internal/base/textfmt"
	"capwatch/internal/feature/sim"
)

type simulateCommand struct {
	Out       string    `placeholder:"DIR" xor:"out" help:"Write files for replay, with their true counts, instead of producing to Kafka."`
	Live      bool      `xor:"out,end" help:"Go on after the history in real time, with a campaign that goes bad."`
	Seed      uint64    `default:"1" help:"The same seed and --end give the same traffic."`
	Days      int       `default:"7" help:"Days of history, up to 365."`
	Scale     float64   `default:"1" help:"Multiplies the traffic; 1 is some 6,000 messages a day."`
	UsualRate chance    `placeholder:"P" help:"The usual rate of caps, from 5% to 70%. By default, 11%."`
	End       time.Time `placeholder:"TIME" xor:"end" help:"When the history ends, such as 2026-12-08T12:00:00Z. By default, now."`
}

func (simulateCommand) Help() string {
	return `The shop has daily campaigns, journeys, people whose limits last for weeks, and one incident: near the end, the campaign flash_sale goes bad. Without --out, the traffic goes to the topics on CAPWATCH_KAFKA_BROKERS, where it counts like real traffic; keep it away from production.

Examples:

  capwatch simulate --out week
  capwatch replay week/webhooks.jsonl.gz --sends week/sends.jsonl.gz
  capwatch simulate --days 30 --scale 10 --usual-rate 40%
  capwatch simulate --live`
}

func (c simulateCommand) Validate() error {
	switch {
	case c.Days < 1 || c.Days > 365:
		return errors.New("--days must be from 1 to 365")
	case !(c.Scale > 0 && c.Scale <= 10_000):
		return errors.New("--scale must be above 0 and at most 10000")
	case c.UsualRate != 0 && (c.UsualRate < 0.05 || c.UsualRate > 0.7):
		return errors.New("--usual-rate must be from 5% to 70%")
	case c.End.After(time.Now()), !c.End.IsZero() && c.End.Year() < 2017:
		return errors.New("--end must be between 2017 and now")
	}
	return nil
}

func (c simulateCommand) Run(ctx context.Context, out console) error {
	shop := sim.ShopOptions{Seed: c.Seed, End: c.End, Days: c.Days, Scale: c.Scale, Usual: float64(c.UsualRate)}
	if shop.End.IsZero() {
		shop.End = time.Now().Truncate(time.Second)
	}
	if c.Out != "" {
		return c.write(ctx, shop, out)
	}
	return c.produce(ctx, shop, out)
}

func (c simulateCommand) write(ctx context.Context, shop sim.ShopOptions, out console) error {
	progress := newHistoryProgress(shop, out.Stderr)
	tally, err := sim.WriteFiles(ctx, shop.History(), c.Out, progress.see)
	progress.clear()
	if err != nil {
		return fmt.Errorf("write to %s: %w", c.Out, err)
	}
	in := func(name string) string { return filepath.Join(c.Out, name) }
	fmt.Fprintf(out.Stdout, "Wrote %s messages, %s of them capped, as %s.\nThe true counts are in %s. To see capwatch find them:\n\n",
		textfmt.Count(tally.Totals.Attempted), textfmt.Count(tally.Totals.Capped), progress, in(sim.TruthFile))
	fmt.Fprintf(out.Stdout, "  capwatch replay %s --sends %s --templates %s\n", in(sim.WebhooksFile), in(sim.SendsFile), in(sim.TemplatesFile))
	return nil
}

func (c simulateCommand) produce(ctx context.Context, shop sim.ShopOptions, out console) error {
	config, err := settings.Load[kafka.Config]()
	if err != nil {
		return err
	}
	if err := kafka.EnsureTopics(ctx, config); err != nil {
		return err
	}
	producer, err := kafka.NewProducer(ctx, config)
	if err != nil {
		return err
	}
	defer producer.Close()
	scenario := shop.History()
	if c.Live {
		scenario = shop.Live()
	}
	sink, progress := sim.TopicSink(producer, config), newHistoryProgress(shop, out.Stderr)
	player := sim.NewPlayer(scenario)
	defer player.Close()
	err = player.CatchUp(ctx, shop.End, func(ctx context.Context, event sim.Event) error {
		progress.see(event)
		return sink(ctx, event)
	})
	progress.clear()
	if err != nil {
		return err
	}
	if err := producer.Flush(ctx); err != nil {
		return err
	}
	fmt.Fprintf(out.Stdout, "Produced %s.\n", progress)
	if !c.Live {
		return nil
	}
	// An aggregator that is already running needs up to a minute to learn the history.
	start := time.Now().Add(30 * time.Second)
	goesBad := start.Add(time.Minute)
	fmt.Fprintf(out.Stderr, "Live traffic follows until you stop it. %s starts at %s and goes bad at %s.\n",
		sim.BadCampaign, start.Format(time.TimeOnly), goesBad.Format(time.TimeOnly+" MST"))
	if err := sim.PlayLive(ctx, player, shop.Incident(start, goesBad), sink); ctx.Err() == nil {
		return errors.Join(err, producer.Flush(ctx))
	}
	return nil // being stopped is how live traffic ends
}

// historyProgress counts events, and shows how much of the history they cover:
// as a bar on a terminal, and elsewhere as a line every few seconds.
type historyProgress struct {
	start           time.Time
	minutes         int64
	bar             *progressbar.ProgressBar
	to              io.Writer
	lastLine        time.Time
	webhooks, sends int
}

func newHistoryProgress(shop sim.ShopOptions, to io.Writer) *historyProgress {
	span := time.Duration(shop.Days) * 24 * time.Hour
	p := &historyProgress{start: shop.End.Add(-span), minutes: int64(span.Minutes()), to: to, lastLine: time.Now()}
	if textfmt.IsTerminal(to) {
		p.bar = progressbar.NewOptions64(p.minutes, progressbar.OptionSetWriter(to), progressbar.OptionSetDescription("Simulating"),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	return p
}

func (p *historyProgress) see(event sim.Event) {
	if event.Send {
		p.sends++
	} else {
		p.webhooks++
	}
	if (p.sends+p.webhooks)%4096 != 0 {
		return
	}
	done := int64(event.Arrives.Sub(p.start).Minutes())
	if p.bar != nil {
		_ = p.bar.Set64(done) // a bar that cannot be drawn is no reason to stop
	} else if time.Since(p.lastLine) > 5*time.Second {
		p.lastLine = time.Now()
		fmt.Fprintf(p.to, "Simulating: %d%%, %s\n", 100*done/p.minutes, p)
	}
}

func (p *historyProgress) clear() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}

func (p *historyProgress) String() string {
	return fmt.Sprintf("%s webhook bodies and %s send records", textfmt.Count(p.webhooks), textfmt.Count(p.sends))
}
