package api

import (
	"context"
	"strings"
	"sync"
	"time"

	"capwatch/internal/adapter/store/oncalldb"
	"capwatch/pipeline/detect"
)

// brakeCache lets any number of senders cost the database two small reads a second.
type brakeCache struct {
	mu     sync.Mutex
	readAt time.Time
	brakes []detect.Brake
	err    error
}

func (b *brakeCache) read(ctx context.Context, db oncalldb.DB) ([]detect.Brake, error) {
	const life, patience = time.Second / 2, 2 * time.Second
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.readAt) >= life {
		// Others share the answer, so this caller's leaving must not spoil it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		b.brakes, b.err = db.Brakes(ctx)
		b.readAt = time.Now()
	}
	return b.brakes, b.err
}

func advise(c *call) (any, error) {
	campaign, template := strings.TrimSpace(c.query.Get("campaign")), strings.TrimSpace(c.query.Get("template"))
	if campaign == "" && template == "" && c.scope.Account == "" {
		return nil, badRequest("name the campaign, the template or the account, and best all three")
	}
	if err := c.scope.RequireOne(); err != nil {
		return nil, err
	}
	return c.advise(campaign, template)
}
