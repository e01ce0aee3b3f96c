package e2e

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/clouddeed/deed/examples/controllers/api/v1alpha1"
	"github.com/clouddeed/deed/ownership"
)

// statusWrites returns how many the API server has had for Consumers.
func (s *site) statusWrites() float64 {
	response, err := (&http.Client{Transport: transportOf(s.t, s.cluster)}).Get(s.cluster.Config.Host + "metrics")
	require.NoError(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return sumSeries(string(text), "apiserver_request_total", `resource="consumers"`, `subresource="status"`)
}

func TestIncidentSecretDeletedFirst(t *testing.T) {
	const key = "s3cr3t-of-jack"
	s := newSite(t, "consumer")
	s.Gateway.Put("consumers/jill", `{"username":"jill"}`)
	m := s.start()
	secret := &corev1.Secret{ObjectMeta: named(s.red, "jack-key"), StringData: map[string]string{"key": key}}
	consumer := &v1alpha1.Consumer{ObjectMeta: named(s.red, "jack"), Spec: v1alpha1.ConsumerSpec{Username: "jack", SecretName: secret.Name}}
	s.create(secret)
	s.own(consumer)
	require.Equal(t, object{"key-auth": object{"key": key}}, s.Gateway.Get("consumers/jack")["plugins"])

	s.finish(secret)
	assert.Contains(t, s.await(consumer, ownership.ReasonInvalid).Message, "the Secret jack-key is missing")
	m.awaitMore(2, "controller_runtime_reconcile_total")
	require.Contains(t, s.Gateway.Paths(), "consumers/jack", "a missing Secret is no reason to delete")
	written := s.statusWrites()
	require.Positive(t, written)

	s.finish(consumer)
	assert.Equal(t, []string{"consumers/jill"}, s.Gateway.Paths())
	s.awaitEvent(consumer, ownership.ReasonDeleted, "jack")

	// Only a reconcile that finds nothing, and so asks for no other, counts as a success.
	s.eventually(func(c *assert.CollectT) {
		assert.GreaterOrEqual(c, m.metric("controller_runtime_reconcile_total", `result="success"`), 2.0)
	})
	assert.Zero(t, m.metric("controller_runtime_reconcile_errors_total"))
	assert.InDelta(t, 1, m.metric("deed_operations_total", `op="SafeDelete"`), 0)
	assert.InDelta(t, written, s.statusWrites(), 0, "the status was written after the delete")
	assert.NotContains(t, m.output(), key)
}
