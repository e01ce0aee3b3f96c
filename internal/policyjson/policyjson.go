// Package policyjson decodes the JSON of IAM's policy language.
package policyjson

import (
	"bytes"
	"encoding/json"
	"slices"
)

// List decodes a JSON list, or a lone value as a list of one.
type List[T any] []T

// UnmarshalJSON implements json.Unmarshaler.
func (l *List[T]) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]T)(l))
}
