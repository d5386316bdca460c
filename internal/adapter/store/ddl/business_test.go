package ddl

import (
	"regexp"
	"strings"
	"testing"

	"capwatch/pipeline"
)

func TestNoTwoBusinessesShareADatabase(t *testing.T) {
	long := strings.Repeat("a", 300)
	lookalike := strings.TrimPrefix(BusinessDatabase("capwatch", "Acme"), "capwatch_for_")
	valid, seen := regexp.MustCompile(`^capwatch_for_\w{1,60}$`), map[string]string{}
	for _, business := range []string{"acme", "Acme", "acme ltd", "acme_ltd", "acme-ltd", "acme_", lookalike, "दिवाली", "होली", "a`b", long, long + "b"} {
		name := BusinessDatabase("capwatch", business)
		if other, taken := seen[name]; taken || !valid.MatchString(name) {
			t.Errorf("%q gets %s, which is not plain or is also for %q", business, name, other)
		}
		seen[name] = business
	}
	if seen["capwatch_for_acme_ltd"] != "acme_ltd" {
		t.Errorf("a plain name is not kept: %v", seen)
	}
}

func TestABusinessGetsNoUserOnACluster(t *testing.T) {
	if _, err := (Target{Database: "capwatch", Cluster: "main"}).ForBusiness("acme"); !pipeline.IsSettingError(err) {
		t.Errorf("got %v, want a refusal", err)
	}
}
