package controller

import (
	"context"
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// Uninstall takes the finalizer off every object, being deleted or not, so that
// none hangs once the controller has gone. It deletes their resources first, unless
// told to abandon them, and lists what it abandons. Call it until it returns nil,
// while no controller runs.
func (r *Reconciler) Uninstall(ctx context.Context, abandon bool, out io.Writer) error {
	list, err := r.Client.Scheme().New(r.Kind.GroupVersion().WithKind(r.Kind.Kind + "List"))
	if err != nil {
		return err
	}
	if err := r.Client.List(ctx, list.(client.ObjectList)); meta.IsNoMatchError(err) {
		return nil // The CRD has gone already, so no object of it hangs.
	} else if err != nil {
		return err
	}
	var failures []error
	err = meta.EachListItem(list, func(item runtime.Object) error {
		object := item.(client.Object)
		if !controllerutil.ContainsFinalizer(object, Finalizer) {
			return nil
		}
		c := r.claims(object)
		left, err := c.finalize(ctx, abandon || object.GetAnnotations()[OnDelete] == Abandon)
		for _, record := range left {
			_, _ = fmt.Fprintf(out, "abandoned %s of %s\n", record, c.owner.Owner())
		}
		failures = append(failures, err)
		return nil
	})
	return errors.Join(append(failures, err)...)
}
