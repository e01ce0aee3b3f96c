package azureresources

import (
	"context"
	"regexp"
	"strings"
	"sync"

	"github.com/clouddeed/deed/internal/argument"
	"github.com/clouddeed/deed/providers/azure/internal/armclient"
	"github.com/clouddeed/deed/providers/azure/internal/armid"
)

var versionPattern = regexp.MustCompile(`^\d{4}-\d\d-\d\d(-[A-Za-z0-9]+)?$`)

// versions finds each type's API version. Types are in lower case.
type versions struct {
	client *armclient.Client
	fixed  map[string]string

	mu         sync.Mutex
	namespaces map[string]map[string]typeInfo
}

type typeInfo struct {
	ResourceType string
	APIVersions  []string
	Capabilities string
}

func newVersions(client *armclient.Client, fixed map[string]string) (*versions, error) {
	v := &versions{client: client, fixed: map[string]string{}, namespaces: map[string]map[string]typeInfo{}}
	for resourceType, version := range fixed {
		if !armid.IsType(resourceType) || !versionPattern.MatchString(version) {
			return nil, argument.Invalid("%q: %q in APIVersions is not a resource type and a version", resourceType, version)
		}
		v.fixed[strings.ToLower(resourceType)] = version
	}
	return v, nil
}

// of never returns ErrNotFound: an unknown type says nothing about a resource.
func (v *versions) of(ctx context.Context, resourceType string) (string, error) {
	if version, ok := v.fixed[resourceType]; ok {
		return version, nil
	}
	namespace, name, _ := strings.Cut(resourceType, "/")
	info, known := v.cached(namespace)[name]
	if !known {
		types, err := v.discover(ctx, namespace)
		if err != nil {
			return "", armclient.NotGone(err)
		}
		info = types[name]
	}
	switch {
	case len(info.APIVersions) == 0:
		return "", argument.Invalid("Azure knows no resource type %q", resourceType)
	case info.Capabilities != "" && !strings.Contains(info.Capabilities, "SupportsTags"):
		return "", argument.Invalid("resources of the type %q take no tags", resourceType)
	default:
		return newest(info.APIVersions), nil
	}
}

func (v *versions) cached(namespace string) map[string]typeInfo {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.namespaces[namespace]
}

func (v *versions) discover(ctx context.Context, namespace string) (map[string]typeInfo, error) {
	request := armclient.Request{Path: v.client.Root() + "/providers/" + namespace, Version: armclient.ResourcesVersion}
	provider, err := armclient.Read[struct{ ResourceTypes []typeInfo }](ctx, v.client, request)
	if err != nil {
		return nil, err
	}
	if provider.ResourceTypes == nil {
		return nil, armclient.ErrIncomplete
	}
	types := map[string]typeInfo{}
	for _, info := range provider.ResourceTypes {
		types[strings.ToLower(info.ResourceType)] = info
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.namespaces[namespace] = types
	return types, nil
}

func (v *versions) forget(resourceType string) {
	namespace, _, _ := strings.Cut(resourceType, "/")
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.namespaces, namespace)
}

// mayNest is false only if Azure has said that no type with tags is nested in this one.
func (v *versions) mayNest(resourceType string) bool {
	namespace, name, _ := strings.Cut(resourceType, "/")
	types := v.cached(namespace)
	for other, info := range types {
		if strings.HasPrefix(other, name+"/") && info.Capabilities != "None" {
			return true
		}
	}
	return types == nil
}

// newest takes a preview only if there is no stable version.
func newest(all []string) string {
	var stable, preview string
	for _, version := range all {
		if len(version) == len("2006-01-02") {
			stable = max(stable, version)
		} else {
			preview = max(preview, version)
		}
	}
	if stable == "" {
		return preview
	}
	return stable
}
