package date

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zone files
)

// Zone reads a zone's name, such as Asia/Kolkata, or an offset, such as +05:30.
func Zone(name string) (*time.Location, error) {
	if zone := fixedZone(name); zone == time.UTC {
		return zone, nil
	} else if zone != nil { // named, so that a text can show it
		at := time.Unix(0, 0).In(zone)
		_, offset := at.Zone()
		return time.FixedZone(at.Format("UTC-07:00"), offset), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("%q is not a time zone", name)
	}
	return zone, nil
}

// zoneNamed returns nil for a name that could mean several zones, such as IST
// or CST, unless the zone in the settings goes by it.
func zoneNamed(name string, home *time.Location, year int) *time.Location {
	if zone := fixedZone(name); zone != nil {
		return zone
	}
	if strings.Contains(name, "/") {
		zone, _ := time.LoadLocation(name) // nil if there is no such zone
		return zone
	}
	for _, month := range []time.Month{time.January, time.July} {
		if own, offset := time.Date(year, month, 1, 0, 0, 0, 0, home).Zone(); strings.EqualFold(own, name) {
			return time.FixedZone("", offset)
		}
	}
	return fixedZone(offsetOf(strings.ToUpper(name)))
}

func offsetOf(abbreviation string) string {
	switch abbreviation {
	case "PDT", "MST":
		return "-7"
	case "MDT":
		return "-6"
	case "EST", "COT", "PET":
		return "-5"
	case "EDT":
		return "-4"
	case "BRT", "ART":
		return "-3"
	case "CET", "WAT":
		return "+1"
	case "CEST", "EET", "SAST":
		return "+2"
	case "EEST", "EAT", "MSK":
		return "+3"
	case "PKT":
		return "+5"
	case "WIB":
		return "+7"
	case "SGT", "HKT", "MYT":
		return "+8"
	case "JST", "KST":
		return "+9"
	}
	return ""
}

// IsZone tells a zone from the word that follows a log line's time.
func IsZone(word string, home *time.Location) bool {
	switch word {
	case "IST", "CST", "CDT", "PST", "BST", "GST", "AST":
		return true
	}
	return word != "" && zoneNamed(word, home, 2020) != nil
}

// fixedZone reads Z, UTC, GMT, and offsets such as +05:30, -0300 and GMT+1. It returns nil for anything else.
func fixedZone(text string) *time.Location {
	s := &scanner{text}
	if (s.literal("UTC") || s.literal("GMT") || s.literal("Z")) && s.rest == "" {
		return time.UTC
	}
	sign := s.skip("+-")
	var hours, minutes int
	if s.number(&minutes, 3, 4) {
		hours, minutes = minutes/100, minutes%100
	} else if !s.number(&hours, 1, 2) || s.literal(":") && !s.number(&minutes, 2, 2) {
		return nil
	}
	if len(sign) != 1 || s.rest != "" || hours > 14 || minutes > 59 {
		return nil
	}
	offset := hours*3600 + minutes*60
	if sign == "-" {
		offset = -offset
	}
	return time.FixedZone("", offset)
}
