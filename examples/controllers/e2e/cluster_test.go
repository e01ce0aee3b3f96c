package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/clouddeed/deed/adopt"
	"github.com/clouddeed/deed/examples/controllers/api/v1alpha1"
	"github.com/clouddeed/deed/examples/controllers/internal/controller"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/kubernetes"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// identityObjects returns the UID of each AzureIdentity and binding, by kind/name.
func (s *site) identityObjects() map[string]types.UID {
	found := map[string]types.UID{}
	for _, kind := range []string{"AzureIdentity", "AzureIdentityBinding"} {
		list := &unstructured.UnstructuredList{Object: object{"apiVersion": "aadpodidentity.k8s.io/v1", "kind": kind + "List"}}
		require.NoError(s.t, s.cluster.List(s.t.Context(), list, client.InNamespace(s.name)))
		for _, item := range list.Items {
			found[kind+"/"+item.GetName()] = item.GetUID()
		}
	}
	return found
}

// raceToCreate plays a second controller, which reads that the Cluster's objects
// are absent, and sends its creates only after the first controller has run.
func (s *site) raceToCreate(cluster *v1alpha1.Cluster, first func()) {
	specs := controller.IdentityObjects(cluster, s.name)
	var aboutToCreate, done sync.WaitGroup
	var conflicts atomic.Int32
	proceed, base := make(chan struct{}), transportOf(s.t, s.cluster)
	provider := providerOver(s.t, s.cluster, roundTripper(func(r *http.Request) (*http.Response, error) {
		if r.Method == http.MethodPost {
			aboutToCreate.Done()
			<-proceed
		}
		response, err := base.RoundTrip(r)
		if err == nil && response.StatusCode == http.StatusConflict {
			conflicts.Add(1)
		}
		return response, err
	}))
	second := s.outsider(provider).For(ownership.Owner{Kind: "Cluster", Namespace: cluster.Namespace, Name: cluster.Name})
	aboutToCreate.Add(len(specs))
	for _, spec := range specs {
		done.Go(func() {
			result, _ := adopt.OrCreate(s.t.Context(), second, spec, adopt.Never())
			assert.Equal(s.t, ownership.ReasonOwned, result.Reason, result.Message)
		})
	}
	aboutToCreate.Wait()
	first()
	close(proceed)
	done.Wait()
	assert.EqualValues(s.t, len(specs), conflicts.Load())
}

func TestIncidentLeakedIdentityObjects(t *testing.T) {
	s := newSite(t, "cluster")
	m := s.start()
	spec := v1alpha1.ClusterSpec{IdentityID: "an-identity"}
	live := &v1alpha1.Cluster{ObjectMeta: named(s.green, "edge"), Spec: spec}
	s.own(live)
	ofLive := s.identityObjects()
	require.Len(t, ofLive, 2)

	doomed := &v1alpha1.Cluster{ObjectMeta: named(s.red, "edge"), Spec: spec}
	s.raceToCreate(doomed, func() { s.own(doomed) })
	require.Len(t, s.identityObjects(), 4)

	// The object and its namespace vanish, and no controller sees it.
	m.Stop()
	s.vanish(doomed)
	namespace := &corev1.Namespace{ObjectMeta: named("", s.red)}
	s.delete(namespace)
	require.NoError(t, s.get(namespace))
	namespace.Spec.Finalizers = nil
	require.NoError(t, s.cluster.SubResource("finalize").Update(t.Context(), namespace))
	s.awaitGone(namespace)

	m = s.start(eagerSweeps...)
	s.eventually(func(c *assert.CollectT) { assert.Equal(c, ofLive, s.identityObjects()) })

	// Leaks from before deed have no claim, so no sweep touches them.
	var leaks []string
	for i := range 50 {
		leaks = append(leaks, fmt.Sprint("leak-", i))
		s.create(&unstructured.Unstructured{Object: object{
			"apiVersion": "aadpodidentity.k8s.io/v1", "kind": "AzureIdentity", "metadata": object{"namespace": s.name, "name": leaks[i]},
		}})
	}
	m.awaitSweeps("ok")
	require.Len(t, s.identityObjects(), 52)
	m.Stop()

	backfill := s.outsider(providerOver(t, s.cluster, transportOf(t, s.cluster)))
	for _, name := range leaks {
		owner := backfill.For(ownership.Owner{Kind: "Cluster", Namespace: s.red, Name: name})
		_, err := owner.Tag(t.Context(), kubernetes.Ref(controller.AzureIdentities, s.name, name))
		require.NoError(t, err)
	}
	// So many orphans trip the breaker, until somebody says that they are expected.
	m = s.start(eagerSweeps...)
	m.awaitSweeps("implausible")
	require.Len(t, s.identityObjects(), 52)
	m.Stop()
	m = s.start(slices.Concat(eagerSweeps, []string{"--sweep-max-orphan-share=1"})...)
	s.eventually(func(c *assert.CollectT) { assert.Equal(c, ofLive, s.identityObjects()) })
	m.awaitSweeps("ok")
	assert.Equal(t, ofLive, s.identityObjects())

	s.finish(live)
	assert.Empty(t, s.identityObjects())
}
