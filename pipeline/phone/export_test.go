package phone

var ErrNotPhone = errNotPhone
