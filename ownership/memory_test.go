package ownership

import (
	"encoding/binary"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clouddeed/deed/internal/claim"
)

func TestMemoryIsBoundedAndEmptiesItselfWhenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemory(time.Minute, nil)
		for i := range uint64(memoryLimit) {
			var digest claim.Digest
			binary.BigEndian.PutUint64(digest[:], i)
			m.remember([]claim.Digest{digest}, expectation{})
		}
		o := &operation{Handle: &Handle{manager: &Manager{memory: m}}}
		assert.ErrorIs(t, o.beforeWrite(t.Context()), ErrPending)

		time.Sleep(time.Minute)
		synctest.Wait()
		m.mu.Lock()
		assert.Zero(t, len(m.recent)+len(m.older))
		m.mu.Unlock()
		assert.NoError(t, o.beforeWrite(t.Context()))
	})
}
