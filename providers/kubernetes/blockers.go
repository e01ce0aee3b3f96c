package kubernetes

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/clouddeed/deed/ownership"
)

// mostBlockers bounds the work on a full namespace. One blocker is enough to stop a delete.
const mostBlockers = 100

// Blockers implements [ownership.Provider]. Deleting a Namespace or a
// CustomResourceDefinition deletes objects whoever owns them, so each is blocked
// by its objects. Any other object has no blockers, and costs no call.
func (p *Provider) Blockers(ctx context.Context, r ownership.Resource) ([]ownership.Blocker, error) {
	at, err := p.locate(r.Ref)
	if err != nil {
		return nil, err
	}
	var collections []address
	switch at.qualified() {
	case "namespaces":
		collections, err = p.collectionsIn(ctx, at.name)
	case "customresourcedefinitions.apiextensions.k8s.io":
		collections, err = collectionOf(r)
	}
	if err != nil {
		return nil, err
	}

	var blockers []ownership.Blocker
	for _, in := range collections {
		for object, err := range p.objects(ctx, in, "") {
			if err != nil {
				return nil, err
			}
			var h header
			if err := object.Decode(&h); err != nil {
				return nil, fmt.Errorf("listing %s: %w", in.qualified(), err)
			}
			if in.namespace != "" && goesWithNamespace(in.GroupVersionResource, h.Metadata) {
				continue
			}
			ref := address{in.GroupVersionResource, h.Metadata.Namespace, h.Metadata.Name}.ref(p.cluster)
			if blockers = append(blockers, ownership.Blocker{Text: ref.Parent + "/" + ref.Name, Ref: ref}); len(blockers) == mostBlockers {
				return blockers, nil
			}
		}
	}
	return blockers, nil
}

// goesWithNamespace reports whether Kubernetes itself put an object in a namespace.
func goesWithNamespace(resource GroupVersionResource, m metadata) bool {
	switch resource.qualified() + "/" + m.Name {
	case "serviceaccounts/default", "configmaps/kube-root-ca.crt":
		return true
	}
	return false
}

// collectionsIn discovers all that a namespace can hold. It fails unless every
// API group answers, since a part of the view could hide a stranger's objects.
func (p *Provider) collectionsIn(ctx context.Context, namespace string) ([]address, error) {
	var index struct {
		Groups []struct {
			Name     string `json:"name"`
			Versions []struct {
				Version string `json:"version"`
			} `json:"versions"`
		} `json:"groups"`
	}
	if err := p.discover(ctx, "/apis", "APIGroupList", &index); err != nil {
		return nil, err
	}
	versions := []GroupVersionResource{{Version: "v1"}}
	for _, group := range index.Groups {
		for _, version := range group.Versions {
			versions = append(versions, GroupVersionResource{Group: group.Name, Version: version.Version})
		}
	}

	var collections []address
	seen := map[string]bool{"events": true, "events.events.k8s.io": true} // Events outlive what they tell of.
	for _, resource := range versions {
		var served struct {
			Resources []struct {
				Name       string   `json:"name"`
				Namespaced bool     `json:"namespaced"`
				Verbs      []string `json:"verbs"`
			} `json:"resources"`
		}
		if err := p.discover(ctx, resource.root(), "APIResourceList", &served); err != nil {
			return nil, err
		}
		for _, r := range served.Resources {
			resource.Resource = r.Name
			stored := !strings.Contains(r.Name, "/") && slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete")
			if r.Namespaced && stored && !seen[resource.qualified()] {
				seen[resource.qualified()] = true
				collections = append(collections, address{GroupVersionResource: resource, namespace: namespace})
			}
		}
	}
	return collections, nil
}

func (p *Provider) discover(ctx context.Context, path, kind string, into any) error {
	reply, err := p.client.Do(ctx, http.MethodGet, path, nil)
	var h header
	switch {
	case err != nil:
		return err
	case !reply.OK():
		return reply.Failure("discovering " + path)
	case reply.Body.Decode(&h) != nil || h.Kind != kind:
		return fmt.Errorf("the reply for %s is no %s", path, kind)
	}
	return reply.Body.Decode(into)
}

// collectionOf returns where a CustomResourceDefinition's objects are.
func collectionOf(crd ownership.Resource) ([]address, error) {
	var definition struct {
		Spec struct {
			Versions []struct {
				Name   string `json:"name"`
				Served bool   `json:"served"`
			} `json:"versions"`
		} `json:"spec"`
	}
	if err := Decode(crd, &definition); err != nil {
		return nil, err
	}
	plural, group, _ := strings.Cut(crd.Ref.Name, ".")
	for _, version := range definition.Spec.Versions {
		if version.Served {
			return []address{{GroupVersionResource: GroupVersionResource{group, version.Name, plural}}}, nil
		}
	}
	return nil, fmt.Errorf("no version of %s is served, so its objects cannot be seen", crd.Ref.Name)
}
