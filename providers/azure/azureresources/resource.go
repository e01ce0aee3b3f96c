package azureresources

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"github.com/clouddeed/deed/internal/argument"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/azure"
	"github.com/clouddeed/deed/providers/azure/internal/armclient"
	"github.com/clouddeed/deed/providers/azure/internal/armid"
)

// Resource is the spec of the resource at an ARM ID. For one that needs more than a
// GenericResource can say, set the spec's Create to call the service's own client.
func Resource(id string, input armresources.GenericResource) ownership.Spec {
	ref, err := azure.ParseID(id)
	if err == nil && ref.Kind != azure.KindResource {
		err = argument.Invalid("%q is of the kind %s, which has a spec of its own", id, ref.Kind)
	}
	return ownership.Spec{
		Ref:        ref,
		Tags:       armclient.FromSDK(input.Tags),
		Marks:      marksOf(input.ManagedBy),
		Attributes: armclient.Located(input.Location),
		Input:      input,
		Err:        err,
	}
}

// typeOf returns the type of a resolved ref, in lower case.
func typeOf(ref ownership.Ref) string {
	return strings.ToLower(armid.ID{Paths: [][]string{strings.Split(ref.Name, "/")}}.Type())
}

// isDisk picks out the type whose managedBy is no manager, but the VM that uses it.
// As a mark, it would make the owner give up on an attached disk, and leak it.
func isDisk(ref ownership.Ref) bool { return typeOf(ref) == "microsoft.compute/disks" }

func (p *Provider) getResource(ctx context.Context, ref ownership.Ref) (ownership.Resource, error) {
	version, err := p.versions.of(ctx, typeOf(ref))
	if err != nil {
		return ownership.Resource{}, err
	}
	var r ownership.Resource
	model, err := armclient.Read[armresources.GenericResource](ctx, p.client, armclient.Request{Path: armid.Address(ref), Version: version})
	if err == nil {
		r, err = genericResource(ref, model)
	} else if errors.Is(err, ownership.ErrRejected) {
		p.versions.forget(typeOf(ref)) // The version may have been retired.
	}
	// What is still being created is neither absent nor ready.
	if errors.Is(err, ownership.ErrNotFound) || err == nil && r.Attributes[AttrProvisioningState] != "Succeeded" && !r.Deleting {
		if err := p.client.Follow(ctx, armclient.CreateSubject(ref)); err != nil {
			return ownership.Resource{}, err
		}
	}
	return r, err
}

func genericResource(ref ownership.Ref, model armresources.GenericResource) (ownership.Resource, error) {
	if model.ID == nil {
		return ownership.Resource{}, armclient.ErrIncomplete
	}
	properties, _ := model.Properties.(map[string]any)
	property := func(name string) string {
		text, _ := properties[name].(string)
		return text
	}
	ref.UID = cmp.Or(property("resourceGuid"), property("vmId"), property("uniqueId"))
	r := describe(ref, model.Location, model.Tags, property("provisioningState"))
	if r.Raw = model; !isDisk(ref) {
		r.Marks = marksOf(model.ManagedBy)
	}
	return r, nil
}

func (p *Provider) createResource(ctx context.Context, spec ownership.Spec, tags ownership.Tags) (ownership.Resource, error) {
	input, err := armclient.Input[armresources.GenericResource](spec)
	if err != nil {
		return ownership.Resource{}, err
	}
	version, err := p.versions.of(ctx, typeOf(spec.Ref))
	if err != nil {
		return ownership.Resource{}, armclient.NotSent(err)
	}
	input.Tags = armclient.ToSDK(tags)
	return armclient.Create(ctx, p.client, armclient.Creation[armresources.GenericResource]{
		Spec: spec,
		Tags: tags,
		Put: p.client.Call(armclient.Request{
			Method: http.MethodPut, Path: armid.Address(spec.Ref), Version: version, Body: input,
			Header: http.Header{"If-None-Match": {"*"}}, // Where a service honours it, the PUT is no upsert.
		}),
		Convert: func(made armresources.GenericResource) (ownership.Resource, error) {
			return genericResource(spec.Ref, made)
		},
		NewIsOK: p.answersOK[typeOf(spec.Ref)],
	})
}

func (p *Provider) resourceBlockers(ctx context.Context, r ownership.Resource) ([]ownership.Blocker, error) {
	if model, _ := r.Raw.(armresources.GenericResource); isDisk(r.Ref) && armclient.Text(model.ManagedBy) != "" {
		return []ownership.Blocker{blocker(*model.ManagedBy)}, nil
	}
	if r.Ref.Parent == "" || !p.versions.mayNest(typeOf(r.Ref)) {
		return nil, nil
	}
	prefix := strings.ToLower(armid.Address(r.Ref)) + "/"
	group := armid.Address(ownership.Ref{Kind: azure.KindResourceGroup, Scope: r.Ref.Scope, Name: r.Ref.Parent})
	return p.contents(ctx, group, func(entry listed) bool {
		return strings.HasPrefix(strings.ToLower(entry.ID), prefix) && !entry.isPart()
	})
}

// isPart reports whether Azure itself nests the resource, which is nothing without its parent.
func (l listed) isPart() bool {
	nested := strings.ToLower(l.Type)
	return slices.Contains([]string{"microsoft.compute/virtualmachines/extensions", "microsoft.hybridcompute/machines/extensions"}, nested) ||
		nested == "microsoft.sql/servers/databases" && strings.HasSuffix(strings.ToLower(l.ID), "/master")
}

func (p *Provider) listResources(ctx context.Context, key string, emit armclient.Emit) error {
	request := armclient.Request{Path: p.client.Root() + "/resources", Version: armclient.ResourcesVersion, Filter: armclient.TagFilter(key)}
	return armclient.Each(ctx, p.client, request, func(model armresources.GenericResource) error {
		ref, err := p.client.RefOf(model.ID)
		switch {
		case errors.Is(err, ownership.ErrInvalid), err == nil && ref.Kind != azure.KindResource:
			return nil // No claim can be bound to it as this kind.
		case err != nil:
			return err
		}
		r, err := genericResource(ref, model)
		// A filtered list may leave the tags out.
		if err == nil && len(r.Tags) == 0 {
			if r, err = p.getResource(ctx, ref); errors.Is(err, ownership.ErrNotFound) {
				return nil
			}
		}
		if err != nil {
			return err
		}
		return emit(r)
	})
}
