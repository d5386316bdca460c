package commondb

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"capwatch/internal/domain/business"
	"capwatch/pipeline"
)

// In returns a DB that reads only the scope's accounts.
func (d DB) In(scope business.Scope) DB { return DB{d.store, scope} }

// Scope returns what In was given.
func (d DB) Scope() business.Scope { return d.scope }

// InScope is the condition that an expression is one of the scope's accounts.
func (d DB) InScope(account string) string {
	if d.scope.IsAll() {
		return "true"
	}
	var literals []string
	for _, id := range d.scope.Accounts() {
		var escaped strings.Builder // every byte, so that an id can never become SQL
		for _, b := range []byte(id) {
			fmt.Fprintf(&escaped, `\x%02x`, b)
		}
		literals = append(literals, "'"+escaped.String()+"'")
		if id == pipeline.Unknown { // as facts spell it
			literals = append(literals, "''")
		}
	}
	if literals == nil {
		return "false"
	}
	return account + " IN (" + strings.Join(literals, ", ") + ")"
}

// LinkHolds is the condition on the rows of one link in person_links, once they are grouped.
// A link that no account is known to have seen holds for all.
func (d DB) LinkHolds() string { return "(max(" + d.InScope("account") + ") OR max(account) = '')" }

// WarnOfMissingFile warns if aggregate has an accounts file and this program has none. It leaves an outage to the work that follows.
func (d DB) WarnOfMissingFile(ctx context.Context, log *slog.Logger) {
	var listed uint64
	if d.scope.Directory == nil && d.store.Row(ctx, "the businesses", "SELECT count() FROM businesses", nil, &listed) == nil && listed > 0 {
		log.Warn("all clients are taken as one business: aggregate has an accounts file, but CAPWATCH_ACCOUNTS_FILE is not set here")
	}
}

// Owns reports whether the scope may see something of an account. What has none is about the
// pipeline or the platform, and may name other clients.
func (d DB) Owns(account string) bool {
	return d.scope.IsAll() || account != "" && d.scope.Has(account)
}
