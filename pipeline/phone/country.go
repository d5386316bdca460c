package phone

// Country returns the ISO 3166-1 alpha-2 code of a phone, or else of a user id,
// or "". It goes by prefix alone, because WhatsApp ids need not be valid numbers.
func Country(digits, userID string) string {
	if isInternational(digits) {
		if plan, national := planOf(digits); plan != nil {
			return plan.regionOf(national)
		}
	}
	if IsUserID(userID) {
		return userID[:2]
	}
	return ""
}

func (p *plan) regionOf(national string) string {
	if len(p.regions) == 1 || len(national) < p.depth {
		return p.regions[0].GetId()
	}
	return p.regions[p.byPrefix()[extend(0, national[:p.depth])]].GetId()
}
