package store

import (
	"context"
	"fmt"
	"maps"

	"github.com/ClickHouse/clickhouse-go/v2"

	"capwatch/internal/adapter/store/ddl"
	"capwatch/pipeline"
)

const analyzerSetting = "enable_analyzer"

// Server is what ClickHouse says of itself, and of the user's settings.
type Server struct {
	Version string
	Release ddl.Release

	settings map[string]serverSetting
	always   clickhouse.Settings // sent with every query
}

type serverSetting struct {
	value  string
	locked bool // the user may not change it
}

// AnalyzerOff reports whether the user's queries get the old query planner unless they ask.
func (v Server) AnalyzerOff() bool { return v.settings[analyzerSetting].value == "0" }

// AskServer fits all later queries to the server. It refuses a server that is
// too old, and a user who may not have the settings that counts depend on.
func (s *Store) AskServer(ctx context.Context) (Server, error) {
	if known := s.server.Load(); known != nil {
		return *known, nil
	}
	server, err := s.readServer(ctx)
	if err != nil {
		return server, err
	}
	if err := server.Release.UnmarshalText([]byte(server.Version)); err != nil {
		return server, &pipeline.SettingError{Name: dsnSetting, Problem: err.Error(), Fix: "upgrade ClickHouse"}
	}
	if err := server.chooseSettings(s.Target); err != nil {
		return server, err
	}
	s.server.Store(&server)
	return server, nil
}

// TargetOnServer is Target for the server's release, once that has been asked.
func (s *Store) TargetOnServer() ddl.Target {
	target := s.Target
	if server := s.server.Load(); server != nil {
		target.Release = server.Release
	}
	return target
}

func (s *Store) readServer(ctx context.Context) (Server, error) {
	const query = "SELECT version(), groupArray(name), groupArray(value), groupArray(readonly != 0) FROM system.settings"
	server := Server{settings: map[string]serverSetting{}}
	var names, values []string
	var locked []uint8
	into := []any{&server.Version, &names, &values, &locked}
	err := s.Conn.QueryRow(ctx, query).Scan(into...)
	if hasCode(err, codeUnknownDatabase) {
		err = s.rowWithoutDatabase(ctx, s.options.Addr, query, into...)
	}
	for i, name := range names {
		server.settings[name] = serverSetting{values[i], locked[i] == 1}
	}
	return server, err
}

func (v *Server) chooseSettings(target ddl.Target) error {
	// ClickHouse Cloud drops an insert that equals a recent one. Ours may mean something
	// new, such as a retention that was changed back, and every table tolerates repeats.
	const repeats = "ClickHouse would drop rows that equal earlier ones"
	writes := v.settings["readonly"].value == "0"
	v.always = clickhouse.Settings{}
	for _, want := range []struct {
		name, value string
		needed      bool
		otherwise   string
	}{
		{analyzerSetting, "1", true, "the views cannot be read"},
		{"insert_deduplicate", "0", writes, repeats},
		// Newer servers have these, which overrule the one above.
		{"deduplicate_insert", "disable", writes, repeats},
		{"deduplicate_insert_select", "disable", writes, repeats},
	} {
		if !v.send(want.name, want.value) && want.needed {
			return &pipeline.SettingError{Name: dsnSetting,
				Problem: fmt.Sprintf("the user may not change %s from %s, so %s", want.name, v.settings[want.name].value, want.otherwise),
				Fix:     "set it to " + want.value + " in the user's profile"}
		}
	}
	// On Cloud this makes any node see all earlier inserts. A replicated table would
	// instead hide every insert after the last one that waited for a quorum.
	if !target.Replicated {
		v.send("select_sequential_consistency", "1")
	}
	return nil
}

// send gives every query a setting, if the server has it. It returns false if the user is held to another value.
func (v *Server) send(name, value string) bool {
	current, known := v.settings[name]
	if known && !current.locked {
		v.always[name] = value
	}
	return !current.locked || current.value == value
}

type tuningKey struct{}

// Tune gives settings to the queries that run under the returned context. Those
// that the server lacks are left out, so any that matters must exist in ddl.OldestRelease.
func Tune(ctx context.Context, settings clickhouse.Settings) context.Context {
	earlier, _ := ctx.Value(tuningKey{}).(clickhouse.Settings)
	all := clickhouse.Settings{}
	maps.Copy(all, earlier)
	maps.Copy(all, settings)
	return context.WithValue(ctx, tuningKey{}, all)
}

// fit hands the driver a query's settings. v is nil until the server has been asked.
func (v *Server) fit(ctx context.Context) context.Context {
	tuning, _ := ctx.Value(tuningKey{}).(clickhouse.Settings)
	settings := clickhouse.Settings{}
	maps.Copy(settings, tuning)
	if v != nil {
		maps.DeleteFunc(settings, func(name string, _ any) bool {
			_, known := v.settings[name]
			return !known
		})
		maps.Copy(settings, v.always)
	}
	return clickhouse.Context(ctx, clickhouse.WithSettings(settings))
}
