package awselb

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/aws/internal/awscall"
	"github.com/clouddeed/deed/providers/aws/internal/pages"
)

const (
	pageSize = 400
	tagBatch = 20
)

// Get implements [ownership.Provider].
func (p *Provider) Get(ctx context.Context, ref ownership.Ref) (ownership.Resource, error) {
	a, err := p.apiOf(ref.Kind)
	if err != nil {
		return ownership.Resource{}, err
	}
	if ref.Name == "" && ref.ID == "" {
		return ownership.Resource{}, checkName(ref.Name)
	}
	found, _, err := a.describe(ctx, ref, nil)
	if err != nil {
		return ownership.Resource{}, awscall.ReadError(err, absence(a))
	}
	// Absence is an error code, so an empty list proves nothing.
	if len(found) != 1 {
		return ownership.Resource{}, fmt.Errorf("the reply describes %d resources, not one", len(found))
	}
	// The tags are read last, since the verdict rests on them.
	if err := readTags(ctx, a, found); err != nil {
		return ownership.Resource{}, err
	}
	return found[0], nil
}

// readTags fills in the tags of up to tagBatch resources.
func readTags(ctx context.Context, a api, batch []ownership.Resource) error {
	handles := make([]string, len(batch))
	for i, r := range batch {
		handles[i] = handle(r.Ref)
	}
	tags, err := a.tags(ctx, handles)
	if err != nil {
		return awscall.ReadError(err, absence(a))
	}
	for i := range batch {
		if batch[i].Tags = tags[handles[i]]; batch[i].Tags == nil {
			return fmt.Errorf("the reply leaves out the tags of %q", handles[i])
		}
	}
	return nil
}

// List implements [ownership.Lister]. No call filters by tag, so it costs one
// call for each page of 400, and one for the tags of each 20.
func (p *Provider) List(ctx context.Context, kind, key string) iter.Seq2[ownership.Resource, error] {
	return pages.All(func(marker *string) ([]ownership.Resource, *string, error) {
		a, err := p.apiOf(kind)
		if err != nil {
			return nil, nil, err
		}
		scope, err := p.account.Resolve(ctx, ownership.Ref{Kind: kind})
		if err != nil {
			return nil, nil, err
		}
		page, next, err := a.describe(ctx, scope, marker)
		if err != nil {
			return nil, nil, awscall.ReadError(err, nil)
		}
		for batch := range slices.Chunk(page, tagBatch) {
			if err := readListedTags(ctx, a, batch); err != nil {
				return nil, nil, err
			}
		}
		return slices.DeleteFunc(page, func(r ownership.Resource) bool { _, ok := r.Tags[key]; return !ok }), next, nil
	})
}

// readListedTags leaves the tags of a resource nil if it has gone since it was
// listed. That fails its whole batch, which is then read in halves.
func readListedTags(ctx context.Context, a api, batch []ownership.Resource) error {
	err := readTags(ctx, a, batch)
	switch {
	case !errors.Is(err, ownership.ErrNotFound):
		return err
	case len(batch) == 1:
		return nil
	}
	if err := readListedTags(ctx, a, batch[:len(batch)/2]); err != nil {
		return err
	}
	return readListedTags(ctx, a, batch[len(batch)/2:])
}

func inVPC(id *string) ownership.Attributes {
	if sdk.ToString(id) == "" {
		return nil
	}
	return ownership.Attributes{ownership.AttrVPC: *id}
}

// selection is the names, ARNs and page size that describe a ref.
func selection(ref ownership.Ref) (names, arns []string, size *int32) {
	switch {
	case ref.ID != "":
		return nil, []string{ref.ID}, nil
	case ref.Name != "":
		return []string{ref.Name}, nil, nil
	default:
		return nil, nil, sdk.Int32(pageSize)
	}
}
