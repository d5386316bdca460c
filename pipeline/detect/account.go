package detect

import "maps"

// accountMemory is how long an account's use of send records or of a template is remembered.
const accountMemory = 14 * day

// account is what is known of an account apart from its rates. None of it is ever undone.
type account struct {
	lastSendRecord int64
	volume         volume
	marketing      map[*track]bool  // the tracks that are learned from
	templates      map[string]int64 // when each was last sent, to the hour
}

// forget reports whether nothing is left to remember.
func (a *account) forget(frozenBefore int64) bool {
	maps.DeleteFunc(a.templates, func(_ string, sent int64) bool { return sent < frozenBefore-accountMemory })
	a.volume.forget(frozenBefore)
	return len(a.templates) == 0 && a.volume.newest < frozenBefore-accountMemory
}
