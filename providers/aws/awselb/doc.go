// Package awselb is the provider of Elastic Load Balancing's kinds: classic load
// balancers, and the load balancers and target groups of version 2. Package aws
// has their kinds and refs.
//
// Each is addressed by name. Those of version 2 also have their ARN as their ID
// and UID; a classic balancer's UID is its creation time. A read costs two calls,
// since tags are described apart.
//
// Creating a name that exists succeeds if the settings are equal, so Create checks
// that what it got is new. A spec's Create callback gets the same check, except
// that it cannot be told how old the resource is.
//
// Resource.Raw is the SDK's description: a LoadBalancerDescription of the classic
// API, or a LoadBalancer or TargetGroup of version 2.
package awselb
