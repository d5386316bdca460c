// Package schema holds capwatch's ClickHouse tables and views.
package schema

import (
	"embed"
	"io/fs"
)

// Rate is the rate of a group of rows from counts_10s, counts_hourly or
// counts_between, as SQL. It is NULL when nothing was attempted.
const Rate = "sum(capped) / nullIf(sum(attempted), 0)"

//go:embed migrations/*.sql
var files embed.FS

// Migrations returns the migrations for a single server, as NUMBER_NAME.sql. A
// statement ends at a line that ends in a semicolon.
func Migrations() fs.FS {
	migrations, err := fs.Sub(files, "migrations")
	if err != nil {
		panic(err) // the folder is embedded above
	}
	return migrations
}
