package ownership

import "github.com/clouddeed/deed/internal/claim"

// Owner names the object that a resource belongs to. It has no UID, so an
// object that is restored or moved is still the owner.
type Owner struct {
	// Kind is required. Add the API group if two kinds could share a name.
	Kind string
	// Namespace is empty for an object of cluster scope.
	Namespace string
	// Name is required.
	Name string
}

// String returns the owner as claims spell it: kind/namespace/name, ending in a
// hash if that is too long for a tag or has characters that a cloud refuses.
func (o Owner) String() string { return claim.EncodeOwner(o.Kind, o.Namespace, o.Name) }

func (o Owner) validate() error {
	if o.Kind == "" || o.Name == "" {
		return invalid("an owner needs a kind and a name, but has kind %q and name %q", o.Kind, o.Name)
	}
	return nil
}

func validateInstallation(name string) error {
	if !claim.ValidInstallation(name) {
		return invalid("installation %q must be 1 to 40 characters of a-z, 0-9 and -", name)
	}
	return nil
}
