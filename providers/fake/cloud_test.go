package fake_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clouddeed/deed/adopt"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/aws"
	"github.com/clouddeed/deed/providers/azure"
	"github.com/clouddeed/deed/providers/fake"
)

func TestRealProvidersRefsFindTheirParents(t *testing.T) {
	const group = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/rg/providers/"
	const hostID, identityID = group + "Microsoft.Compute/virtualMachineScaleSets/blue", group + "Microsoft.ManagedIdentity/userAssignedIdentities/id-api"
	host, err := azure.ParseID(hostID)
	require.NoError(t, err)
	attachment, err := azure.IdentityAttachmentRef(hostID, identityID)
	require.NoError(t, err)
	cloud := fake.New(nil)
	cloud.Put(ownership.Resource{Ref: host})
	manager, err := ownership.New("prod", nil, cloud)
	require.NoError(t, err)
	owner := manager.For(ownership.Owner{Kind: "App", Name: "api"})

	for _, ref := range []ownership.Ref{
		attachment, azure.IdentityRef("rg", "id-api"), azure.FederatedCredentialRef("rg", "id-api", "pods"),
		aws.SecurityGroupByName("vpc-1", "api"), aws.ByKey(aws.KindVolume, "data"),
	} {
		_, err := adopt.OrCreate(t.Context(), owner, ownership.Spec{Ref: ref}, adopt.Never())
		require.NoError(t, err)
	}
	assert.Len(t, cloud.Resources(), 6)

	assert.True(t, cloud.Remove(host))
	cloud.Put(ownership.Resource{Ref: host})
	_, attached := cloud.Lookup(attachment)
	assert.False(t, attached, "a child outlived its parent")
}

func TestFaultsPickTheirCalls(t *testing.T) {
	cloud := fake.New(nil)
	first := cloud.Put(ownership.Resource{Ref: aws.ByName(aws.KindRole, "first")})
	second := cloud.Put(ownership.Resource{Ref: aws.ByName(aws.KindRole, "second")})
	errFault := errors.New("fault")
	cloud.Inject(fake.Fault{Method: fake.MethodGet, Ref: aws.ByName(aws.KindRole, "FIRST"), Skip: 1, Times: 2, Err: errFault})

	for _, ref := range []ownership.Ref{first, second, first, second, first, first} {
		_, _ = cloud.Get(t.Context(), ref)
	}
	var errs []error
	for _, call := range cloud.Calls() {
		errs = append(errs, call.Err)
	}
	assert.Equal(t, []error{nil, nil, errFault, nil, errFault, nil}, errs)
}
