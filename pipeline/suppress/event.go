package suppress

import "time"

// Kind is what happened to a person.
type Kind uint8

// The kinds of event. A message is at most one of those from Capped on.
const (
	Stopped       Kind = iota + 1 // opted out of marketing
	Resumed                       // opted in again
	Replied                       // wrote or called, which opens the service window
	Capped                        // dated by the failure
	Delivered                     // dated by its send, which is when it passed Meta's limit
	Pending                       // sent, with no outcome yet
	Blocked                       // capped for its template or price (131066), and not for the person; dated by the failure
	HeldOut                       // failed, since Meta keeps the person from marketing for an experiment (130472)
	Undeliverable                 // failed, in any category, since the person is not on WhatsApp (131026)
	Reached                       // delivered, and not marketing
)

// Event is one thing known about a person.
type Event struct {
	Kind Kind
	Time time.Time
	// Account is whom a stop or a resume was addressed to. Empty means any.
	Account string
}

// Verdict is what to do with a message.
type Verdict string

// The verdicts.
const (
	Send  Verdict = "send"
	Wait  Verdict = "wait"
	Never Verdict = "never"
)

// Rule names why a verdict was given.
type Rule string

// The rules, in the order in which they are tried.
const (
	NotMarketing  Rule = "not_marketing"
	OptedOut      Rule = "opted_out"
	USNumber      Rule = "us_number"
	Unreachable   Rule = "unreachable"
	ServiceWindow Rule = "service_window"
	Holdout       Rule = "holdout"
	MetaLimit     Rule = "capped"
	OwnLimit      Rule = "own_limit"
	Clear         Rule = "clear"
)

// Decision is the verdict on one message to one person.
type Decision struct {
	Verdict Verdict
	Rule    Rule
	Since   time.Time // the event that the rule rests on, if it rests on one
	Until   time.Time // for Wait, when no rule will hold the person back any more
	Caps    int       // for MetaLimit, on how many days in a row; zero if the wait is for a blocked template
}
