// Package logodds converts between a rate and its log-odds, in which a rise means the same at 3% as at 30%.
package logodds

import "math"

// Of returns the log-odds of a rate.
func Of(rate float64) float64 { return math.Log(rate / (1 - rate)) }

// Rate returns the rate that has these log-odds.
func Rate(logOdds float64) float64 { return 1 / (1 + math.Exp(-logOdds)) }
