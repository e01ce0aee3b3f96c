// Package argument refuses bad arguments the way package ownership does.
package argument

import (
	"fmt"
	"reflect"

	"github.com/clouddeed/deed/ownership"
)

// Invalid returns an error that matches [ownership.ErrInvalid].
func Invalid(format string, args ...any) error {
	return &ownership.Error{Reason: ownership.ReasonInvalid, Message: fmt.Sprintf(format, args...)}
}

// IsNil reports whether an interface is nil, or holds a nil pointer.
func IsNil(given any) bool {
	value := reflect.ValueOf(given)
	return given == nil || value.Kind() == reflect.Pointer && value.IsNil()
}
