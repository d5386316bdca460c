package dashboards

import (
	"fmt"
	"strings"

	"capwatch/internal/format/marketing"
	"capwatch/schema"
)

// What panels compute from a group of rows.

// volumeFloor is the fewest messages that a ratio is shown for. At a true rate
// of 22%, ten messages read 40% or more one time in six.
const volumeFloor = 30

var floorNote = fmt.Sprintf(" Blank under %d messages.", volumeFloor)

func floored(ratio, volume string) string {
	return fmt.Sprintf("if(%s >= %d, %s, NULL)", volume, volumeFloor, ratio)
}

func share(part, whole string) string { return floored(part+" / "+whole, whole) }

// rateWhere is the schema's rate, of the rows that meet a condition.
func rateWhere(condition string) string {
	only := rate
	for _, column := range []string{"capped", "attempted", "unread"} {
		only = strings.ReplaceAll(only, "sum("+column+")", "sumIf("+column+", "+condition+")")
	}
	return only
}

const (
	// Marketing to US numbers always fails, so the detector has no baseline for it.
	outsideUS   = marketing.NotPausedSQL
	isMarketing = marketing.CountsSQL
	// A message is labelled when an alert could name its campaign or template.
	isLabelled = "(template != '(unknown)' OR campaign != '(unknown)')"
)

var (
	// As in a report, there is no 0% while some failures may be caps.
	rate          = floored("if(sum(capped) = 0 AND sum(unread) > 0, NULL, "+schema.Rate+")", "sum(attempted)")
	rateOutsideUS = rateWhere(outsideUS)
	readRate      = share("sum(read)", "sum(delivered)")
	labelledShare = share("sumIf(attempted, "+isLabelled+")", "sum(attempted)")
)

// These need "judged".
const (
	judgedMessages  = "sum(attempted * has_baseline)"
	judgedCapped    = "sum(capped * has_baseline)"
	expectedCapped  = "sum(attempted * expected)"
	toleratedCapped = "sum(attempted * tolerated)"
	// An expectation stands beside a rate only when both are about the same messages.
	wellCovered = judgedMessages + " >= 0.95 * sumIf(attempted, " + outsideUS + ")"
)

func whenJudged(value string) string {
	return fmt.Sprintf("if(%s >= %d AND %s, %s, NULL)", judgedMessages, volumeFloor, wellCovered, value)
}

var (
	expectedRate  = whenJudged(expectedCapped + " / " + judgedMessages)
	toleratedRate = whenJudged(toleratedCapped + " / " + judgedMessages)
	excess        = floored("round(greatest("+judgedCapped+" - "+expectedCapped+", 0))", judgedMessages)

	// verdict is 2 above the tolerated rate, 1 above halfway to it, and else 0.
	// It is NULL for 0 if the failures that may be caps would make it 2.
	verdict = floored(fmt.Sprintf("multiIf(%s, 2, %s, 1, %s, NULL, 0)",
		clearlyOver(judgedCapped, toleratedCapped),
		clearlyOver(judgedCapped, "("+expectedCapped+" + "+toleratedCapped+") / 2"),
		clearlyOver("sum((capped + unread) * has_baseline)", toleratedCapped)), judgedMessages)
)

// atLeast and atMost are the ends of a share's Wilson interval, at two standard deviations.
func atLeast(part, whole string) string { return wilson(part, whole, "-") }
func atMost(part, whole string) string  { return wilson(part, whole, "+") }

func wilson(part, whole, sign string) string {
	return fmt.Sprintf("(%s + 2 %s 2 * sqrt(%[1]s * (1 - %[1]s / %[3]s) + 1)) / (%[3]s + 4)", part, sign, whole)
}

// clearlyOver allows two standard deviations, so that chance colours few rows.
func clearlyOver(capped, limit string) string {
	return fmt.Sprintf("(%s > %s + 2 * sqrt(%[2]s * (1 - %[2]s / %s)))", capped, limit, judgedMessages)
}
