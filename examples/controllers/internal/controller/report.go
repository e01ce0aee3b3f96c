package controller

import (
	"cmp"
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/ownership/finalizer"
)

// Ready is the type of the condition that the controllers write.
const Ready = "Ready"

// report turns an outcome into the Ready condition, an Event and the time to requeue.
func (r *Reconciler) report(ctx context.Context, object client.Object, c *Claims, err error) (ctrl.Result, error) {
	soon := ctrl.Result{RequeueAfter: min(time.Second, r.Resync)}
	if isStale(err) {
		return soon, nil // The cache is behind, and the object may be gone: write nothing to it.
	}
	status := finalizer.StatusOf(c.last, err)
	previous := meta.FindStatusCondition(*r.Conditions(object), Ready).DeepCopy()
	// A restart changes nothing about an object, so it should not flip every condition.
	if previous == nil || status.Reason != string(ownership.ReasonStartHold) {
		err := r.patchStatus(ctx, object, func() {
			meta.SetStatusCondition(r.Conditions(object), metav1.Condition{
				Type: Ready, Status: metav1.ConditionStatus(status.Status), Reason: status.Reason, Message: status.Message,
				ObservedGeneration: object.GetGeneration(),
			})
			if c.setStatus != nil {
				c.setStatus()
			}
		})
		if isStale(err) {
			return soon, nil
		} else if err != nil {
			return ctrl.Result{}, err
		}
	}
	if status.Status == string(metav1.ConditionFalse) && (previous == nil || previous.Reason != status.Reason) {
		r.event(object, corev1.EventTypeWarning, status.Reason, "Reconcile", status.Message)
	}
	if status.Err != nil {
		return ctrl.Result{}, status.Err
	}
	return ctrl.Result{RequeueAfter: min(cmp.Or(status.RequeueAfter, r.Resync), r.Resync)}, nil
}

func isStale(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }

// clearCondition is for an object that this controller no longer serves. One that
// was being deleted has probably gone with its finalizer, and gets no write.
func (r *Reconciler) clearCondition(ctx context.Context, object client.Object) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	return client.IgnoreNotFound(r.patchStatus(ctx, object, func() { meta.RemoveStatusCondition(r.Conditions(object), Ready) }))
}

func (r *Reconciler) patchStatus(ctx context.Context, object client.Object, change func()) error {
	before := object.DeepCopyObject().(client.Object)
	if change(); equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return r.Client.Status().Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// event puts the resource in the Event's action, since Events that differ only in
// their note are merged into one.
func (r *Reconciler) event(object client.Object, eventType, reason, about, message string) {
	const longestAction, longestNote = 128, 1024
	cut := func(s string, size int) string { return strings.ToValidUTF8(s[:min(len(s), size)], "") }
	r.Events.Eventf(object, nil, eventType, reason, cut(about, longestAction), "%s", cut(message, longestNote))
}
