package awsec2

import "time"

var AnyCase = anyCase

const (
	StableTokens = stableTokens
	LongestLag   = longestLag
)

func (p *Provider) SetClock(now func() time.Time) { p.made.now = now }
