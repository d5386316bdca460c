package store

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
)

// Params are a query's {name:Type} values. The server binds them, so they can
// never become SQL.
type Params = clickhouse.Parameters

// Scanner copies the current row into its arguments.
type Scanner = func(into ...any) error

// Each calls row for every row of a query's result.
func (s *Store) Each(ctx context.Context, query string, values Params, row func(Scanner) error) error {
	rows, err := s.Conn.Query(Bind(ctx, values), query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows.Scan); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Write inserts a few rows. into is a table, with its column list if it needs one.
func (s *Store) Write(ctx context.Context, into string, rows [][]any) error {
	if len(rows) == 0 {
		return nil
	}
	ctx = Tune(ctx, clickhouse.Settings{"async_insert": 0, "max_partitions_per_insert_block": 0})
	batch, err := s.Conn.PrepareBatch(ctx, "INSERT INTO "+into)
	if err != nil {
		return fmt.Errorf("insert into %s: %w", into, err)
	}
	defer batch.Close()
	for _, row := range rows {
		if err := batch.Append(row...); err != nil {
			return fmt.Errorf("insert into %s: %w", into, err)
		}
	}
	return Failed("insert into "+into, batch.Send())
}

// Bind gives values to the queries that run under the returned context.
func Bind(ctx context.Context, values Params) context.Context {
	if len(values) == 0 {
		return ctx
	}
	return clickhouse.Context(ctx, clickhouse.WithParameters(values))
}

// Seconds renders a time for a {name:UInt32} parameter. The top is kept a day
// short of the type's, since views round up.
func Seconds(t time.Time) string {
	const latest = 1<<32 - 1 - 86400
	return strconv.FormatInt(min(max(t.Unix(), 0), latest), 10)
}

// fewWanted is about as many keys as one person has.
const fewWanted = 256

// EachAmong is Each with a table named wanted, of one column n. Its numbers
// travel as data, which keeps phones out of the server's query log and errors.
func (s *Store) EachAmong(ctx context.Context, query string, wanted []uint64, row func(Scanner) error) error {
	if len(wanted) == 0 {
		return nil
	}
	table, err := ext.NewTable("wanted", ext.Column("n", "UInt64"))
	if err != nil {
		return err
	}
	if _, err := table.Block().Columns[0].Append(wanted); err != nil {
		return err
	}
	// Past this size, sorting the set for the index costs more than it saves.
	settings := clickhouse.Settings{"use_index_for_in_with_subqueries_max_values": 500_000, "use_query_condition_cache": 0}
	if len(wanted) <= fewWanted { // scattered granules, for which read-ahead is waste
		settings["local_filesystem_read_method"], settings["max_read_buffer_size_local_fs"] = "pread", 16<<10
	}
	return s.Each(clickhouse.Context(Tune(ctx, settings), clickhouse.WithExternalTable(table)), query, nil, row)
}

// Lookup is EachAmong where the wanted numbers are keys of the table.
func (s *Store) Lookup(ctx context.Context, query string, wanted []uint64, row func(Scanner) error) error {
	if len(wanted) <= fewWanted { // a second thread takes longer to start than the rows take to read
		ctx = Tune(ctx, clickhouse.Settings{"max_threads": 1})
	}
	return s.EachAmong(ctx, query, wanted, row)
}

// Collect returns every row of a query. fields points at where a row's columns go,
// and what names the rows in an error.
func Collect[T any](ctx context.Context, s *Store, what, query string, values Params, fields func(*T) []any) ([]T, error) {
	rows := []T{}
	err := s.Each(ctx, query, values, func(scan Scanner) error {
		rows = append(rows, *new(T))
		return scan(fields(&rows[len(rows)-1])...)
	})
	return rows, Failed("read "+what, err)
}

// Failed puts the action before an error. It returns nil for nil.
func Failed(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", action, err)
}

// Stream is Collect for many rows: it passes each to use, and keeps none.
func Stream[T any](ctx context.Context, s *Store, query string, values Params, fields func(*T) []any, use func(T) error) error {
	var row T
	into := fields(&row)
	return s.Each(ctx, query, values, func(scan Scanner) error {
		if err := scan(into...); err != nil {
			return err
		}
		return use(row)
	})
}

// Column is the fields of a row of one column.
func Column[T any](value *T) []any { return []any{value} }

// Row reads a query's one row. what names it in an error.
func (s *Store) Row(ctx context.Context, what, query string, values Params, into ...any) error {
	return Failed("read "+what, s.Conn.QueryRow(Bind(ctx, values), query).Scan(into...))
}

// RowsOf makes the rows for Write.
func RowsOf[T any](items []T, row func(T) []any) [][]any {
	rows := make([][]any, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return rows
}

// EachValue adapts a visitor of one column for Each and EachAmong.
func EachValue[T any](visit func(T)) func(Scanner) error {
	return func(scan Scanner) error {
		var value T
		err := scan(&value)
		visit(value)
		return err
	}
}
