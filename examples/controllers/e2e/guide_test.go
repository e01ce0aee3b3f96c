package e2e

import (
	"context"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/clouddeed/deed/examples/controllers/api/v1alpha1"
	"github.com/clouddeed/deed/examples/controllers/guide"
	"github.com/clouddeed/deed/examples/controllers/internal/operator"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/ownership/sweep"
	"github.com/clouddeed/deed/providers/aws"
	"github.com/clouddeed/deed/providers/aws/awsiam"
)

func TestTheGuidesReconcilersWork(t *testing.T) {
	s := newSite(t, "")
	deed := s.outsider(awsiam.New(s.AWS.Config()))
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]())
	defer queue.ShutDown()
	roles := dynamic.NewForConfigOrDie(s.cluster.Config).Resource(v1alpha1.GroupVersion.WithResource("iamroles"))

	for name, reconcile := range map[string]func(*v1alpha1.IAMRole){
		"controller-runtime": func(role *v1alpha1.IAMRole) {
			_, err := (&guide.Reconciler{Client: s.cluster, Deed: deed}).Reconcile(t.Context(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(role)})
			require.NoError(t, err)
		},
		"client-go": func(role *v1alpha1.IAMRole) {
			require.NoError(t, s.get(role))
			(&guide.Controller{Roles: roles, Queue: queue, Deed: deed}).Sync(t.Context(), "key", role)
			require.Zero(t, queue.NumRequeues("key"))
		},
	} {
		role := newRole(s.red, name, name+"-old", "")
		s.create(role)
		reconcile(role)
		assert.Contains(t, s.claim(name+"-old"), "v1:owned:created:delete:")
		s.patch(role, `{"spec":{"roleName":%q}}`, name)
		reconcile(role)
		assert.Len(t, s.roles(), 1)
		assert.Contains(t, s.roles(), name)
		s.delete(role)
		reconcile(role)
		s.awaitGone(role)
		assert.Empty(t, s.roles())
	}
}

func TestTheGuidesSetupRunsAControllerAndASweeper(t *testing.T) {
	s := newSite(t, "")
	role := newRole(s.red, "live", "live", "")
	s.create(role)
	for _, name := range []string{"live", "dead"} {
		s.addRole(name, "")
		_, err := s.outsider(awsiam.New(s.AWS.Outside())).For(ownership.Owner{Kind: "IAMRole", Namespace: s.red, Name: name}).Tag(t.Context(), aws.ByName(aws.KindRole, name))
		require.NoError(t, err)
	}
	mgr, err := ctrl.NewManager(s.cluster.Config, ctrl.Options{
		Scheme:     operator.Scheme(),
		Cache:      cache.Options{DefaultNamespaces: map[string]cache.Config{s.red: {}}},
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	require.NoError(t, err)
	deed, err := guide.Setup(mgr, s.name, s.AWS.Config())
	require.NoError(t, err)
	reports := make(chan sweep.Report, 1)
	require.NoError(t, guide.AddSweeper(mgr, deed, func(_ context.Context, report sweep.Report, _ error) { reports <- report }))
	go func() { _ = mgr.Start(t.Context()) }()

	s.eventually(func(c *assert.CollectT) {
		require.NoError(c, s.get(role))
		assert.EqualValues(c, ownership.ReasonStartHold, ready(role).Reason)
	})
	report := <-reports
	require.Len(t, report.Orphans, 1)
	assert.Equal(t, "dead", report.Orphans[0].Ref.Name)
}

func TestTheGuidesVerdictAgreesWithTheProvider(t *testing.T) {
	s := &site{t: t, Clouds: newClouds(t), name: "prod"}
	red, green := ownership.Owner{Kind: "Role", Namespace: "red", Name: "api"}, ownership.Owner{Kind: "Role", Namespace: "green", Name: "api"}
	deed := s.outsider()
	input := iam.CreateRoleInput{RoleName: new("Api"), Path: new("/team/"), AssumeRolePolicyDocument: new(trustPolicy)}
	require.NoError(t, guide.CreateRole(t.Context(), s.iam(), deed.For(red), s.AWS.ID, input))
	_, err := deed.For(red, awsiam.New(s.AWS.Config())).Check(t.Context(), aws.ByName(aws.KindRole, "Api"))
	require.NoError(t, err)

	fresh, err := s.iam().GetRole(t.Context(), &iam.GetRoleInput{RoleName: input.RoleName})
	require.NoError(t, err)
	require.ErrorContains(t, guide.DeleteRole(t.Context(), s.iam(), deed.For(green), fresh.Role), "owned by Role/red/api")
	require.NoError(t, guide.DeleteRole(t.Context(), s.iam(), deed.For(red), fresh.Role))
	assert.Empty(t, s.roles())
}
