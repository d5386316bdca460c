// Package docs carries the runbook into the console. Go can embed only what lies beside the source.
package docs

import _ "embed" // the runbook

//go:embed runbook.md
var runbook string

// Runbook returns runbook.md.
func Runbook() string { return runbook }
