package ownership_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clouddeed/deed/ownership"
)

// aggregate has the shape of Kubernetes' Aggregate, which has no Unwrap.
type aggregate []error //nolint:errname // It is named for what it mimics.

func (a aggregate) Error() string        { return errors.Join(a...).Error() }
func (a aggregate) Errors() []error      { return a }
func (a aggregate) Is(target error) bool { return errors.Is(errors.Join(a...), target) }

func TestHelpersAreRightForJoinedErrors(t *testing.T) {
	waits := func(reason ownership.Reason, seconds time.Duration) error {
		return &ownership.Error{Reason: reason, RetryAfter: seconds * time.Second}
	}
	refusal := error(&ownership.Error{Reason: ownership.ReasonOwnedByOther})
	pending, blocked, throttled := waits("Settling", 3), waits("Blocked", 30), waits("Throttled", 20)
	join := errors.Join

	for name, test := range map[string]struct {
		err     error
		ignored bool
		wait    time.Duration
		reason  ownership.Reason
	}{
		"nil":                     {nil, true, 0, ""},
		"a refusal":               {fmt.Errorf("wrapped: %w", refusal), true, 0, "OwnedByOther"},
		"a mock's refusal":        {ownership.ErrNotOwned, true, 0, "Unmarked"},
		"refusals":                {join(refusal, join(refusal, ownership.ErrMarkLost)), true, 0, "OwnedByOther"},
		"a refusal and a failure": {fmt.Errorf("wrapped: %w", join(refusal, errLost)), false, 0, "Failed"},
		"an aggregate":            {aggregate{refusal, errLost}, false, 0, "Failed"},
		"a refusal and a wait":    {join(refusal, pending), false, 3 * time.Second, "Settling"},
		"a mock's wait":           {ownership.ErrPending, false, 5 * time.Second, "InProgress"},
		"two waits":               {join(pending, blocked), false, 3 * time.Second, "Blocked"},
		"a wait and a throttle":   {join(pending, throttled, blocked), false, 20 * time.Second, "Blocked"},
		"a wait and a failure":    {join(pending, join(errDenied)), false, 0, "Denied"},
		"a failure with a cause":  {&ownership.Error{Reason: "Failed", Err: refusal}, false, 0, "Failed"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.ignored, ownership.IgnoreNotOwned(test.err) == nil)
			wait, ok := ownership.RequeueAfter(test.err)
			assert.Equal(t, test.wait, wait)
			assert.Equal(t, test.wait > 0, ok)
			assert.Equal(t, test.reason, ownership.ReasonOf(test.err))
		})
	}
	assert.NotErrorIs(t, ownership.IgnoreNotOwned(join(refusal, errLost)), ownership.ErrNotOwned)
}

func TestPreserveKeepsOnlyTheCloudsReservedTags(t *testing.T) {
	current := ownership.Tags{"deed-by-prod": "claim", "Deed-Protect": "", "old": "x"}
	desired := ownership.Tags{"new": "y", "deed-by-prod": "forged", "deed-by-other": "forged", "deeds": "z"}

	assert.Equal(t, ownership.Tags{"deed-by-prod": "claim", "Deed-Protect": "", "new": "y", "deeds": "z"}, ownership.Preserve(desired, current))
	assert.Len(t, desired, 4)
	assert.Equal(t, ownership.Tags{"deed-by-prod": "claim", "Deed-Protect": ""}, ownership.Preserve(nil, current))
}
