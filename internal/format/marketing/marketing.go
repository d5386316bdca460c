// Package marketing says which messages are marketing, where it is paused, and why
// one was capped. Each rule is here in Go and in SQL, and a test compares the two.
package marketing

// Category is Meta's name for marketing, as it is stored.
const Category = "marketing"

// Is reports whether a message is marketing. Its category decides if Meta has one of
// that name. Otherwise it is marketing, unless Meta billed it as something else.
func Is(category, billed string) bool {
	if IsTransactional(category) || category == "service" {
		return false
	}
	return category == Category || billed == Category || billed == "" || billed == "(unknown)"
}

// IsTransactional reports a template category that Meta never caps.
func IsTransactional(category string) bool {
	return category == "utility" || category == "authentication"
}

// The errors with which Meta says why a person got no message.
const (
	CodeBlocked       = 131066 // the template's quality or price, and nothing about the person
	CodeHoldout       = 130472
	CodeUndeliverable = 131026
)

// PausedCountry is where Meta delivers no marketing.
const PausedCountry = "US"

// IsExempt reports a country whose people Meta does not limit: the EEA with its overseas
// regions that have codes of their own, the United Kingdom, Japan and South Korea.
func IsExempt(country string) bool {
	switch country {
	case "AT", "BE", "BG", "HR", "CY", "CZ", "DK", "EE", "FI", "FR", "DE", "GR", "HU", "IE", "IT", "LV", "LT", "LU", "MT", "NL", "PL", "PT",
		"RO", "SK", "SI", "ES", "SE", "IS", "LI", "NO", "AX", "GF", "GP", "MQ", "RE", "YT", "MF", "GB", "JP", "KR":
		return true
	}
	return false
}

// The same rules as conditions on the views. A row of counts does not say how each
// message was billed, so CountsSQL is Is with the billing unknown.
const (
	CountsSQL        = "category NOT IN ('utility', 'authentication', 'service')"
	MessageSQL       = CountsSQL + " AND (category = 'marketing' OR billed_category IN ('marketing', '(unknown)'))"
	transactionalSQL = "category IN ('utility', 'authentication')"
	NotPausedSQL     = "country != '" + PausedCountry + "'"
)

// Cause is why a message was capped. Meta gives none, so it is the first of these that fits.
type Cause int

// The causes, and how many there are.
const (
	CauseUS Cause = iota
	CauseEarlyRetry
	CauseRecategorised
	CauseLimit
	Causes
)

// CauseOf returns the cause of one cap.
func CauseOf(paused, earlyRetry, recategorised bool) Cause {
	switch {
	case paused:
		return CauseUS
	case earlyRetry:
		return CauseEarlyRetry
	case recategorised:
		return CauseRecategorised
	}
	return CauseLimit
}

// The caps of each cause, summed over rows of counts. A row's failures share one code,
// so in a row with caps every retry was capped. A row does not say when its template was
// moved, so only one that still has a transactional category counts as recategorised.
const (
	CappedInUSSQL          = "sumIf(capped, country = '" + PausedCountry + "')"
	CappedRetriesSQL       = "sumIf(retries, capped > 0 AND " + NotPausedSQL + ")"
	CappedRecategorisedSQL = otherCaps + transactionalSQL + "))"
	CappedByLimitSQL       = otherCaps + "NOT (" + transactionalSQL + ")))"
	otherCaps              = "toUInt64(sumIf(capped - retries, capped > 0 AND " + NotPausedSQL + " AND "
)
