package phone

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nyaruka/phonenumbers"
)

// plan is libphonenumber's knowledge of one calling code, in a form that is
// quick enough for every status. The library's own parser takes microseconds.
type plan struct {
	code    string
	regions []*phonenumbers.PhoneMetadata // the main one first
	lengths uint32                        // bit n is set if a person's national number may have n digits
	// byPrefix maps the first depth digits of a national number to an index in regions.
	byPrefix func() []uint8
	depth    int
	assigned func() *regexp.Regexp // matches the mobiles and landlines in use
}

// plans is indexed by calling code, and never changes once built.
var plans = sync.OnceValue(func() *[1000]*plan {
	collection, err := phonenumbers.MetadataCollection()
	if err != nil {
		panic(err) // the data is compiled in, and the library has already read it
	}
	var all [1000]*plan
	for _, region := range collection.GetMetadata() {
		if region.GetId() == phonenumbers.REGION_CODE_FOR_NON_GEO_ENTITY {
			continue
		}
		code := region.GetCountryCode()
		if all[code] == nil {
			all[code] = newPlan(int(code))
		}
		all[code].add(region)
	}
	return &all
})

// planOf splits an international number. No calling code starts another.
func planOf(digits string) (_ *plan, national string) {
	all := plans()
	for n := 1; n <= 3 && n <= len(digits); n++ {
		if found := all[extend(0, digits[:n])]; found != nil {
			return found, digits[n:]
		}
	}
	return nil, ""
}

func newPlan(code int) *plan {
	p := &plan{code: fmt.Sprint(code), depth: 4}
	if code == 1 {
		p.depth = 3 // the area code
	}
	p.byPrefix = sync.OnceValue(p.probePrefixes)
	p.assigned = sync.OnceValue(func() *regexp.Regexp { return numbersOf(p.regions...) })
	return p
}

func (p *plan) add(region *phonenumbers.PhoneMetadata) {
	if region.GetMainCountryForCode() {
		p.regions = slices.Insert(p.regions, 0, region)
	} else {
		p.regions = append(p.regions, region)
	}
	for _, kind := range []*phonenumbers.PhoneNumberDesc{region.GetMobile(), region.GetFixedLine()} {
		lengths := kind.GetPossibleLength()
		if len(lengths) == 0 { // the library's way to say "the same as in general"
			lengths = region.GetGeneralDesc().GetPossibleLength()
		}
		for _, length := range lengths {
			if length > 0 {
				p.lengths |= 1 << length
			}
		}
	}
}

// probePrefixes tries one number for each prefix against the smaller regions.
// A range that they share with the main region, or that nobody has, is the main region's.
func (p *plan) probePrefixes() []uint8 {
	table := make([]uint8, int(math.Pow10(p.depth)))
	main := numbersOf(p.regions[0])
	for i, region := range p.regions[1:] {
		leading := region.GetLeadingDigits()
		claims := numbersOf(region)
		if leading != "" {
			claims = regexp.MustCompile("^(?:" + leading + ")")
		}
		filler := strings.Repeat("5", max(0, len(region.GetFixedLine().GetExampleNumber())-p.depth))
		for prefix := range table {
			probe := fmt.Sprintf("%0*d%s", p.depth, prefix, filler)
			if table[prefix] == 0 && claims.MatchString(probe) && (leading != "" || !main.MatchString(probe)) {
				table[prefix] = uint8(i + 1)
			}
		}
	}
	return table
}

func numbersOf(regions ...*phonenumbers.PhoneMetadata) *regexp.Regexp {
	var patterns []string
	for _, region := range regions {
		patterns = append(patterns, region.GetMobile().GetNationalNumberPattern(), region.GetFixedLine().GetNationalNumberPattern())
	}
	return regexp.MustCompile("^(?:" + strings.Join(patterns, "|") + ")$")
}

// fits reports whether a national number has a length that people's phones have.
func (p *plan) fits(national string) bool {
	if p.code == "52" && len(national) == 11 {
		return national[0] == '1' // WhatsApp keeps the mobile prefix that Mexico dropped
	}
	if p.code == "1" && national < "2" {
		return false
	}
	return p.lengths&(1<<len(national)) != 0
}
