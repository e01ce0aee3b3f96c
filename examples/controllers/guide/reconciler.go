// Package guide has the code that docs/operators.md shows, so that it compiles
// and is tested.
package guide

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/clouddeed/deed/adopt"
	"github.com/clouddeed/deed/examples/controllers/api/v1alpha1"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/ownership/finalizer"
	"github.com/clouddeed/deed/providers/aws/awsiam"
)

// Reconciler is an operator's own, on controller-runtime.
type Reconciler struct {
	client.Client
	Deed *ownership.Manager
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	role := &v1alpha1.IAMRole{}
	if err := r.Get(ctx, req.NamespacedName, role); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	owner := r.Deed.For(ownership.Owner{Kind: "IAMRole", Namespace: role.Namespace, Name: role.Name})
	fin := finalizer.New("iam.example.com/role", owner, role, func(ctx context.Context, patch []byte) (string, error) {
		err := r.Patch(ctx, role, client.RawPatch(types.MergePatchType, patch))
		return role.ResourceVersion, err
	})
	result, err := reconcileRole(ctx, fin, role)
	if err == nil && role.DeletionTimestamp != nil {
		return ctrl.Result{}, nil // The object may be gone, so it gets no status.
	}
	status, before := finalizer.StatusOf(result, err), role.DeepCopy()
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionStatus(status.Status), Reason: status.Reason, Message: status.Message}
	if meta.SetStatusCondition(&role.Status.Conditions, ready) {
		status.Err = errors.Join(status.Err, client.IgnoreNotFound(r.Status().Patch(ctx, role, client.MergeFrom(before))))
	}
	return ctrl.Result{RequeueAfter: status.RequeueAfter}, status.Err
}

func reconcileRole(ctx context.Context, fin *finalizer.Finalizer, role *v1alpha1.IAMRole) (ownership.Result, error) {
	if role.DeletionTimestamp != nil {
		_, err := fin.Finalize(ctx) // It needs only the records: no spec, Secret or parent.
		return ownership.Result{}, err
	}
	spec := awsiam.Role(&iam.CreateRoleInput{RoleName: &role.Spec.RoleName, AssumeRolePolicyDocument: &role.Spec.TrustPolicy})
	result, err := adopt.OrCreate(ctx, fin, spec, adopt.IfTagged("adoptable-by", role.Namespace))
	wanted := []ownership.Ref{spec.Ref}
	if err != nil {
		return result, errors.Join(err, fin.Withdraw(ctx, wanted)) // So that no bid on an earlier name stays.
	}
	// The role is ours, so this is the place to update it.
	_, err = fin.Prune(ctx, wanted) // The role of an earlier name goes.
	return result, err
}
