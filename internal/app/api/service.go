package api

import (
	"context"
	"log/slog"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"capwatch/internal/adapter/labelfiles"
	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/oncalldb"
	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/app/console"
	"capwatch/internal/app/process"
	"capwatch/internal/domain/business"
	"capwatch/internal/feature/audience"
	"capwatch/pipeline"
	"capwatch/pipeline/suppress"
)

// ServiceConfig is the API's settings, apart from where ClickHouse is.
type ServiceConfig struct {
	Policy  suppress.Policy
	API     Config
	Lists   labelfiles.Config
	Console console.Config
}

// modelPatience is how long a business's first check waits for its risks.
const modelPatience = 10 * time.Second

// Listen takes the API's port. If optional, the default one being taken gives nil, so that the services beside it can run.
func Listen(ctx context.Context, config Config, optional bool, log *slog.Logger) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", config.Addr)
	switch {
	case err != nil && optional && config.Addr == DefaultAddr:
		log.Warn("the API and the console stay off, as their default port is taken; set CAPWATCH_API_ADDR to a free one", "error", err)
		return nil, nil
	case err != nil:
		return nil, &pipeline.SettingError{Name: "CAPWATCH_API_ADDR", Problem: err.Error(), Fix: "give a free host:port, such as " + DefaultAddr}
	}
	return listener, nil
}

// Address is where a browser finds a listener. One on every interface goes by the machine's name.
func Address(listener net.Listener) string {
	address := listener.Addr().(*net.TCPAddr)
	if host, err := os.Hostname(); err == nil && address.IP.IsUnspecified() {
		return "http://" + net.JoinHostPort(host, strconv.Itoa(address.Port))
	}
	return "http://" + address.String()
}

// Run serves the API and the console until ctx ends.
func Run(ctx context.Context, config ServiceConfig, db *store.Store, listener net.Listener, ready *process.Readiness, log *slog.Logger) error {
	zone, err := config.Lists.Files.Zone()
	if err != nil {
		return err
	}
	accounts, err := labelfiles.OpenAccounts(config.Lists, log)
	if err != nil {
		return err
	}
	tokens, err := labelfiles.OpenTokens(config.API.BusinessTokensFile, accounts, config.Lists, log)
	if err != nil {
		return err
	}
	segments := labelfiles.OpenSegments(config.Lists, log)
	advisor := audience.New(peopledb.New(db), config.Policy).With(audience.Options{Lists: segments.Lists(), Patience: modelPatience})
	server := &Server{Config: config.API, DB: reportdb.New(db), OnCall: oncalldb.New(db), Advisor: advisor,
		Accounts: accounts, Tokens: tokens, DefaultCountry: config.Lists.Files.DefaultCountry, Zone: zone, Log: log}
	server.console = console.New(config.Console, gate{server})
	server.DB.In(business.Scope{Directory: accounts.Current()}).WarnOfMissingFile(ctx, log)
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watching.Go(func() { accounts.Watch(ctx) })
	watching.Go(func() { tokens.Watch(ctx) })
	if segments != nil {
		watching.Go(func() { segments.Watch(ctx) })
	}
	log.Info("serving the read API", "url", "http://"+listener.Addr().String())
	log.Info("serving the console", "url", Address(listener))
	ready.Set("api", nil)
	return server.Serve(ctx, listener)
}
