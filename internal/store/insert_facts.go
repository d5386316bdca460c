package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"capwatch/pipeline"
)

// factsPerChunk is how many facts are sent at a time, so that the driver reuses
// small buffers. The server joins the chunks into one part.
const factsPerChunk = 8192

// factColumn appends one field of some facts to a column of the insert.
type factColumn struct {
	clickhouse.ColumnNameAndType
	fill func(driver.BatchColumn, []pipeline.Fact) error
}

func field[T any](name, wireType string, of func(*pipeline.Fact) T) factColumn {
	var values []T
	return factColumn{clickhouse.ColumnNameAndType{Name: name, Type: wireType}, func(column driver.BatchColumn, facts []pipeline.Fact) error {
		values = slices.Grow(values[:0], len(facts))[:len(facts)]
		for i := range facts {
			values[i] = of(&facts[i])
		}
		return column.Append(values)
	}}
}

func factColumns() []factColumn {
	type fact = *pipeline.Fact
	return []factColumn{
		field("time", "DateTime('UTC')", func(f fact) int64 { return f.Time.Unix() }),
		field("id", "String", func(f fact) string { return f.MessageID }),
		field("member", "String", func(f fact) string { return f.Member }),
		field("kind", "UInt8", func(f fact) uint8 { return uint8(f.Kind) }),
		field("status", "String", func(f fact) string { return f.Status }),
		field("code", "UInt32", func(f fact) uint32 { return f.Code }),
		field("account", "String", func(f fact) string { return f.Account }),
		field("number", "String", func(f fact) string { return f.Number }),
		field("phone", "String", func(f fact) string { return f.Phone }),
		field("user_id", "String", func(f fact) string { return f.UserID }),
		field("person", "UInt64", func(f fact) uint64 { return f.Person }),
		field("country", "String", func(f fact) string { return f.Country }),
		field("billed", "String", func(f fact) string { return f.Billed }),
		field("template", "String", func(f fact) string { return f.Labels.Template }),
		field("language", "String", func(f fact) string { return f.Labels.Language }),
		field("category", "String", func(f fact) string { return f.Labels.Category }),
		field("campaign", "String", func(f fact) string { return f.Labels.Campaign }),
		field("segment", "String", func(f fact) string { return f.Labels.Segment }),
		field("journey", "String", func(f fact) string { return f.Labels.Journey }),
		field("listed_category", "String", func(f fact) string { return f.Listed.Category }),
		field("listed_language", "String", func(f fact) string { return f.Listed.Language }),
		field("listed_segment", "String", func(f fact) string { return f.Listed.Segment }),
		field("kafka_partition", "Int32", func(f fact) int32 { return f.Origin.Partition }),
		field("kafka_offset", "Int64", func(f fact) int64 { return f.Origin.Offset }),
	}
}

func (s *Store) insertFacts(ctx context.Context, facts []pipeline.Fact) error {
	if len(facts) == 0 {
		return nil
	}
	if err := s.sendFacts(ctx, facts); err != nil {
		return fmt.Errorf("insert into facts: %w", err)
	}
	return nil
}

func (s *Store) sendFacts(ctx context.Context, facts []pipeline.Fact) error {
	columns := factColumns()
	var names []string
	var types []clickhouse.ColumnNameAndType
	for _, column := range columns {
		names, types = append(names, column.Name), append(types, column.ColumnNameAndType)
	}
	ctx = clickhouse.Context(ctx, clickhouse.WithColumnNamesAndTypes(types), clickhouse.WithSettings(clickhouse.Settings{
		"async_insert": 0,
		// An import may span years. A refusal would be retried for ever.
		"max_partitions_per_insert_block": 0,
		// The server builds dictionaries much faster than the driver does.
		"low_cardinality_allow_in_native_format": 0,
	}))
	batch, err := s.conn.PrepareBatch(ctx, "INSERT INTO facts ("+strings.Join(names, ", ")+")")
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(facts, factsPerChunk) {
		for i, column := range columns {
			if err := column.fill(batch.Column(i), chunk); err != nil {
				_ = batch.Abort()
				return err
			}
		}
		if err := flushOrAbort(ctx, batch); err != nil {
			return err
		}
	}
	return batch.Send()
}

// flushOrAbort gives up when ctx ends. The driver's Flush does not, and would
// wait for as long as a frozen server stays frozen.
func flushOrAbort(ctx context.Context, batch driver.Batch) error {
	flushed := make(chan error, 1)
	go func() { flushed <- batch.Flush() }()
	select {
	case err := <-flushed:
		if err != nil {
			_ = batch.Abort()
		}
		return err
	case <-ctx.Done():
		go func() {
			<-flushed //nolint:errcheck // the caller has already had ctx's error
			_ = batch.Abort()
		}()
		return ctx.Err()
	}
}
