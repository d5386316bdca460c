package console

import (
	"testing"
	"time"

	"capwatch/internal/domain/business"
)

func TestACampaignsLinkHasItsBusinessesDates(t *testing.T) {
	v := &visit{Caller: Caller{Scope: business.Scope{Directory: business.NewDirectory(
		business.Listing{Account: "1", Business: "east", Zone: time.FixedZone("east", 6*3600)},
		business.Listing{Account: "2", Business: "west", Zone: time.FixedZone("west", -3*3600)},
		business.Listing{Account: "3", Business: "home"},
	)}}}
	from := time.Date(2026, 3, 2, 1, 0, 0, 0, time.UTC)
	for owner, want := range map[string]string{
		"east": "/campaign?business=east&from=2026-03-02&name=sale&to=2026-03-03",
		"west": "/campaign?business=west&from=2026-03-01&name=sale&to=2026-03-02",
		"home": "/campaign?business=home&from=2026-03-02&name=sale&to=2026-03-02",
	} {
		if got := v.CampaignLink("sale", owner, from, from.Add(19*time.Hour)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
