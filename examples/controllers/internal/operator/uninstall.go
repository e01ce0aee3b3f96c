package operator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/clouddeed/deed/examples/controllers/internal/controller"
)

// abandonTimeout bounds a step that needs only the API server.
const abandonTimeout = time.Minute

// +kubebuilder:rbac:groups=apps,resources=deployments,resourceNames=deed-manager,verbs=patch,namespace=deed-system

// uninstall runs in place of the controllers. It does nothing until it is the
// leader, since a running manager would put every finalizer back.
func uninstall(ctx context.Context, mgr ctrl.Manager, reconcilers []*controller.Reconciler, o *options) error {
	if o.deployment != "" {
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: o.namespace, Name: o.deployment}}
		err := mgr.GetClient().Patch(ctx, deployment, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":0}}`)))
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("stopping the manager: %w", err)
		}
	}

	finish := func(ctx context.Context, abandon bool, timeout time.Duration) error {
		// Each round runs to its end: a write that was cut off would have an unknown outcome.
		for deadline := time.Now().Add(timeout); ; time.Sleep(min(o.resync, 5*time.Second)) {
			isLast := time.Now().After(deadline)
			var err error
			for _, r := range reconcilers {
				err = errors.Join(err, r.Uninstall(ctx, abandon, os.Stdout))
			}
			if err == nil || ctx.Err() != nil || isLast {
				return err
			}
		}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	outcome := make(chan error, 1)
	err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		defer stop()
		if o.uninstall == "drain" {
			if err := finish(ctx, false, o.settleTime+o.drainTimeout); err != nil {
				ctrl.Log.Error(err, "Draining did not finish, so the rest is abandoned")
			}
		}
		outcome <- finish(ctx, true, abandonTimeout)
		return nil
	}))
	if err == nil {
		err = mgr.Start(ctx)
	}
	select {
	case finished := <-outcome:
		return errors.Join(err, finished)
	default:
		return errors.Join(err, errors.New("stopped before it had uninstalled"))
	}
}
