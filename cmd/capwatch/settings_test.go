package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func settingsPage(t *testing.T) string {
	var page strings.Builder
	if err := (settingsCommand{}).Run(t.Context(), console{Stdout: &page}); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestTheSettingsPageIsCurrent(t *testing.T) {
	committed, err := os.ReadFile("../../docs/settings.md")
	if diff := cmp.Diff(settingsPage(t), string(committed)); err != nil || diff != "" {
		t.Errorf("run `make generate`: %v\n%s", err, diff)
	}
}

func TestEverySettingInTheCodeOrTheDocsIsOnThePage(t *testing.T) {
	page := settingsPage(t)
	tags, mentions := regexp.MustCompile(`\benv:"([A-Z_]+)`), regexp.MustCompile(`CAPWATCH_([A-Z_]*[A-Z])\b`)
	found := 0
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		pattern := tags
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git"): // in a worktree, .git is a file
			return filepath.SkipDir
		case strings.HasSuffix(path, ".md"):
			pattern = mentions
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		text, err := os.ReadFile(path)
		for _, match := range pattern.FindAllSubmatch(text, -1) {
			if found++; !strings.Contains(page, "`CAPWATCH_"+string(match[1])+"`") {
				t.Errorf("%s has %s, which settingsGroups does not list", path, match[1])
			}
		}
		return err
	})
	if err != nil || found == 0 {
		t.Fatalf("found %d names: %v", found, err)
	}
}
