package phone_test

import (
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/nyaruka/phonenumbers"

	"capwatch/pipeline/phone"
)

// These values are in users' databases. A failure here is never a reason to change them.
func TestPersonIsPinned(t *testing.T) {
	for _, c := range []struct {
		digits, userID string
		want           uint64
	}{
		{"915550000001", "IN.abc123", 915550000001},
		{"553180000024", "", 5531980000024},
		{"5531980000024", "", 5531980000024},
		{"553132000024", "", 553132000024}, // a landline, not the mobile below
		{"5531932000024", "", 5531932000024},
		{"5215500000024", "", 525500000024},
		{"525500000024", "", 525500000024},
		{"5491100000024", "", 541100000024},
		{"541100000024", "", 541100000024},
		{"", "IN.abc123", 0x904ede32132cd672},
		{"120363000000000001", "", 0xf9e782de46c18d4c}, // too long for a phone
		{"", "", 0},
	} {
		if got := phone.Person(c.digits, c.userID); got != c.want {
			t.Errorf("Person(%q, %q) = %#x, want %#x", c.digits, c.userID, got, c.want)
		}
	}
}

func TestCountry(t *testing.T) {
	for digits, want := range map[string]string{
		"915550000001": "IN", "553180000024": "BR", "5215500000024": "MX", "971500000000": "AE",
		"12025550143": "US", "15550001111": "US", "14165550178": "CA", "14160000000": "CA", "18765550100": "JM", "18095550100": "DO", "17875550100": "PR",
		"447700900123": "GB", "447400123456": "GB", "447781123456": "GG", "447797123456": "JE", "447624123456": "IM",
		"79161234567": "RU", "77012345678": "KZ", "61412345678": "AU", "212612345678": "MA", "262639012345": "YT", "393123456789": "IT",
		"": "", "12345": "", "09812345678": "", "999123456789": "", "120363000000000001": "", "91555x000001": "",
	} {
		if got := phone.Country(digits, ""); got != want {
			t.Errorf("Country(%q) = %q, want %q", digits, got, want)
		}
	}
	for userID, want := range map[string]string{"BR.1a2B": "BR", "US.ENT.11815": "US", "br.1": "", "BR.": "", "MR.X Y": "", "12345": ""} {
		if got := phone.Country("", userID); got != want {
			t.Errorf("Country of user %q = %q, want %q", userID, got, want)
		}
	}
	if got := phone.Country("14165550178", "US.1"); got != "CA" {
		t.Errorf("the user id beat the phone: %q", got)
	}
}

func TestEveryAreaCodeAgreesWithTheLibrary(t *testing.T) {
	compared := 0
	for area := 200; area < 1000; area++ {
		digits := fmt.Sprintf("1%d4567890", area)
		number, _ := phonenumbers.Parse("+"+digits, "")
		if want := phonenumbers.GetRegionCodeForNumber(number); want != "" && phonenumbers.GetNumberType(number) == phonenumbers.FIXED_LINE_OR_MOBILE {
			if compared++; phone.Country(digits, "") != want {
				t.Errorf("area %d is %s, want %s", area, phone.Country(digits, ""), want)
			}
		}
	}
	if compared < 400 {
		t.Errorf("only %d area codes were compared", compared)
	}
}

func TestEveryCountrysExampleMobile(t *testing.T) {
	for region := range phonenumbers.GetSupportedRegions() {
		number := phonenumbers.GetExampleNumberForType(region, phonenumbers.MOBILE)
		if number == nil || number.GetNationalNumber() < 1e6 {
			continue
		}
		whole := phonenumbers.Format(number, phonenumbers.E164)[1:]
		if got, want := phone.Country(whole, ""), phonenumbers.GetRegionCodeForNumber(number); got != want {
			t.Errorf("%s: the country is %s, want %s", whole, got, want)
		}
		for _, c := range [][2]string{
			{phonenumbers.Format(number, phonenumbers.INTERNATIONAL), ""}, {phonenumbers.Format(number, phonenumbers.NATIONAL), region}, {whole, ""}, {whole, region},
		} {
			if region == "AR" && c[0][0] == '0' {
				continue // the library formats this one wrongly; TestParse has the real form
			}
			if got, err := phone.Parse(c[0], c[1]); err != nil || phone.Person(got, "") != phone.Person(whole, "") {
				t.Errorf("%s: Parse(%q, %q) = %q, %v", region, c[0], c[1], got, err)
			}
		}
	}
}

func TestParse(t *testing.T) {
	for _, c := range []struct {
		text, country, want string
		err                 error
	}{
		{text: "+91 (55500) 000-01", want: "915550000001"},
		{text: "0091 55500 00001", want: "915550000001"},
		{text: "whatsapp:+5215500000024", want: "5215500000024"},
		{text: "553180000024@s.whatsapp.net", want: "553180000024"},
		{text: "\u202a+44\u00a0(0)20 7946\u20110000\u202c", want: "442079460000"},
		{text: "٩١٩٨١٢٣٤٥٦٧٨", want: "919812345678"},
		{text: "12025550143", country: "IN", want: "12025550143"},
		{text: "5550000001", country: "IN", want: "915550000001"},
		{text: "9198123456", country: "IN", want: "919198123456"},
		{text: "(55) 98000-0024", country: "BR", want: "5555980000024"},
		{text: "553180000024", country: "BR", want: "553180000024"},
		{text: "011 44 20 7946 0000", country: "US", want: "442079460000"},
		{text: "011 15-2345-6789", country: "AR", want: "5491123456789"},
		{text: "9812345678", err: phone.ErrNoCountry},
		{text: "098123 45678", err: phone.ErrNoCountry},
		{text: "(202) 555-0143", err: phone.ErrNoCountry},
		{text: "(11) 98000-0024", err: phone.ErrNoCountry},
		{text: "(31) 98000-0024", err: phone.ErrNoCountry},
		{text: "none", err: phone.ErrNotPhone},
		{text: "12345", country: "IN", err: phone.ErrNotPhone},
		{text: "+91 98123 45678 / +91 98123 45679", err: phone.ErrNotPhone},
	} {
		if got, err := phone.Parse(c.text, c.country); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("Parse(%q, %q) = %q, %v; want %q, %v", c.text, c.country, got, err, c.want, c.err)
		}
	}
}

func BenchmarkCountryAndPerson(b *testing.B) {
	var numbers []string
	for i := range 1000 {
		numbers = append(numbers, []string{"9198", "55319", "1202", "4477", "79"}[i%5]+strconv.Itoa(10000000+i*7919))
	}
	for i := 0; b.Loop(); i++ {
		if digits := numbers[i%len(numbers)]; phone.Country(digits, "") == "" || phone.Person(digits, "") == 0 {
			b.Fatal(digits)
		}
	}
}
