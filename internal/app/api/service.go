package api

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"time"

	"capwatch/internal/adapter/labelfiles"
	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/oncalldb"
	"capwatch/internal/adapter/store/peopledb"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/app/process"
	"capwatch/internal/domain/business"
	"capwatch/internal/feature/audience"
	"capwatch/pipeline"
	"capwatch/pipeline/suppress"
)

// ServiceConfig is the read API's settings, apart from where ClickHouse is.
type ServiceConfig struct {
	Policy suppress.Policy
	API    Config
	Lists  labelfiles.Config
}

// modelPatience is how long a business's first check waits for its risks.
const modelPatience = 10 * time.Second

// Run serves the read API until ctx ends. If optional, the default port being
// taken only turns it off, so that the services beside it can run.
func Run(ctx context.Context, config ServiceConfig, db *store.Store, optional bool, ready *process.Readiness, log *slog.Logger) error {
	accounts, err := labelfiles.OpenAccounts(config.Lists, log)
	if err != nil {
		return err
	}
	tokens, err := labelfiles.OpenTokens(config.API.BusinessTokensFile, accounts, config.Lists, log)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", config.API.Addr)
	switch {
	case err != nil && optional && config.API.Addr == DefaultAddr:
		log.Warn("the read API stays off, as its default port is taken; set CAPWATCH_API_ADDR to a free one", "error", err)
		ready.Set("api", nil)
		<-ctx.Done()
		return nil
	case err != nil:
		return &pipeline.SettingError{Name: "CAPWATCH_API_ADDR", Problem: err.Error(), Fix: "give a free host:port, such as " + DefaultAddr}
	}
	segments := labelfiles.OpenSegments(config.Lists, log)
	advisor := audience.New(peopledb.New(db), config.Policy).With(audience.Options{Lists: segments.Lists(), Patience: modelPatience})
	server := &Server{Config: config.API, DB: reportdb.New(db), OnCall: oncalldb.New(db), Advisor: advisor,
		Accounts: accounts, Tokens: tokens, DefaultCountry: config.Lists.Files.DefaultCountry, Log: log}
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
	ready.Set("api", nil)
	return server.Serve(ctx, listener)
}
