package aggregatedb

import (
	"context"
	"maps"

	"capwatch/internal/adapter/store"
	"capwatch/internal/domain/business"
	"capwatch/pipeline"
)

// SaveBusinesses makes the view businesses equal to the accounts file, which may be nil.
func (d DB) SaveBusinesses(ctx context.Context, directory *business.Directory) error {
	changed := maps.Collect(directory.All())
	if directory != nil { // so that SQL can tell a file with no rows from no file
		changed[pipeline.Unknown] = directory.Of(pipeline.Unknown)
	}
	err := d.store.Each(ctx, "SELECT account, business FROM businesses", nil, func(scan store.Scanner) error {
		var account, stored string
		err := scan(&account, &stored)
		if wanted := changed[account]; wanted == stored {
			delete(changed, account)
		} else {
			changed[account] = wanted
		}
		return err
	})
	if err != nil {
		return store.Failed("read the businesses", err)
	}
	var rows [][]any
	for account, name := range changed {
		rows = append(rows, []any{account, name})
	}
	return d.store.Write(ctx, "account_businesses (account, business)", rows)
}
