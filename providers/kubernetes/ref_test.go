package kubernetes_test

import (
	"io"
	"math/rand/v2"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/kubernetes"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// checkRef holds that a ref is refused, or else leads to its own object and no other.
func checkRef(t *testing.T, parts [5]string) (accepted bool) {
	var sent *http.Request
	client := &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		sent = r
		return nil, io.EOF
	})}
	provider, err := kubernetes.New("local", client, "127.0.0.1:1", nil)
	require.NoError(t, err)
	ref := kubernetes.Ref(kubernetes.GroupVersionResource{Group: parts[0], Version: parts[1], Resource: parts[2]}, parts[3], parts[4])
	resolved, err := provider.Resolve(t.Context(), ref)
	if err != nil {
		require.ErrorIs(t, err, ownership.ErrInvalid)
		return false
	}
	ref.Scope = "local"
	require.Equal(t, ref, resolved)
	_, _ = provider.Get(t.Context(), resolved)
	require.Equal(t, ref.ID, path.Clean(sent.URL.Path))
	require.Equal(t, parts[4], path.Base(sent.URL.Path))
	require.Empty(t, sent.URL.RawQuery)
	return true
}

func FuzzRef(f *testing.F) {
	f.Add("apps", "v1", "deployments", "shop", "a?b#c")
	f.Fuzz(func(t *testing.T, group, version, resource, namespace, name string) {
		checkRef(t, [5]string{group, version, resource, namespace, name})
	})
}

func TestARefLeadsOnlyToItsOwnObject(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Fields("a a a a v1 v1 namespaces . .. / ? # % : -")
	accepted := 0
	for range 20000 {
		var parts [5]string
		for i := range parts {
			for range random.IntN(3) {
				parts[i] += pieces[random.IntN(len(pieces))]
			}
		}
		if checkRef(t, parts) {
			accepted++
		}
	}
	require.Greater(t, accepted, 50)
}
