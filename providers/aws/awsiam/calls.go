package awsiam

import (
	"errors"
	"iter"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/aws/internal/awscall"
)

const noSuchEntity = "NoSuchEntity"

var (
	absentCodes = awscall.Codes{noSuchEntity: ownership.ErrNotFound}
	createCodes = awscall.Codes{"EntityAlreadyExists": ownership.ErrAlreadyExists}
	tagCodes    = awscall.Codes{noSuchEntity: ownership.ErrNotFound, "LimitExceeded": ownership.ErrTagsFull}

	errIncomplete = errors.New("IAM's reply is incomplete")
)

// partError classifies the removal of a part. IAM's "absent" may be about
// the part, so it is left to the final delete to say that the whole is gone.
func partError(err error) error {
	if awscall.HasCode(err, noSuchEntity) {
		return nil
	}
	return awscall.WriteError(err, nil)
}

// deleteError classifies the final call of a delete. A conflict after parts were
// removed is most likely lag, and "blocked" would say that nothing had changed.
// If there is a new blocker, the next try names it.
func deleteError(err error, partsRemoved int) error {
	conflict := ownership.ErrBlocked
	if partsRemoved > 0 {
		conflict = awscall.ErrRetryLater
	}
	return awscall.WriteError(err, awscall.Codes{noSuchEntity: ownership.ErrNotFound, "DeleteConflict": conflict})
}

// pageSize is the most that IAM gives in one page.
func pageSize() *int32 { return sdk.Int32(1000) }

// page is one reply of a list call.
type page[T any] struct {
	items     []T
	truncated bool
	marker    *string
}

// paged yields the items of every page, and stops after an error. The SDK's
// paginators would end quietly at a truncated page that has no marker.
func paged[T any](codes awscall.Codes, fetch func(marker *string) (page[T], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		for marker := (*string)(nil); ; {
			p, err := fetch(marker)
			if err != nil {
				yield(none, awscall.ReadError(err, codes))
				return
			}
			for _, item := range p.items {
				if !yield(item, nil) {
					return
				}
			}
			if !p.truncated {
				return
			}
			if next := sdk.ToString(p.marker); next == "" || next == sdk.ToString(marker) {
				yield(none, errIncomplete)
				return
			}
			marker = p.marker
		}
	}
}

// collect reads a whole list, so that nothing is removed while it is being paged.
func collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

// resources turns listed items into resources, and passes over those that have
// gone since they were listed.
func resources[T any](items iter.Seq2[T, error], read func(T) (ownership.Resource, error)) iter.Seq2[ownership.Resource, error] {
	return func(yield func(ownership.Resource, error) bool) {
		for item, err := range items {
			var r ownership.Resource
			if err == nil {
				if r, err = read(item); errors.Is(err, ownership.ErrNotFound) {
					continue
				}
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// named returns what every kind's resource has, unless a reply lacks some of it.
func named(kind, scope string, name, uid, arn *string) (ownership.Resource, error) {
	r := ownership.Resource{Ref: refOf(kind, scope, name, uid), Address: sdk.ToString(arn)}
	if r.Ref.Name == "" || r.Ref.UID == "" || r.Address == "" {
		return ownership.Resource{}, errIncomplete
	}
	return r, nil
}

func refOf(kind, scope string, name, uid *string) ownership.Ref {
	return ownership.Ref{Kind: kind, Scope: scope, Name: sdk.ToString(name), UID: sdk.ToString(uid)}
}
