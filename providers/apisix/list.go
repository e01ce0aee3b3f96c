package apisix

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"github.com/clouddeed/deed/internal/argument"
	"github.com/clouddeed/deed/ownership"
)

// List implements [ownership.Lister], in one call.
func (p *Provider) List(ctx context.Context, kind, key string) iter.Seq2[ownership.Resource, error] {
	return func(yield func(ownership.Resource, error) bool) {
		entries, err := p.entries(ctx, kind, "?label="+url.QueryEscape(key))
		if err != nil {
			yield(ownership.Resource{}, err)
		}
		for _, e := range entries {
			r, _, err := p.resource(kind, e)
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// entries asks for no pages. They are numbered, so a delete between two of them
// would hide an object, and the gateway reads the whole kind for each anyway.
func (p *Provider) entries(ctx context.Context, kind, query string) ([]entry, error) {
	c, ok := collections[kind]
	if !ok {
		return nil, argument.Invalid("%q is not a kind of APISIX object", kind)
	}
	reply, err := p.client.Do(ctx, http.MethodGet, c.path+query, nil)
	if err != nil {
		return nil, err
	}
	if !reply.OK() {
		return nil, reply.Failure("listing " + c.path)
	}
	var all struct {
		List  table[[]entry] `json:"list"`
		Total *int           `json:"total"`
	}
	if reply.Body.Decode(&all) != nil || all.Total == nil || *all.Total != len(all.List.members) {
		return nil, errors.New("the reply is not a whole list from APISIX 3's Admin API")
	}
	return all.List.members, nil
}

// referrers has the kinds that can refer to each kind.
var referrers = map[string][]string{
	KindService:  {KindRoute},
	KindUpstream: {KindRoute, KindService},
}

// Blockers implements [ownership.Provider]: the routes and services that refer to
// an object. The gateway checks these too, but from a cache that can lag. Other
// referrers, such as stream routes, show when it refuses the delete.
func (p *Provider) Blockers(ctx context.Context, r ownership.Resource) ([]ownership.Blocker, error) {
	var blockers []ownership.Blocker
	for _, kind := range referrers[r.Ref.Kind] {
		entries, err := p.entries(ctx, kind, "")
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			user, o, err := p.resource(kind, e)
			if err != nil {
				return nil, err
			}
			if o.refersTo(r.Ref) {
				blockers = append(blockers, ownership.Blocker{Text: strings.TrimPrefix(kind, "apisix:") + " " + user.Ref.Name, Ref: user.Ref})
			}
		}
	}
	return blockers, nil
}

func (o object) refersTo(ref ownership.Ref) bool {
	if ref.Kind == KindService {
		return o.ServiceID == id(ref.Name)
	}
	var split struct {
		Rules []struct {
			Upstreams []struct {
				ID id `json:"upstream_id"`
			} `json:"weighted_upstreams"`
		} `json:"rules"`
	}
	_ = json.Unmarshal(o.Plugins.members["traffic-split"], &split) // Most have no such plugin.
	for _, rule := range split.Rules {
		for _, upstream := range rule.Upstreams {
			if upstream.ID == id(ref.Name) {
				return true
			}
		}
	}
	return o.UpstreamID == id(ref.Name)
}
