package guide

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/workqueue"

	"github.com/clouddeed/deed/examples/controllers/api/v1alpha1"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/ownership/finalizer"
)

// Controller is an operator's own, on plain client-go.
type Controller struct {
	Roles dynamic.NamespaceableResourceInterface
	Queue workqueue.TypedRateLimitingInterface[string]
	Deed  *ownership.Manager
}

// Sync handles one key of the queue. role is the informer's, and is not changed.
func (c *Controller) Sync(ctx context.Context, key string, role *v1alpha1.IAMRole) {
	owner := c.Deed.For(ownership.Owner{Kind: "IAMRole", Namespace: role.Namespace, Name: role.Name})
	fin := finalizer.New("iam.example.com/role", owner, role, func(ctx context.Context, patch []byte) (string, error) {
		patched, err := c.Roles.Namespace(role.Namespace).Patch(ctx, role.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		if err != nil {
			return "", err
		}
		return patched.GetResourceVersion(), nil
	})
	switch status := finalizer.StatusOf(reconcileRole(ctx, fin, role)); {
	case status.Err != nil:
		c.Queue.AddRateLimited(key)
	case status.RequeueAfter > 0:
		c.Queue.AddAfter(key, status.RequeueAfter)
	default:
		c.Queue.Forget(key)
	}
}
