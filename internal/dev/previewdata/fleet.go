package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/dev/grafanatest"
	"capwatch/internal/domain/business"
	"capwatch/internal/feature/sim"
)

// replaceWithFleet writes two weeks of 200 clients' windows over the shop's. Most rose together
// nine hours ago, a few are in trouble now, and a few have drifted up. The shop's alerts stay.
func replaceWithFleet(ctx context.Context, stack *grafanatest.Stack, now time.Time) error {
	places := []string{"Alder", "Birch", "Cedar", "Delta", "Ember", "Fjord", "Grove", "Harbor", "Indigo", "Juniper",
		"Kite", "Lotus", "Maple", "Nova", "Olive", "Pine", "Quartz", "River", "Saffron", "Tulip"}
	trades := []string{"Fashion", "Foods", "Travel", "Bank", "Books", "Clinic", "Motors", "Sports", "Toys", "Homes"}
	random := rand.New(rand.NewPCG(1, 1))
	var listings []business.Listing
	var cells []grafanatest.Cell
	for i := range len(places) * len(trades) {
		account := fmt.Sprint(1000 + i)
		if i == 0 {
			account = shop(now).Streams[0].Account
		}
		listings = append(listings, business.Listing{Account: account, Business: places[i%len(places)] + " " + trades[i/len(places)]})
		size, usual := 400*math.Exp(1.5*random.NormFloat64()), 0.04+0.22*random.Float64()
		for hoursAgo := range 14 * 24 {
			expected := usual
			if i%40 == 7 && hoursAgo < 7*24 {
				expected += 0.04 + float64(i)/2000
			}
			rate := expected
			if hoursAgo >= 9 && hoursAgo < 12 && i%5 != 0 {
				rate *= 2.6
			} else if hoursAgo < 2 && i%28 == 0 {
				rate *= 3.2 - float64(i)/130
			}
			sent := size * (0.5 + random.Float64())
			capped := min(sent, max(0, sent*rate+random.NormFloat64()*math.Sqrt(sent*rate*(1-rate))))
			cells = append(cells, grafanatest.Cell{
				Time: now.Truncate(time.Minute).Add(-time.Duration(hoursAgo) * time.Hour), Account: account, Name: sim.BadCampaign,
				Attempted: int(sent), Capped: int(capped), Expected: expected,
			})
		}
	}
	if err := aggregatedb.New(stack.Store).SaveBusinesses(ctx, business.NewDirectory(listings...)); err != nil {
		return err
	}
	return grafanatest.WriteCounts(ctx, stack.Env["CAPWATCH_CLICKHOUSE_DSN"], cells)
}
