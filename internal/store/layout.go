package store

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// Layout says how the tables are laid out, and who creates them.
type Layout struct{}

// alter runs an ALTER TABLE command wherever the table's rows are, and waits for
// its mutation. The command may hold only literals.
func (s *Store) alter(ctx context.Context, table, command string) error {
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"mutations_sync": 2}))
	return s.conn.Exec(ctx, "ALTER TABLE "+s.local(table)+" "+command)
}

// local names the table that holds a table's rows on each node.
func (s *Store) local(table string) string { return table }

// onEveryNode is a system table with the rows of all nodes.
func (s *Store) onEveryNode(table string) string { return table }
