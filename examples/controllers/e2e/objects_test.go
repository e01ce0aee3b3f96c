package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/clouddeed/deed/examples/controllers/api/v1alpha1"
	"github.com/clouddeed/deed/examples/controllers/internal/controller"
	"github.com/clouddeed/deed/ownership"
)

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func (s *site) eventually(check func(*assert.CollectT)) {
	s.t.Helper()
	require.EventuallyWithT(s.t, check, patience, 100*time.Millisecond)
}

func (s *site) create(objects ...client.Object) {
	s.t.Helper()
	for _, object := range objects {
		require.NoError(s.t, s.cluster.Create(s.t.Context(), object))
	}
}

func (s *site) delete(objects ...client.Object) {
	s.t.Helper()
	for _, object := range objects {
		require.NoError(s.t, s.cluster.Delete(s.t.Context(), object))
	}
}

func (s *site) get(object client.Object) error {
	return s.cluster.Get(s.t.Context(), client.ObjectKeyFromObject(object), object)
}

func (s *site) patch(object client.Object, format string, args ...any) {
	s.t.Helper()
	require.NoError(s.t, s.cluster.Patch(s.t.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}

func (s *site) annotate(object client.Object, key, value string) {
	s.t.Helper()
	s.patch(object, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
}

// vanish removes an object without its finalizers, as a person in a hurry does.
// No manager may be running, or it could put its own back.
func (s *site) vanish(object client.Object) {
	s.t.Helper()
	s.patch(object, `{"metadata":{"finalizers":null}}`)
	s.delete(object)
	s.awaitGone(object)
}

func (s *site) awaitGone(objects ...client.Object) {
	s.t.Helper()
	s.eventually(func(c *assert.CollectT) {
		for _, object := range objects {
			err := s.get(object)
			assert.True(c, apierrors.IsNotFound(err), "%s is still there (%v): %v", object.GetName(), err, ready(object))
		}
	})
}

// finish deletes objects, and waits until they have gone.
func (s *site) finish(objects ...client.Object) {
	s.t.Helper()
	s.delete(objects...)
	s.awaitGone(objects...)
}

func ready(object client.Object) metav1.Condition {
	var shape struct {
		Status v1alpha1.Status `json:"status"`
	}
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &shape)
	if condition := meta.FindStatusCondition(shape.Status.Conditions, controller.Ready); condition != nil {
		return *condition
	}
	return metav1.Condition{}
}

// await waits for the Ready condition to show a reason for the latest spec.
func (s *site) await(object client.Object, reason ownership.Reason) metav1.Condition {
	s.t.Helper()
	s.eventually(func(c *assert.CollectT) {
		require.NoError(c, s.get(object))
		assert.Equal(c, string(reason), ready(object).Reason, ready(object).Message)
		assert.Equal(c, object.GetGeneration(), ready(object).ObservedGeneration)
	})
	return ready(object)
}

// own creates objects, and waits until they own their resources.
func (s *site) own(objects ...client.Object) {
	s.t.Helper()
	s.create(objects...)
	for _, object := range objects {
		require.Equal(s.t, metav1.ConditionTrue, s.await(object, ownership.ReasonOwned).Status)
	}
}

func (s *site) awaitEvent(object client.Object, reason ownership.Reason, note string) {
	s.t.Helper()
	s.eventually(func(c *assert.CollectT) {
		var events eventsv1.EventList
		require.NoError(c, s.cluster.List(s.t.Context(), &events, client.InNamespace(object.GetNamespace())))
		assert.True(c, slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool {
			return e.Regarding.UID == object.GetUID() && e.Reason == string(reason) && strings.Contains(e.Note, note)
		}), "no Event has the reason %s and the note %q", reason, note)
	})
}
