package apisix

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/internal/rest"
)

// classify explains the failure of a request whose body was sent.
func classify(reply rest.Reply, method string, sent []byte) error {
	var said struct {
		Message  string `json:"message"`
		ErrorMsg string `json:"error_msg"`
	}
	_ = reply.Body.Decode(&said) // A page from nginx or a proxy has only its status.
	switch {
	case reply.Status == http.StatusNotFound && said.Message == "Key not found" && method != http.MethodPut:
		return ownership.ErrNotFound
	case reply.Status == http.StatusBadRequest && method == http.MethodDelete && strings.Contains(said.ErrorMsg, "is still using it"):
		return &ownership.Error{Reason: ownership.ReasonBlocked, Message: said.ErrorMsg, Blockers: []ownership.Blocker{{Text: said.ErrorMsg}}}
	case method == http.MethodPatch && reply.Status == http.StatusBadRequest:
		// It may quote any part of the stored object, and what to hide in that is unknown.
		return reply.Failure("the gateway refused the stored object with its new labels")
	default:
		return reply.Failure(redact(said.ErrorMsg, sent))
	}
}

// beforeWriting reports the failure of a read on the way to a write that was never sent.
func beforeWriting(err error) error {
	if classified := (*ownership.Error)(nil); errors.As(err, &classified) || errors.Is(err, ownership.ErrNotFound) {
		return err
	}
	return fmt.Errorf("%w: %w", ownership.ErrRejected, err)
}

// redact hides what a schema error quotes from the parts of a body that hold secrets.
func redact(message string, sent []byte) string {
	var body struct {
		Plugins, TLS, Upstream any
	}
	_ = json.Unmarshal(sent, &body)
	secrets := stringsIn([]any{body.Plugins, body.TLS, body.Upstream})
	// The longest go first, so that no part is left of one that contains another.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, "(hidden)")
	}
	message = strings.NewReplacer(pairs...).Replace(message)
	// A pattern's mismatch quotes the value in Lua's own escapes.
	if before, _, quotes := strings.Cut(message, `" with "`); quotes {
		return before + `"`
	}
	return message
}

func stringsIn(value any) []string {
	var found []string
	switch value := value.(type) {
	case string:
		if value != "" {
			found = append(found, value)
		}
	case []any:
		for _, member := range value {
			found = append(found, stringsIn(member)...)
		}
	case map[string]any:
		for _, member := range value {
			found = append(found, stringsIn(member)...)
		}
	}
	return found
}
