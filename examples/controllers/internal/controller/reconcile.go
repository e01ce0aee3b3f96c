package controller

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/clouddeed/deed/adopt"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/ownership/finalizer"
)

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	object, err := r.newObject()
	if err == nil {
		err = r.Client.Get(ctx, request.NamespacedName, object)
	}
	if err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}

	c := r.claims(object)
	heir := object.GetAnnotations()[OfferTo]
	switch {
	case object.GetDeletionTimestamp() != nil, r.Serves != nil && !r.Serves(object):
		if !controllerutil.ContainsFinalizer(object, Finalizer) {
			return ctrl.Result{}, nil
		}
		if _, err = c.finalize(ctx, object.GetAnnotations()[OnDelete] == Abandon); err == nil {
			return ctrl.Result{}, r.clearCondition(ctx, object)
		}
	case heir != "" && heir != r.Deed.Installation():
		err = c.offer(ctx, heir)
	case c.invalid != nil:
		err = c.invalid
	default:
		// Nothing is pruned after a failure, since what is wanted is then not fully known.
		if err = r.Ensure(ctx, c, object); err == nil {
			err = c.announce(c.finalizer.Prune(ctx, c.wanted, c.onDelete))
		} else {
			// A failure of this is retried with the reconcile, whose own error matters more.
			_ = c.finalizer.Withdraw(ctx, c.wanted)
		}
	}
	return r.report(ctx, object, c, err)
}

// Claims is one object's dealings with deed during one reconcile.
type Claims struct {
	owner     *ownership.Handle
	finalizer *finalizer.Finalizer
	onDelete  ownership.Option
	invalid   error
	event     func(eventType, reason, about, message string)

	wanted []ownership.Ref
	last   ownership.Result
	// setStatus, if Ensure sets it, fills in the rest of the object's status.
	setStatus func()
}

func (r *Reconciler) claims(object client.Object) *Claims {
	c := &Claims{
		owner: r.Deed.For(ownership.Owner{Kind: r.Kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}),
		event: func(eventType, reason, about, message string) { r.event(object, eventType, reason, about, message) },
	}
	c.finalizer = finalizer.New(Finalizer, c.owner, object, func(ctx context.Context, patch []byte) (string, error) {
		err := r.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
		return object.GetResourceVersion(), err
	})
	switch choice := object.GetAnnotations()[OnDelete]; choice {
	case "", Abandon:
		c.onDelete = ownership.StopKeeping()
	case Retain:
		c.onDelete = ownership.Keep()
	default: // A misspelt "retain" must not delete.
		c.invalid = fmt.Errorf("%w: the annotation %s is %q, not %s or %s", ownership.ErrInvalid, OnDelete, choice, Retain, Abandon)
	}
	return c
}

// Claim creates or adopts a resource, after recording it on the object.
func (c *Claims) Claim(ctx context.Context, spec ownership.Spec, policy ownership.Policy) (ownership.Result, error) {
	result, err := adopt.OrCreate(ctx, c.finalizer, spec, policy, c.onDelete)
	c.wanted, c.last = append(c.wanted, result.Ref), result
	if result.Changed && err == nil {
		c.event(corev1.EventTypeNormal, string(result.Reason), result.Ref.String(), result.Message)
	}
	return result, err
}

// finalize needs nothing but the object's records. It returns what was abandoned.
func (c *Claims) finalize(ctx context.Context, abandon bool) ([]finalizer.Record, error) {
	if !abandon {
		if c.invalid != nil {
			return nil, c.invalid
		}
		return nil, c.announce(c.finalizer.Finalize(ctx, c.onDelete))
	}
	left, err := c.finalizer.Abandon(ctx)
	if err != nil {
		return nil, err
	}
	for _, record := range left {
		c.event(corev1.EventTypeWarning, "Abandoned", record.String(), record.String()+" was left behind")
		ctrl.LoggerFrom(ctx).Info("Abandoned a resource", "ref", record.Ref, "damaged", record.Damaged)
	}
	return left, nil
}

func (c *Claims) offer(ctx context.Context, heir string) error {
	records, err := c.finalizer.Records()
	c.last = ownership.Result{Reason: ownership.ReasonOffered, Message: "its resources are on offer to installation " + heir}
	for _, record := range records {
		_, offerErr := c.owner.Offer(ctx, record.Ref, heir)
		err = errors.Join(err, offerErr)
	}
	return err
}

// announce makes an Event of each delete that has ended, and passes err on.
func (c *Claims) announce(outcomes []ownership.Outcome, err error) error {
	for _, outcome := range outcomes {
		if outcome.Err == nil {
			c.event(corev1.EventTypeNormal, string(outcome.Reason), outcome.Ref.String(), outcome.Message)
		} else if errors.Is(outcome.Err, ownership.ErrNotOwned) {
			c.event(corev1.EventTypeWarning, string(outcome.Reason), outcome.Ref.String(), outcome.Message)
		}
	}
	return err
}
