package commondb

import (
	"context"
	"slices"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/domain/oncall"
)

// Mutes returns the scope's mutes that end after a time, oldest first. One that names no account is the operator's.
func (d DB) Mutes(ctx context.Context, after time.Time) ([]oncall.Mute, error) {
	const query = `
SELECT id, since, until, account, template, campaign, rule, note FROM mutes FINAL
WHERE until > toDateTime({after:UInt32}, 'UTC') ORDER BY since, id`
	mutes, err := store.Collect(ctx, d.store, "the mutes", query, store.Params{"after": store.Seconds(after)}, func(m *oncall.Mute) []any {
		return []any{&m.ID, &m.Since, &m.Until, &m.Account, &m.Template, &m.Campaign, &m.Rule, &m.Note}
	})
	return slices.DeleteFunc(mutes, func(m oncall.Mute) bool { return !d.Owns(m.Account) }), err
}
