package claim

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

const (
	// maxOwner is what the longest other fields leave of 255 characters. The
	// limit holds in every state, so that an owner has one encoding.
	maxOwner = 175

	plain = letters + digits + "_.:-@"
	// These two are not plain, so no plain owner can pass for a hashed one.
	standIn  = '='
	hashSign = "+"
)

var (
	plainChars   = newCharset(plain)
	encodedChars = newCharset(plain + "/" + string(standIn) + hashSign)
)

// EncodeOwner returns kind/namespace/name. If that is too long, or has a
// character that some cloud refuses, it ends in a hash of the whole instead.
func EncodeOwner(kind, namespace, name string) string {
	text := readable(kind) + "/" + readable(namespace) + "/" + readable(name)
	if len(text) <= maxOwner && !strings.ContainsRune(text, standIn) {
		return text
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s%d:%s%d:%s", len(kind), kind, len(namespace), namespace, len(name), name))
	suffix := hashSign + hex.EncodeToString(sum[:16])
	return text[:min(len(text), maxOwner-len(suffix))] + suffix
}

// DecodeOwner undoes EncodeOwner. exact is false for a hashed owner, whose
// parts may be cut short or altered.
func DecodeOwner(encoded string) (kind, namespace, name string, exact bool) {
	text, _, hashed := strings.Cut(encoded, hashSign)
	kind, text, _ = strings.Cut(text, "/")
	namespace, name, _ = strings.Cut(text, "/")
	return kind, namespace, name, !hashed && EncodeOwner(kind, namespace, name) == encoded
}

// OwnerKind returns the kind of an encoded owner.
func OwnerKind(encoded string) string {
	kind, _, _ := strings.Cut(encoded, "/")
	return kind
}

// ValidOwner reports whether encoded may stand in a claim.
func ValidOwner(encoded string) bool {
	return len(encoded) <= maxOwner && encodedChars.spells(encoded)
}

func readable(part string) string {
	return strings.Map(func(r rune) rune {
		if r < 0x80 && plainChars[r] {
			return r
		}
		return standIn
	}, part)
}
