package ownership

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clouddeed/deed/internal/claim"
)

// view is what a resource's tags say, before any rule is applied. Its lists are
// sorted, so that no decision depends on the order of a map.
type view struct {
	own        claimTag   // Under this installation's key, whichever object's it is.
	others     []claimTag // Other installations' claims.
	children   []claimTag // Claims on children. One that does not parse has no State.
	unreadable []string   // Keys of the other reserved tags that do not parse.
	marks      []Mark
	protected  bool
	binding    claim.Binding
}

// scan fills in v in one pass over the tags. It is on the path of every reconcile.
func (v *view) scan(r *Resource, isChild bool, installation string) {
	*v = view{binding: r.Ref.digest().Binding()}
	for key, value := range r.Tags {
		if claim.Reserved(key) {
			v.addReserved(r, isChild, installation, key, value)
		} else if !isChild && mayBeMark(key) { // A child's tags, marks included, are its parent's.
			if manager := managerOf(key, value); manager != "" {
				v.marks = appendFew(v.marks, Mark{Manager: manager, Key: key, Value: value})
			}
		}
	}
	for _, mark := range r.Marks {
		v.marks = appendFew(v.marks, mark)
	}
	slices.SortFunc(v.others, func(a, b claimTag) int { return cmp.Compare(a.installation, b.installation) })
	slices.SortFunc(v.children, func(a, b claimTag) int { return cmp.Compare(a.key, b.key) })
	slices.SortFunc(v.marks, func(a, b Mark) int { return cmp.Compare(a.Key, b.Key) })
	slices.Sort(v.unreadable)
}

func (v *view) addReserved(r *Resource, isChild bool, installation, key, value string) {
	if key == claim.CreationKey {
		return
	}
	holder, child, keyOK := claim.ParseKey(key)
	if !keyOK && strings.EqualFold(key, claim.ProtectKey) {
		v.protected = true
		return
	}
	parsed, valueOK := claim.Parse(value)
	tag := claimTag{key: key, installation: holder, Value: parsed}
	switch {
	case isChild && !strings.EqualFold(key[max(len(key)-len(v.binding), 0):], string(v.binding[:])):
		// It is about the parent, or about another child.
	case !isChild && keyOK && child != "":
		v.children = appendFew(v.children, tag)
	case !keyOK || !valueOK:
		v.unreadable = appendFew(v.unreadable, key)
	case !v.binds(r, parsed.Binding):
		// It was copied from another resource, so it claims nothing here.
	case holder == installation:
		v.own = tag
	default:
		v.others = appendFew(v.others, tag)
	}
}

func (v *view) binds(r *Resource, binding string) bool {
	if binding == string(v.binding[:]) {
		return true
	}
	// A nameless resource is bound to its creation key until it is rebound to its ID.
	key, ok := r.Tags[claim.CreationKey]
	if !ok || r.Ref.Name != "" {
		return false
	}
	byKey := claim.ByKey(r.Ref.Kind, r.Ref.Scope, key).Binding()
	return binding == string(byKey[:])
}

// other returns the first of the other installations' claims that matches.
func (v *view) other(matches func(claimTag) bool) (claimTag, bool) {
	if i := slices.IndexFunc(v.others, matches); i >= 0 {
		return v.others[i], true
	}
	return claimTag{}, false
}

// appendFew is append, with one allocation for any list of the usual length.
func appendFew[T any](list []T, item T) []T {
	if list == nil {
		list = make([]T, 0, 4)
	}
	return append(list, item)
}
