package armclient

import (
	"context"
	"net/http"
	"strings"

	"github.com/clouddeed/deed/internal/argument"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/azure/internal/armid"
)

// takenCodes are how a PUT says that something else has the name, or the grant.
var takenCodes = map[string]bool{
	"InvalidResourceGroupLocation": true, "InvalidResourceLocation": true,
	"PreconditionFailed": true, "RoleAssignmentExists": true,
}

// Creation is the PUT of a resource whose SDK model is T.
type Creation[T any] struct {
	Spec ownership.Spec
	Tags ownership.Tags
	// Put sends it, unless the spec has a callback.
	Put func(context.Context) error
	// Answer, if set, is where Put leaves the answer that the SDK has decoded already.
	Answer *T
	// Convert reads the answer.
	Convert func(T) (ownership.Resource, error)
	// NewIsOK is for a type that answers 200 for a new resource too.
	NewIsOK bool
}

// CreateSubject is the subject of a create, for [Client.Follow].
func CreateSubject(ref ownership.Ref) string { return "create " + armid.Address(ref) }

// Create sends a PUT, which is an upsert, and tells a new resource from an old one.
func Create[T any](ctx context.Context, c *Client, creation Creation[T]) (ownership.Resource, error) {
	spec, put := creation.Spec, creation.Put
	if spec.Create != nil {
		put = func(ctx context.Context) error { return spec.Create(ctx, creation.Tags) }
	}
	reply, err := c.Write(ctx, CreateSubject(spec.Ref), put)
	unread := ownership.Resource{Ref: spec.Ref, Address: armid.Address(spec.Ref)}
	switch {
	case reply.Status == http.StatusOK && !creation.NewIsOK && reply.isPutOf(unread.Address):
		// The status is enough. Even if the body was cut, the claim must come off.
		unread.Upserted = true
		return unread, nil
	case takenCodes[answerOf(err).ErrorCode]:
		return ownership.Resource{}, reclassify(err, ownership.ErrAlreadyExists)
	case err != nil:
		return ownership.Resource{}, NotGone(err)
	case spec.Create != nil:
		return unread, nil
	}
	answer := creation.Answer
	if answer == nil {
		decoded, err := decode[T](reply.response)
		if err != nil {
			return unread, nil //nolint:nilerr // The create did happen, and the caller reads it.
		}
		answer = &decoded
	}
	if made, err := creation.Convert(*answer); err == nil {
		return made, nil
	}
	return unread, nil
}

func (r Reply) isPutOf(id string) bool {
	req := r.response.Request
	return req == nil || req.Method == http.MethodPut && strings.HasSuffix(strings.ToLower(req.URL.Path), strings.ToLower(id))
}

// Input returns a spec's input. A spec with a callback needs none.
func Input[T any](spec ownership.Spec) (T, error) {
	input, ok := spec.Input.(T)
	if !ok && spec.Create == nil {
		return input, argument.Invalid("the spec's input is %T, not %T", spec.Input, input)
	}
	return input, nil
}

// placeholder is the subscription in which a ref without one is validated.
const placeholder = "00000000-0000-0000-0000-000000000000"

// CheckRef validates a ref that has no scope yet.
func CheckRef(ref ownership.Ref) error {
	_, err := armid.Resolve(ref, placeholder)
	return err
}

// Located returns the attributes of a resource in a location, however that is spelled.
func Located(location *string) ownership.Attributes {
	attributes := ownership.Attributes{}
	if name := Text(location); name != "" {
		attributes[ownership.AttrLocation] = strings.ToLower(strings.ReplaceAll(name, " ", ""))
	}
	return attributes
}

// CheckLocation refuses an input without a location.
func CheckLocation(location *string) error {
	if Text(location) == "" {
		return argument.Invalid("the input has no Location")
	}
	return nil
}
