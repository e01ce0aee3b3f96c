// Package provider is a whole provider, for the queues of an imaginary service.
package provider

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/clouddeed/deed/ownership"
)

// Kind is hashed into every claim, so it can never change.
const Kind = "example:queue"

var validName = regexp.MustCompile(`^[a-z0-9-]{1,63}$`)

// Queues implements ownership.Provider.
type Queues struct{ Client *Client }

// Kinds lists the one kind.
func (Queues) Kinds() []ownership.Kind { return []ownership.Kind{{Name: Kind, Order: 300}} }

// Resolve checks the name before it can reach a URL, and fills in the scope.
func (q Queues) Resolve(_ context.Context, ref ownership.Ref) (ownership.Ref, error) {
	if !validName.MatchString(ref.Name) || ref.Parent != "" || ref.ID != "" {
		return ref, fmt.Errorf("%w: a queue has only a name, which must match %s", ownership.ErrInvalid, validName)
	}
	if ref.Scope != "" && ref.Scope != q.Client.Account {
		return ref, fmt.Errorf("%w: the client is for account %s", ownership.ErrWrongScope, q.Client.Account)
	}
	ref.Scope = q.Client.Account
	return ref, nil
}

// Get reads a queue.
func (q Queues) Get(ctx context.Context, ref ownership.Ref) (ownership.Resource, error) {
	queue, err := q.Client.Get(ctx, ref.Name)
	ref.UID = queue.Serial
	return ownership.Resource{Ref: ref, Tags: queue.Labels, Raw: queue}, classify(err)
}

// Create sends the tags with the create call. It returns none, so deed reads them back.
func (q Queues) Create(ctx context.Context, spec ownership.Spec, tags ownership.Tags) (ownership.Resource, error) {
	if spec.Create != nil {
		return ownership.Resource{}, classify(spec.Create(ctx, tags))
	}
	return ownership.Resource{}, classify(q.Client.Create(ctx, spec.Ref.Name, tags))
}

// SetTag writes one label.
func (q Queues) SetTag(ctx context.Context, r ownership.Resource, key, value string) error {
	return classify(q.Client.Label(ctx, r.Ref.Name, key, &value))
}

// RemoveTag removes one label.
func (q Queues) RemoveTag(ctx context.Context, r ownership.Resource, key string) error {
	return classify(q.Client.Label(ctx, r.Ref.Name, key, nil))
}

// Blockers names the consumers that a delete would break.
func (Queues) Blockers(_ context.Context, r ownership.Resource) (blockers []ownership.Blocker, _ error) {
	for _, consumer := range r.Raw.(Queue).Consumers {
		blockers = append(blockers, ownership.Blocker{Text: "consumer " + consumer})
	}
	return blockers, nil
}

// Delete deletes a queue.
func (q Queues) Delete(ctx context.Context, r ownership.Resource) error {
	return classify(q.Client.Delete(ctx, r.Ref.Name))
}

// classify adds a sentinel only where the service's answer is certain.
func classify(err error) error {
	switch {
	case errors.Is(err, errNoSuchQueue):
		return fmt.Errorf("%w: %w", ownership.ErrNotFound, err)
	case errors.Is(err, errNameTaken):
		return fmt.Errorf("%w: %w", ownership.ErrAlreadyExists, err)
	default:
		return err
	}
}
