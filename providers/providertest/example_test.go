package providertest_test

import (
	"context"
	"fmt"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/fake"
	"github.com/clouddeed/deed/providers/providertest"
)

// In a test, call providertest.Run(t, harness) instead.
func ExampleCheck() {
	err := providertest.Check(context.Background(), providertest.Harness{
		Provider: fake.New(nil),
		NewSpec: func(_ context.Context, name string) (ownership.Spec, error) {
			return ownership.Spec{Ref: ownership.Ref{Kind: "aws:iam:role", Name: name}}, nil
		},
	})
	fmt.Println(err)
	// Output: <nil>
}
