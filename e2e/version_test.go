package e2e

import (
	"regexp"
	"strings"
	"testing"
)

func TestEveryProgramGivesItsVersionAndHelpWithNoSettings(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"capwatch", "ingest", "aggregate", "receive"} {
		version := finish(t, command(t, nil, program, "--version"), nil)
		if version.status != 0 || !regexp.MustCompile(`^`+program+` \S+ \(go.+, \w+/\w+\)\n$`).MatchString(version.stdout) {
			t.Errorf("%s --version: %+v", program, version)
		}
		help := finish(t, command(t, nil, program, "--help"), nil)
		if _, example, _ := strings.Cut(help.stdout, "\nExample"); help.status != 0 || !strings.Contains(example, " "+program) {
			t.Errorf("%s --help: %+v", program, help)
		}
	}
}
