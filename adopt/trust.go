package adopt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/clouddeed/deed/internal/policyjson"
)

// trustStatements returns a policy's statements, each in a canonical form.
func trustStatements(document string) ([]string, error) {
	// IAM returns documents URL-encoded. One that starts with a brace is not, and
	// may have a % of its own.
	if !strings.HasPrefix(strings.TrimSpace(document), "{") {
		decoded, err := url.PathUnescape(document)
		if err == nil && !json.Valid([]byte(decoded)) {
			decoded, err = url.QueryUnescape(document)
		}
		if err != nil {
			return nil, err
		}
		document = decoded
	}
	var policy struct {
		Version   string
		Statement policyjson.List[map[string]json.RawMessage]
	}
	if err := json.Unmarshal([]byte(document), &policy); err != nil {
		return nil, err
	}
	if len(policy.Statement) == 0 {
		return nil, errors.New("it has no statement")
	}
	var canonical []string
	for _, statement := range policy.Statement {
		text, err := canonicalStatement(statement)
		if err != nil {
			return nil, err
		}
		// The language's version matters only to policy variables.
		if strings.Contains(text, "${") {
			text += " in version " + cmp.Or(policy.Version, "2008-10-17")
		}
		canonical = append(canonical, text)
	}
	return canonical, nil
}

// canonicalStatement flattens a statement to sorted paths with sorted values.
func canonicalStatement(statement map[string]json.RawMessage) (string, error) {
	delete(statement, "Sid")
	values := map[string][]string{}
	for element, raw := range statement {
		if err := flatten(values, []string{element}, raw); err != nil {
			return "", fmt.Errorf("in %q: %w", element, err)
		}
	}
	var parts []string
	for path, list := range values {
		slices.Sort(list)
		parts = append(parts, fmt.Sprintf("%s=%q", path, slices.Compact(list)))
	}
	slices.Sort(parts)
	return "{" + strings.Join(parts, " ") + "}", nil
}

var accountRoot = regexp.MustCompile(`^arn:[a-z-]+:iam::(\d{12}):root$`)

func flatten(values map[string][]string, path []string, raw json.RawMessage) error {
	var object map[string]json.RawMessage
	if json.Unmarshal(raw, &object) == nil {
		for key, inner := range object {
			if path[0] == "Condition" && len(path) == 2 {
				key = strings.ToLower(key)
			}
			if err := flatten(values, append(slices.Clip(path), key), inner); err != nil {
				return err
			}
		}
		return nil
	}
	var list policyjson.List[json.RawMessage]
	if err := json.Unmarshal(raw, &list); err != nil {
		return err
	}
	name := strings.Join(path, "/")
	if values[name] == nil {
		values[name] = []string{}
	}
	for _, item := range list {
		var text string
		if json.Unmarshal(item, &text) != nil {
			text = string(item) // IAM reads true and 5 as "true" and "5".
		}
		switch path[0] {
		case "Action", "NotAction":
			text = strings.ToLower(text)
		case "Principal", "NotPrincipal":
			text = accountRoot.ReplaceAllString(text, "$1")
		}
		values[name] = append(values[name], text)
	}
	return nil
}

func firstNotIn(list, other []string) (string, bool) {
	for _, item := range list {
		if !slices.Contains(other, item) {
			return item, true
		}
	}
	return "", false
}
