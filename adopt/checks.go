package adopt

import (
	"fmt"
	"strings"

	"github.com/clouddeed/deed/ownership"
)

// SameVPC requires a security group, or another AWS resource, to be in the VPC.
func SameVPC(id string) ownership.Check {
	return func(r ownership.Resource) error {
		if actual := r.Attributes[ownership.AttrVPC]; actual != id || id == "" {
			return fmt.Errorf("it is in the VPC %q, not %q", actual, id)
		}
		return nil
	}
}

// SameLocation requires an Azure resource to be in the location, which may be
// written as "West Europe" or "westeurope".
func SameLocation(location string) ownership.Check {
	compact := func(s string) string { return strings.ReplaceAll(s, " ", "") }
	return func(r ownership.Resource) error {
		if actual := r.Attributes[ownership.AttrLocation]; !strings.EqualFold(compact(actual), compact(location)) || actual == "" {
			return fmt.Errorf("it is in the location %q, not %q", actual, location)
		}
		return nil
	}
}

// SameTrustPolicy requires an IAM role's trust policy to mean the same as the
// document. URL-encoding, white space, order, repeats, Sid, the case of actions
// and condition keys, a string for a list of one, and an account ID for its root
// ARN make no difference. Statements that are split or merged do.
func SameTrustPolicy(document string) ownership.Check {
	return func(r ownership.Resource) error {
		want, err := trustStatements(document)
		if err != nil {
			return fmt.Errorf("the wanted trust policy cannot be read: %w", err)
		}
		actual, err := trustStatements(r.Attributes[ownership.AttrTrustPolicy])
		if err != nil {
			return fmt.Errorf("its trust policy cannot be read: %w", err)
		}
		if extra, ok := firstNotIn(actual, want); ok {
			return fmt.Errorf("its trust policy has the unwanted statement %s", extra)
		}
		if missing, ok := firstNotIn(want, actual); ok {
			return fmt.Errorf("its trust policy lacks the statement %s", missing)
		}
		return nil
	}
}
