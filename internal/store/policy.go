package store

import (
	"context"
	"fmt"
	"time"
)

// FrozenBefore returns the time before which windows no longer change, and so
// facts cannot be counted.
func (s *Store) FrozenBefore(ctx context.Context) (time.Time, error) {
	var before time.Time
	if err := s.conn.QueryRow(ctx, "SELECT frozen_before FROM horizon").Scan(&before); err != nil {
		return time.Time{}, fmt.Errorf("read the horizon: %w", err)
	}
	return before.UTC(), nil
}
