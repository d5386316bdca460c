package pipeline

import "errors"

// SettingError is a fault that waiting cannot cure. A service stops on one;
// any other error from Kafka or ClickHouse is an outage, and is retried.
type SettingError struct {
	Name    string // the environment variable or flag
	Problem string
	Fix     string
}

func (e *SettingError) Error() string { return e.Name + ": " + e.Problem + "; " + e.Fix }

// IsSettingError reports whether err is, or wraps, a *SettingError.
func IsSettingError(err error) bool {
	_, wrong := errors.AsType[*SettingError](err)
	return wrong
}
