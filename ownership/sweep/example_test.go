package sweep_test

import (
	"context"
	"fmt"
	"time"

	"github.com/clouddeed/deed/adopt"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/ownership/sweep"
	"github.com/clouddeed/deed/providers/fake"
)

func Example() {
	ctx := context.Background()
	cloud := fake.New(nil)
	manager, _ := ownership.New("prod-eu", &ownership.Options{Now: cloud.Now}, cloud)
	for _, name := range []string{"live", "vanished"} {
		spec := ownership.Spec{Ref: ownership.Ref{Kind: "aws:iam:role", Name: name}}
		_, _ = adopt.OrCreate(ctx, manager.For(ownership.Owner{Kind: "Role", Name: name}), spec, adopt.Never())
	}

	roles := sweep.Source{List: func(context.Context) ([]ownership.Owner, error) {
		return []ownership.Owner{{Kind: "Role", Name: "live"}}, nil // From the API server.
	}}
	sweeper, _ := sweep.New(manager, map[string]sweep.Source{"Role": roles}, &sweep.Options{Delete: true, Grace: time.Hour})

	for range 2 {
		report, _ := sweeper.Pass(ctx)
		orphan := report.Orphans[0]
		fmt.Println(orphan.Ref, orphan.Action, len(cloud.Resources()))
		cloud.Advance(time.Hour)
	}
	// Output:
	// aws:iam:role vanished InGrace 2
	// aws:iam:role vanished Tried 1
}
