package controller

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/ownership/sweep"
)

// Owners tells the sweeper which objects exist. reader must not be a cache, which
// is empty at start and may cover only some namespaces.
func (d Definition) Owners(reader client.Reader) sweep.Source {
	return sweep.Source{
		List: func(ctx context.Context) ([]ownership.Owner, error) {
			list := &metav1.PartialObjectMetadataList{}
			list.SetGroupVersionKind(d.Kind.GroupVersion().WithKind(d.Kind.Kind + "List"))
			if err := reader.List(ctx, list); err != nil {
				return nil, err
			}
			var owners []ownership.Owner
			for _, item := range list.Items {
				owners = append(owners, ownership.Owner{Kind: d.Kind.Kind, Namespace: item.Namespace, Name: item.Name})
			}
			return owners, nil
		},
		Exists: func(ctx context.Context, owner ownership.Owner) (bool, error) {
			// A list, since a Get's 404 may mean a missing CRD as well as a missing object.
			list := &metav1.PartialObjectMetadataList{}
			list.SetGroupVersionKind(d.Kind.GroupVersion().WithKind(d.Kind.Kind + "List"))
			err := reader.List(ctx, list, client.InNamespace(owner.Namespace), client.MatchingFields{"metadata.name": owner.Name})
			return len(list.Items) > 0, err
		},
	}
}
