package main

import (
	"regexp"
	"strings"
	"testing"
)

var (
	// exampleCall finds the arguments on an indented line, up to a pipe, a redirection or a comment.
	exampleCall = regexp.MustCompile(`(?m)^  (?:.*\s)?capwatch ([^|<>#;\n]*)`)
	exampleWord = regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)
)

func TestEveryCommandHasAnExampleAndEveryExampleParses(t *testing.T) {
	for _, command := range everyCommand(newParser().Model.Node) {
		if command.Parent != nil && len(command.Children) > 0 && command.Detail == "" {
			continue // only a heading: its help lists the commands under it
		}
		shown := false
		for _, example := range exampleCall.FindAllStringSubmatch(command.Detail, -1) {
			words := exampleWord.FindAllString(example[1], -1)
			for i, word := range words {
				words[i] = strings.Trim(word, `"'`)
			}
			call, err := newParser().Parse(words)
			if err != nil {
				t.Errorf("the example `capwatch %s` is a wrong call: %v", example[1], err)
				continue
			}
			for node := call.Selected(); node != nil; node = node.Parent {
				shown = shown || node.FullPath() == command.FullPath()
			}
		}
		if !shown {
			t.Errorf("`%s --help` has no example of it; give its type a Help method", command.FullPath())
		}
	}
}
