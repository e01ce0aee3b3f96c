package kubernetes

import (
	"fmt"
	"net/http"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/internal/rest"
)

// status is how the API server itself explains a reply.
type status struct {
	Kind    string `json:"kind"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Details struct {
		Name  string `json:"name"`
		Group string `json:"group"`
		Kind  string `json:"kind"` // In a NotFound, the resource.
	} `json:"details"`
}

func statusOf(body rest.Private) (status, bool) {
	var s status
	if body.Decode(&s) != nil || s.Kind != "Status" {
		return status{}, false
	}
	return s, true
}

func classify(reply rest.Reply, at address) error {
	s, _ := statusOf(reply.Body)
	switch {
	case reply.Status == http.StatusNotFound && s.Reason == "NotFound" && s.Details.Name != "":
		if s.Details.Name == at.name && s.Details.Group == at.Group && s.Details.Kind == at.Resource {
			return fmt.Errorf("%w: %s", ownership.ErrNotFound, s.Message)
		}
		return reply.Failure(s.Message) // Something else is missing, such as the namespace.
	case reply.Status == http.StatusNotFound:
		return reply.Failure(fmt.Sprintf("%s is not served, which says nothing about its objects: "+
			"its CRD or version is missing, its namespace is wrongly given or left out, or a proxy answered", at.collection()))
	case reply.Status == http.StatusConflict && s.Reason == "AlreadyExists":
		return fmt.Errorf("%w: %s", ownership.ErrAlreadyExists, s.Message)
	case reply.Status == http.StatusConflict && s.Reason == "Conflict":
		// A precondition failed, so nothing was written, and a fresh read will do.
		return &ownership.Error{Reason: ownership.ReasonInProgress, Message: "it changed since it was read", Err: reply.Failure(s.Message)}
	default:
		return reply.Failure(s.Message)
	}
}
