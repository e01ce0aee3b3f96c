package awsec2

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"github.com/clouddeed/deed/ownership"
)

// stableTokens is how many tokens one key has. Each resource that is created
// under the key spends one, for as long as EC2 remembers it.
const stableTokens = 16

var errTokenSpent = fmt.Errorf("%w: the client token is spent", ownership.ErrRejected)

// createWithToken sends tokens that depend only on the key, so that a process
// that crashed and whose read lags gets its first resource back, not a second.
// Every process tries them in the same order, and so stops at the same one.
func (p *Provider) createWithToken(ctx context.Context, k *kind, c creation) (ownership.Resource, error) {
	for n := range stableTokens {
		c.token = sdk.String(fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%s\x00%d", k.name, c.ref.Scope, c.ref.Key, n))))
		r, err := p.createOnce(ctx, k, c)
		if errors.Is(err, errTokenSpent) {
			continue
		}
		if err != nil {
			return r, err
		}
		if dead, err := p.isDead(ctx, k.complete(r, c.ref.Scope)); err != nil || !dead {
			return r, err
		}
	}
	// A fresh token still covers the SDK's own retries.
	c.token = sdk.String(rand.Text())
	return p.createOnce(ctx, k, c)
}

// isDead reports whether EC2 answered a token with a resource that has since
// been deleted. Taking that for a new one would repeat on every retry.
func (p *Provider) isDead(ctx context.Context, r ownership.Resource) (bool, error) {
	if r.Deleting {
		return true, nil
	}
	if !p.made.longAgo(r.Ref.ID) {
		return false, nil
	}
	_, err := p.Get(ctx, r.Ref)
	if errors.Is(err, ownership.ErrNotFound) {
		return true, nil
	}
	return false, err
}

const (
	// longestLag is how long a read may miss a new resource.
	longestLag = 5 * time.Minute
	mostMade   = 1024
)

// made remembers the IDs that recent tokens gave. A reply does not say whether
// it is a repeat, and a read cannot tell a deleted resource from a lagging one.
type made struct {
	mu sync.Mutex
	// visibleBy is when a read that misses the resource can be believed.
	visibleBy map[string]time.Time
	now       func() time.Time // Replaced by tests.
}

// longAgo notes an ID, and reports whether its absence from a read means "deleted".
func (m *made) longAgo(id string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if m.now != nil {
		now = m.now()
	}
	if visibleBy, ok := m.visibleBy[id]; ok {
		return now.After(visibleBy)
	}
	// Forgetting costs a wait, and never a duplicate.
	if m.visibleBy == nil || len(m.visibleBy) >= mostMade {
		m.visibleBy = map[string]time.Time{}
	}
	m.visibleBy[id] = now.Add(longestLag)
	return false
}

func (m *made) deleted(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, ok := m.visibleBy[id]; ok {
		m.visibleBy[id] = time.Time{}
	}
}
