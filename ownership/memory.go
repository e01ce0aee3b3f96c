package ownership

import (
	"strings"
	"sync"
	"time"

	"github.com/clouddeed/deed/internal/claim"
)

// memoryLimit bounds the memory. Forgetting a write early would be unsafe, so at
// the limit new writes wait. No cloud takes this many in a settle time.
const memoryLimit = 1 << 18

// expectation is what reads should show after one of this process's writes.
type expectation struct {
	until   time.Time
	outcome writeOutcome
	value   string // Of this installation's tag; empty for no tag.
	uid     string // Empty for any.
	removed string // Another installation's tag that is gone, as key=value.
}

type writeOutcome uint8

const (
	outcomeUnknown      writeOutcome = iota
	outcomeTagged                    // The resource exists, and its tag has the value.
	outcomeChildAbsent               // The child does not exist, and its tag has the value.
	outcomeParentTagged              // The child may exist, and its tag has the value.
	outcomeExists                    // The resource exists, with any tags.
	outcomeDeleted
)

// contradictedBy reports whether a read must be older than the write. r is nil
// if nothing was found, and value is what it has under this installation's key.
func (e expectation) contradictedBy(r *Resource, value string) bool {
	if key, old, ok := strings.Cut(e.removed, "="); ok && r != nil && r.Tags.has(key, old) {
		return true
	}
	switch e.outcome {
	case outcomeDeleted:
		// A stranger's new resource of that name has another UID, and no tag of ours.
		return r != nil && (e.uid == "" || e.uid == r.Ref.UID || value != "")
	case outcomeChildAbsent:
		return r != nil && (!r.Missing || value != e.value)
	case outcomeParentTagged:
		return value != e.value // A parent that is gone has taken the tag with it.
	case outcomeTagged:
		return r == nil || r.Missing || value != e.value || e.uid != "" && e.uid != r.Ref.UID
	case outcomeExists:
		return r == nil || r.Missing
	default:
		return true
	}
}

// memory holds expectations for a settle time. It keeps two generations and
// drops each whole, because a Go map never gives back the room of deleted keys.
type memory struct {
	settle    time.Duration
	now       func() time.Time
	realClock bool

	mu            sync.Mutex
	recent, older map[claim.Digest]expectation
	rotateAt      time.Time
	lastExpiry    time.Time
	idleTimer     *time.Timer
	firstUse      time.Time
	used          bool
}

func newMemory(settle time.Duration, now func() time.Time) *memory {
	if now == nil {
		return &memory{settle: settle, now: time.Now, realClock: true}
	}
	return &memory{settle: settle, now: now}
}

func (m *memory) remember(resources []claim.Digest, e expectation) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.expire()
	if m.recent == nil {
		m.recent, m.rotateAt = map[claim.Digest]expectation{}, now.Add(m.settle)
	}
	e.until = now.Add(m.settle)
	m.lastExpiry = e.until
	for _, resource := range resources {
		m.recent[resource] = e
	}
	if m.idleTimer != nil {
		m.idleTimer.Reset(m.settle)
	} else if m.realClock {
		m.idleTimer = time.AfterFunc(m.settle, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.expire()
		})
	}
}

// recall returns the latest expectation under any of the digests, and how much
// longer it holds. That is zero if there is none.
func (m *memory) recall(resources []claim.Digest) (latest expectation, left time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.expire()
	for _, resource := range resources {
		e, ok := m.recent[resource]
		if !ok {
			e, ok = m.older[resource]
		}
		if remaining := e.until.Sub(now); ok && remaining > left {
			latest, left = e, remaining
		}
	}
	return latest, left
}

func (m *memory) full() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expire()
	return len(m.recent)+len(m.older) >= memoryLimit
}

// startHoldLeft returns what is left of the settle time that its first call starts.
func (m *memory) startHoldLeft() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.now()
	if !m.used {
		m.firstUse, m.used = now, true
	}
	return m.settle - now.Sub(m.firstUse)
}

// expire drops the generations that have run out, and returns the time.
func (m *memory) expire() time.Time {
	now := m.now()
	switch {
	case !now.Before(m.lastExpiry):
		m.recent, m.older = nil, nil
	case m.recent != nil && !now.Before(m.rotateAt):
		m.recent, m.older = nil, m.recent
	}
	return now
}
