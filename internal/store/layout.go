package store

// Layout says how the tables are laid out, and who creates them.
type Layout struct{}
