package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"capwatch/internal/liveview"
)

func (c demoCommand) hintsDuring(dir string) []liveview.Hint {
	if c.UntilAlert {
		return nil // the engines stop before anyone could use them
	}
	env := filepath.Join(dir, "env")
	if !filepath.IsAbs(env) {
		env = "./" + env // or the shell would look on the PATH
	}
	return []liveview.Hint{
		{Purpose: "In a second shell", Command: fmt.Sprintf("(set -a; . %s; %s report)", shellWord(env), ownName())},
		{Purpose: "Your own webhooks", Command: ownName() + " replay webhooks.jsonl"},
	}
}

func (c demoCommand) hintsAfter() []liveview.Hint {
	return []liveview.Hint{
		{Purpose: "Your own webhooks", Command: ownName() + " replay webhooks.jsonl"},
		{Purpose: "Keep it running", Command: ownName() + " serve --data " + shellWord(cmp.Or(c.Data, "data"))},
	}
}

// ownName is how this program was called, which is how it can be called again.
func ownName() string { return shellWord(os.Args[0]) }

func shellWord(text string) string {
	if strings.ContainsAny(text, " \t\n'\"\\$`&|;<>()*?[]{}#~!") {
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	return text
}
