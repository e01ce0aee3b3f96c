package pages_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clouddeed/deed/providers/aws/internal/pages"
)

type page struct {
	items []int
	next  string
}

var errNoSuchPage = errors.New("no such page")

func collect(byToken map[string]page) ([]int, error) {
	return pages.Collect(pages.All(func(token *string) ([]int, *string, error) {
		if token == nil {
			token = new(string)
		}
		p, ok := byToken[*token]
		if !ok {
			return nil, nil, errNoSuchPage
		}
		return p.items, &p.next, nil
	}))
}

func TestEmptyPageDoesNotEndTheList(t *testing.T) {
	items, err := collect(map[string]page{"": {[]int{1}, "a"}, "a": {nil, "b"}, "b": {[]int{2, 3}, ""}})
	require.NoError(t, err)
	assert.Equal(t, []int{1, 2, 3}, items)
}

func TestBrokenListIsAnErrorAndNotAShortList(t *testing.T) {
	items, err := collect(map[string]page{"": {[]int{1}, "a"}})
	assert.ErrorIs(t, err, errNoSuchPage)
	assert.Empty(t, items)

	_, err = collect(map[string]page{"": {nil, "a"}, "a": {nil, "b"}, "b": {nil, "a"}})
	assert.ErrorContains(t, err, "loop")
}
