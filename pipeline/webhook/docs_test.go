package webhook

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"capwatch/pipeline"
)

const manualPath = "../../docs/formats.md"

func TestManualExplainsEveryReasonAndSkippedKind(t *testing.T) {
	manual := string(readFile(t, manualPath))
	names := regexp.MustCompile(`(?m)^\t(?:reason|skipped)\w+ += "(.+)"$`).FindAllSubmatch(readFile(t, "reject.go"), -1)
	equal(t, len(names) > 20, true)
	for _, name := range names {
		if !strings.Contains(manual, "`"+string(name[1])+"`") {
			t.Errorf("%s does not explain %q", manualPath, name[1])
		}
	}
}

func TestManualPutsEachCodeInItsClass(t *testing.T) {
	manual := string(readFile(t, manualPath))
	for _, code := range pipeline.ErrorCodes() {
		written := fmt.Sprint(code.Code)
		if code.Code >= 200 && code.Code <= 299 {
			written = "200 to 299"
		}
		if !regexp.MustCompile(`\| ` + string(code.Class) + ` \|[^|]* ` + written + `\b`).MatchString(manual) {
			t.Errorf("%s does not list %d under %s", manualPath, code.Code, code.Class)
		}
	}
}

func TestManualsExamplesAreRead(t *testing.T) {
	examples := regexp.MustCompile("```json\n(.+)\n").FindAllSubmatch(readFile(t, manualPath), -1)
	equal(t, len(examples), 2)
	equal(t, only(t, decodeSend(examples[0][1]).Facts).Contact, asha)
	equal(t, only(t, decode(examples[1][1]).Facts).Code, 131049)
}
