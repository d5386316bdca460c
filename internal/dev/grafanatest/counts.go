package grafanatest

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// Cell is one account's marketing in one window.
type Cell struct {
	Time              time.Time // a whole minute
	Account           string
	Name              string // of the campaign, template, segment and journey
	Attempted, Capped int
	Expected          float64 // zero for no baseline. Twice this is tolerated.
}

// WriteCounts replaces all windows and baselines, for more accounts than the pipeline could be given in good time.
func WriteCounts(ctx context.Context, dsn string, cells []Cell) error {
	options, err := clickhouse.ParseDSN(dsn)
	if err != nil {
		return err
	}
	conn, err := clickhouse.Open(options)
	if err != nil {
		return err
	}
	defer conn.Close()
	err = conn.Exec(ctx, "CREATE TABLE planted (time DateTime('UTC'), account String, name String, sent UInt32, capped UInt32, expected Float64) ENGINE = MergeTree ORDER BY time")
	if err != nil {
		return err
	}
	batch, err := conn.PrepareBatch(ctx, "INSERT INTO planted")
	if err != nil {
		return err
	}
	for _, c := range cells {
		if err := batch.Append(c.Time, c.Account, c.Name, uint32(c.Attempted), uint32(c.Capped), c.Expected); err != nil {
			return err
		}
	}
	if err := batch.Send(); err != nil {
		return err
	}
	// The cells' columns in order, from account on.
	const values = "account, account || '-number', name, 'marketing', name, name, name, 'IN', 131049, " +
		"sent, sent - capped, 0, capped, 0, sent, 0, sent - capped, 0, 0, 0, 0, 0, 0"
	arrays := "groupArray(" + strings.ReplaceAll(values, ", ", "), groupArray(") + ")"
	for _, statement := range []string{
		"TRUNCATE TABLE windows", "TRUNCATE TABLE windows_hourly", "TRUNCATE TABLE baselines",
		fmt.Sprintf("INSERT INTO windows SELECT time, now64(6), 1, groupArray(0), %s FROM planted GROUP BY time", arrays),
		fmt.Sprintf("INSERT INTO windows_hourly SELECT toStartOfHour(time) AS hour, now64(6), 1, %s FROM planted GROUP BY hour", arrays),
		"INSERT INTO baselines SELECT toStartOfHour(time), account, name, name, name, 'IN', expected, 2 * expected, now64(6) FROM planted WHERE expected > 0",
		"DROP TABLE planted",
	} {
		if err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
