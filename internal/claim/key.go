// Package claim reads and writes tag format v1. Everything here is stored in
// users' clouds, so no change may alter what it encodes or accepts.
package claim

import "strings"

const (
	// Prefix starts every tag key that deed reserves.
	Prefix = "deed-"
	// ProtectKey is the tag by which a person stops every delete.
	ProtectKey = "deed-protect"
	// CreationKey is the tag that finds a nameless resource after a crash.
	CreationKey = "deed-key"

	directPrefix    = "deed-by-"
	childPrefix     = "deed-sub-"
	maxInstallation = 40
)

// Reserved reports whether key is deed's. It ignores case, as IAM and Azure do.
func Reserved(key string) bool {
	return len(key) >= len(Prefix) && key[4] == '-' && strings.EqualFold(key[:4], Prefix[:4])
}

// Key is the tag key of an installation's claim on the tagged resource itself.
func Key(installation string) string { return directPrefix + installation }

// ChildKeyPrefix starts the tag keys of an installation's claims on children.
// The child's binding completes the key.
func ChildKeyPrefix(installation string) string { return childPrefix + installation + "." }

// ParseKey splits a claim's tag key. child is empty for a direct claim.
func ParseKey(key string) (installation, child string, ok bool) {
	if installation, ok = strings.CutPrefix(key, directPrefix); ok {
		return installation, "", ValidInstallation(installation)
	}
	if rest, isChild := strings.CutPrefix(key, childPrefix); isChild {
		installation, child, _ = strings.Cut(rest, ".")
		return installation, child, ValidInstallation(installation) && validBinding(child)
	}
	return "", "", false
}

// ValidInstallation reports whether name is 1 to 40 characters of [a-z0-9-].
func ValidInstallation(name string) bool {
	return len(name) <= maxInstallation && installationChars.spells(name)
}

// charset is a set of ASCII characters.
type charset [256]bool

const (
	digits  = "0123456789"
	lowers  = "abcdefghijklmnopqrstuvwxyz"
	letters = lowers + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

var (
	installationChars = newCharset(lowers + digits + "-")
	hexChars          = newCharset(digits + "abcdef")
)

func newCharset(members string) *charset {
	var set charset
	for _, c := range []byte(members) {
		set[c] = true
	}
	return &set
}

// spells reports whether s is not empty and has only members of the set.
func (set *charset) spells(s string) bool {
	for i := range len(s) {
		if !set[s[i]] {
			return false
		}
	}
	return s != ""
}
