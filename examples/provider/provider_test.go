package provider_test

import (
	"context"
	"testing"

	"github.com/clouddeed/deed/examples/provider"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/providertest"
)

func TestConformance(t *testing.T) {
	client := &provider.Client{Account: "shop"}
	providertest.Run(t, providertest.Harness{
		Provider: provider.Queues{Client: client},
		NewSpec: func(_ context.Context, name string) (ownership.Spec, error) {
			return ownership.Spec{Ref: ownership.Ref{Kind: provider.Kind, Name: name}, Tags: ownership.Tags{"team": "shop"}}, nil
		},
		OtherScope: "bank",
		Malformed:  []ownership.Ref{{Kind: provider.Kind, Name: "../x"}},
		Block: func(ctx context.Context, r ownership.Resource) (func(context.Context) error, error) {
			unblock := func(ctx context.Context) error { return client.Subscribe(ctx, r.Ref.Name) }
			return unblock, client.Subscribe(ctx, r.Ref.Name, "billing")
		},
	})
}
