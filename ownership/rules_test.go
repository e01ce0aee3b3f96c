package ownership_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clouddeed/deed/adopt"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/fake"
)

// TestRules has, for each state of the tags, what each operation of installation
// "m" answers and what it leaves. Installation "a" is smaller and "z" is larger.
func TestRules(t *testing.T) {
	const (
		created = "owned:created:delete"
		adopted = "owned:adopted:keep"
		bid     = "bid-1:adopted:keep"
	)
	type claims = map[string]string // By installation; "sibling" is m's other object.
	type outcome struct {
		reason ownership.Reason
		left   claims // Nil for as before.
	}
	none := claims{}
	refusedBy := func(reason ownership.Reason, left claims) [4]outcome {
		return [4]outcome{{reason, left}, {reason, left}, {reason, left}, {reason, left}}
	}
	tests := []struct {
		name   string
		before claims
		want   [4]outcome // Of Adopt, SafeDelete, Release, and Offer to "z".
	}{
		{"unmarked", none, [4]outcome{{"Adopted", claims{"m": adopted}}, {"Unmarked", nil}, {"NotClaimed", nil}, {"Unmarked", nil}}},
		{"created", claims{"m": created}, [4]outcome{{"Owned", nil}, {"Deleted", nil}, {"Released", none}, {"Offered", claims{"m": "offered-z:created:delete"}}}},
		{"created to keep", claims{"m": "owned:created:keep"}, [4]outcome{{"Owned", nil}, {"Kept", nil}, {"Released", none}, {"Offered", claims{"m": "offered-z:created:keep"}}}},
		{"adopted", claims{"m": adopted}, [4]outcome{{"Owned", nil}, {"Kept", none}, {"Released", none}, {"Offered", claims{"m": "offered-z:adopted:keep"}}}},
		{"adopted to delete", claims{"m": "owned:adopted:delete"}, [4]outcome{{"Owned", nil}, {"Deleted", nil}, {"Released", none}, {"Offered", claims{"m": "offered-z:adopted:delete"}}}},
		{"another's", claims{"z": created}, refusedBy("OwnedByOther", nil)},
		{"a sibling's", claims{"sibling": created}, refusedBy("OwnedByOther", nil)},
		{"offered to a third party", claims{"a": "offered-z:created:delete"}, refusedBy("OfferedAway", nil)},
		{"offered away", claims{"m": "offered-a:created:delete"}, refusedBy("OfferedAway", nil)},
		{"offered away again", claims{"m": "offered-z:created:delete"}, [4]outcome{{"OfferedAway", nil}, {"OfferedAway", nil}, {"OfferedAway", nil}, {"Offered", nil}}},
		{"offered to us", claims{"a": "offered-m:created:delete"}, [4]outcome{{"Adopted", claims{"m": created}}, {"OfferNotAccepted", nil}, {"OfferNotAccepted", nil}, {"OfferNotAccepted", nil}}},
		{"a leftover offer", claims{"m": adopted, "a": "offered-m:adopted:keep"}, [4]outcome{{"Owned", claims{"m": adopted}}, {"Kept", none}, {"Released", none}, {"Offered", claims{"m": "offered-z:adopted:keep"}}}},
		{"own bid alone", claims{"m": bid}, [4]outcome{{"Adopted", claims{"m": adopted}}, {"Unmarked", none}, {"Released", none}, {"Unmarked", none}}},
		{"own bid and another's claim", claims{"m": bid, "z": adopted}, [4]outcome{{"OwnedByOther", claims{"z": adopted}}, {"OwnedByOther", claims{"z": adopted}}, {"Released", claims{"z": adopted}}, {"OwnedByOther", claims{"z": adopted}}}},
		{"own bid and a smaller one", claims{"m": bid, "a": bid}, [4]outcome{{"Bidding", claims{"a": bid}}, {"Unmarked", claims{"a": bid}}, {"Released", claims{"a": bid}}, {"Unmarked", claims{"a": bid}}}},
		{"own bid and a larger one", claims{"m": bid, "z": bid}, [4]outcome{{"Bidding", nil}, {"Unmarked", claims{"z": bid}}, {"Released", claims{"z": bid}}, {"Unmarked", claims{"z": bid}}}},
		{"a smaller bid", claims{"a": bid}, [4]outcome{{"Bidding", nil}, {"Unmarked", nil}, {"NotClaimed", nil}, {"Unmarked", nil}}},
		{"a sibling's bid", claims{"sibling": bid}, [4]outcome{{"Bidding", nil}, {"Unmarked", nil}, {"NotClaimed", nil}, {"Unmarked", nil}}},
		{"an owner ignores bids", claims{"m": created, "a": bid}, [4]outcome{{"Owned", nil}, {"Deleted", nil}, {"Released", claims{"a": bid}}, {"Offered", claims{"m": "offered-z:created:delete", "a": bid}}}},
		{"a contest won by origin", claims{"m": created, "a": adopted}, [4]outcome{{"Contested", nil}, {"Contested", nil}, {"Released", claims{"a": adopted}}, {"Contested", nil}}},
		{"a contest won by name", claims{"m": created, "z": created}, [4]outcome{{"Contested", nil}, {"Contested", nil}, {"Released", claims{"z": created}}, {"Contested", nil}}},
		{"a contest won between adopters", claims{"m": "owned:adopted:delete", "z": adopted}, [4]outcome{{"Contested", nil}, {"OwnedByOther", claims{"z": adopted}}, {"Released", claims{"z": adopted}}, {"Contested", nil}}},
		{"a contest lost by origin", claims{"m": "owned:adopted:delete", "z": created}, [4]outcome{{"OwnedByOther", claims{"z": created}}, {"OwnedByOther", claims{"z": created}}, {"Released", claims{"z": created}}, {"OwnedByOther", claims{"z": created}}}},
		{"a contest lost by name", claims{"m": created, "a": created}, [4]outcome{{"OwnedByOther", claims{"a": created}}, {"OwnedByOther", claims{"a": created}}, {"Released", claims{"a": created}}, {"OwnedByOther", claims{"a": created}}}},
		{"a later state", claims{"z": "shared:created:delete"}, refusedBy("UnreadableClaim", nil)},
		{"a later state under our key", claims{"m": "shared:created:delete"}, refusedBy("UnreadableClaim", nil)},
	}
	tagsOf := func(c claims) ownership.Tags {
		tags := ownership.Tags{"team": "shop"}
		for installation, fields := range c {
			if installation == "sibling" {
				tags["deed-by-m"] = claimBy(web, role, fields)
			} else {
				tags["deed-by-"+installation] = claimOn(role, fields)
			}
		}
		return tags
	}
	for _, test := range tests {
		for i, op := range []string{"Adopt", "SafeDelete", "Release", "Offer"} {
			t.Run(test.name+"/"+op, func(t *testing.T) {
				w, want := newWorld(t), test.want[i]
				w.put(role, tagsOf(test.before))
				call := func(opts ...ownership.Option) (ownership.Result, error) {
					switch owner := w.as("m"); op {
					case "Adopt":
						return owner.Adopt(w.ctx, role, adopt.AnyUnmarked(), opts...)
					case "SafeDelete":
						return owner.SafeDelete(w.ctx, role, opts...)
					case "Release":
						return owner.Release(w.ctx, role, opts...)
					default:
						return owner.Offer(w.ctx, role, "z", opts...)
					}
				}
				planned, _ := call(ownership.DryRun())
				require.Empty(t, w.Writes(), "a dry run wrote")

				result, err := call()
				assert.Equal(t, want.reason, result.Reason, result.Message)
				assert.Equal(t, planned.Reason, result.Reason, "a dry run decided otherwise")
				assert.Equal(t, len(w.Writes()) > 0, result.Changed)
				assert.Equal(t, planned.Changed, result.Changed)
				switch {
				case want.reason == ownership.ReasonDeleted:
					assert.NoError(t, err)
					assert.False(t, w.exists(role))
				case want.left == nil:
					assert.Empty(t, w.Writes())
				default:
					assert.Equal(t, tagsOf(want.left), w.tags(role))
				}
			})
		}
	}
}

func TestCopiedClaimIsNoClaim(t *testing.T) {
	w := newWorld(t)
	owner := w.as("prod")
	w.create(owner, role)
	copied := w.put(ownership.Ref{Kind: role.Kind, Name: "copy"}, maps.Clone(w.tags(role)))

	w.ends("Unmarked", ownership.ErrNotOwned)(owner.SafeDelete(w.ctx, copied))
	w.ends("Adopted", nil)(w.as("other").Adopt(w.ctx, copied, adopt.AnyUnmarked()))
}

func TestBindingFoldsCaseOnlyWhereTheCloudDoes(t *testing.T) {
	owner := newWorld(t).as("prod")
	for kind, folds := range map[string]bool{"aws:iam:role": true, "azure:identity": true, "aws:ec2:launch-template": false} {
		tags, err := owner.CreateTags(ownership.Ref{Kind: kind, Scope: "here", Name: "Äpi-X"})
		require.NoError(t, err)
		verdict := owner.Judge(ownership.Resource{Ref: ownership.Ref{Kind: kind, Scope: "here", Name: "äpi-x"}, Tags: tags})
		assert.Equal(t, folds, verdict.Owned, kind)
	}
}

func TestUnreadableReservedTagsStopADelete(t *testing.T) {
	for _, key := range []string{"deed-shared", "DEED-BY-other", "deed-by-", "deed-sub-other", "deed-by-other"} {
		w := newWorld(t)
		owner := w.as("prod")
		w.create(owner, role)
		w.addTag(role, key, "\x1b[31m")
		result := w.ends("UnreadableClaim", ownership.ErrNotOwned)(owner.SafeDelete(w.ctx, role))
		assert.Contains(t, result.Message, key)
		assert.Empty(t, w.Writes())
	}
}

func TestOnDeleteChangesOnlyOnRequest(t *testing.T) {
	w := newWorld(t)
	owner := w.as("prod")
	onDelete := func(result ownership.Result, err error) ownership.OnDelete {
		require.NoError(t, err)
		require.Contains(t, w.tags(result.Ref)["deed-by-prod"], result.Claim.OnDelete)
		return result.Claim.OnDelete
	}
	keep, remove := ownership.OnDeleteKeep, ownership.OnDeleteDelete

	assert.Equal(t, keep, onDelete(w.orCreate(owner, role, ownership.Keep())))
	assert.Equal(t, keep, onDelete(w.orCreate(owner, role)))
	assert.Equal(t, keep, onDelete(owner.Adopt(w.ctx, role, adopt.AnyUnmarked().AndDelete())), "the policy is about what was adopted")
	assert.Equal(t, keep, onDelete(owner.SafeDelete(w.ctx, role, ownership.StopKeeping())))
	assert.Equal(t, remove, onDelete(w.orCreate(owner, role, ownership.StopKeeping())))
	assert.Equal(t, keep, onDelete(owner.SafeDelete(w.ctx, role, ownership.Keep())))

	w.put(group, nil)
	assert.Equal(t, keep, onDelete(owner.Adopt(w.ctx, group, adopt.AnyUnmarked(), ownership.StopKeeping())))
	result, err := owner.Adopt(w.ctx, group, adopt.AnyUnmarked().AndDelete())
	assert.Equal(t, remove, onDelete(result, err))
	assert.Contains(t, result.Message, "was changed to on-delete delete")
	assert.Equal(t, keep, onDelete(owner.Adopt(w.ctx, group, adopt.AnyUnmarked().AndDelete(), ownership.Keep())))
}

func TestTakeoverNeedsTheHoldersName(t *testing.T) {
	w := newWorld(t)
	w.create(w.as("dead"), role)
	heir := w.as("heir")

	w.ends("OwnedByOther", ownership.ErrNotOwned)(heir.Adopt(w.ctx, role, adopt.FromInstallation("other")))
	w.ends("OwnedByOther", ownership.ErrNotOwned)(heir.Tag(w.ctx, role))
	w.ends("Unmarked", ownership.ErrNotOwned)(heir.Adopt(w.ctx, w.put(group, nil), adopt.FromInstallation("dead")))
	require.Empty(t, w.Writes())

	w.ends("Adopted", nil)(heir.Adopt(w.ctx, role, adopt.FromInstallation("dead")))
	assert.Equal(t, ownership.Tags{"deed-by-heir": claimOn(role, "owned:adopted:keep")}, w.tags(role))
}

func TestTakeoverThatIsCutShortResumesAndWedgesNothing(t *testing.T) {
	for step := range 5 {
		for _, resumes := range []bool{true, false} {
			w := newWorld(t)
			w.put(role, ownership.Tags{"deed-by-zombie": claimOn(role, "owned:adopted:delete")})
			policy := adopt.FromInstallation("zombie").AndDelete()
			w.Inject(fake.Fault{Skip: step, Times: 1, Err: errLost})
			w.ends("Failed", errLost)(w.as("heir").Adopt(w.ctx, role, policy))

			if resumes {
				_, err := w.as("heir").Adopt(w.ctx, role, policy)
				require.NoError(t, err)
			}
			_, err := w.as("heir").SafeDelete(w.ctx, role)
			assert.NoError(t, ownership.IgnoreNotOwned(err))
			assert.Equal(t, !resumes, w.exists(role))
		}
	}
}

func TestTakeoverClearsADeadInstallationsBid(t *testing.T) {
	w := newWorld(t)
	w.put(role, ownership.Tags{"deed-by-dead": claimOn(role, "bid-1:adopted:keep")})
	heir := w.as("heir")

	w.ends("Bidding", ownership.ErrPending)(heir.Adopt(w.ctx, role, adopt.AnyUnmarked()))
	w.ends("Adopted", nil)(heir.Adopt(w.ctx, role, adopt.AnyOf(adopt.AnyUnmarked(), adopt.FromInstallation("dead"))))
	assert.Len(t, w.tags(role), 1)
}

func TestHandoverThereAndBack(t *testing.T) {
	w := newWorld(t)
	blue, green := w.as("blue"), w.as("green")
	w.create(blue, role)

	w.ends("Offered", nil)(blue.Offer(w.ctx, role, "green"))
	w.ends("Adopted", nil)(w.orCreate(green, role))
	w.ends("OwnedByOther", ownership.ErrNotOwned)(blue.SafeDelete(w.ctx, role))
	w.ends("Offered", nil)(green.Offer(w.ctx, role, "blue"))
	w.ends("Adopted", nil)(w.orCreate(blue, role))
	w.ends("Deleted", nil)(blue.SafeDelete(w.ctx, role))
}
