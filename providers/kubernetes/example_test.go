package kubernetes_test

import (
	"context"
	"fmt"
	"net/http/httptest"

	"github.com/clouddeed/deed/adopt"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/kubernetes"
)

func Example() {
	ctx := context.Background()
	apiServer := httptest.NewServer(newStandIn())
	defer apiServer.Close()

	// With controller-runtime, pass mgr.GetHTTPClient() and mgr.GetConfig().Host.
	configMaps := kubernetes.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	cluster, err := kubernetes.New("local", apiServer.Client(), apiServer.URL, &kubernetes.Options{Resources: []kubernetes.GroupVersionResource{configMaps}})
	if err != nil {
		panic(err)
	}
	manager, err := ownership.New("prod-eu", nil, cluster)
	if err != nil {
		panic(err)
	}
	red := manager.For(ownership.Owner{Kind: "Cluster", Namespace: "red", Name: "edge"})
	green := manager.For(ownership.Owner{Kind: "Cluster", Namespace: "green", Name: "edge"})

	// A *corev1.ConfigMap would do as well.
	configMap := map[string]any{"metadata": map[string]string{"namespace": "system", "name": "edge"}}
	result, _ := adopt.OrCreate(ctx, red, kubernetes.Object(configMaps, configMap), adopt.Never())
	fmt.Println(result.Message)

	result, _ = green.SafeDelete(ctx, kubernetes.Ref(configMaps, "system", "edge"))
	fmt.Println(result.Message)
	// Output:
	// kubernetes:object configmaps/system/edge was created for Cluster/red/edge of installation prod-eu
	// kubernetes:object configmaps/system/edge is owned by Cluster/red/edge of installation prod-eu
}
