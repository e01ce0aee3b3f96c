// Package kinds lists the built-in kinds in one place, so that their delete
// order holds across providers and the fake treats them as the real ones do.
package kinds

import (
	"slices"

	"github.com/clouddeed/deed/ownership"
)

// Kind names are hashed into claims, so they never change.
const (
	Role                = "aws:iam:role"
	Policy              = "aws:iam:policy"
	InstanceProfile     = "aws:iam:instance-profile"
	OIDCProvider        = "aws:iam:oidc-provider"
	SecurityGroup       = "aws:ec2:security-group"
	SecurityGroupRule   = "aws:ec2:security-group-rule"
	Volume              = "aws:ec2:volume"
	ElasticIP           = "aws:ec2:elastic-ip"
	NetworkInterface    = "aws:ec2:network-interface"
	Subnet              = "aws:ec2:subnet"
	VPC                 = "aws:ec2:vpc"
	LaunchTemplate      = "aws:ec2:launch-template"
	ClassicLoadBalancer = "aws:elb:classic-load-balancer"
	LoadBalancer        = "aws:elb:load-balancer"
	TargetGroup         = "aws:elb:target-group"

	Identity            = "azure:identity"
	FederatedCredential = "azure:federated-credential" //nolint:gosec // A kind's name, not a credential.
	IdentityAttachment  = "azure:identity-attachment"
	RoleAssignment      = "azure:role-assignment"
	ResourceGroup       = "azure:resource-group"
	AzureResource       = "azure:resource"

	KubernetesObject = "kubernetes:object"

	Consumer = "apisix:consumer"
	Route    = "apisix:route"
	Service  = "apisix:service"
	Upstream = "apisix:upstream"
)

// The gaps leave room for users' own kinds.
var table = []ownership.Kind{
	{Name: KubernetesObject, Order: 100},

	{Name: Route, Order: 100},
	{Name: Consumer, Order: 100},
	{Name: Service, Order: 200},
	{Name: Upstream, Order: 300},

	{Name: ClassicLoadBalancer, Order: 100},
	{Name: LoadBalancer, Order: 100},
	{Name: LaunchTemplate, Order: 100},
	{Name: TargetGroup, Order: 200},
	{Name: Volume, Order: 200},
	{Name: NetworkInterface, Order: 200},
	{Name: ElasticIP, Order: 300},
	{Name: SecurityGroupRule, Order: 300},
	{Name: SecurityGroup, Order: 400},
	{Name: Subnet, Order: 500},
	{Name: VPC, Order: 600},

	{Name: InstanceProfile, Order: 200},
	{Name: Role, Order: 300},
	{Name: Policy, Order: 400},
	{Name: OIDCProvider, Order: 400},

	{Name: RoleAssignment, Order: 100},
	{Name: FederatedCredential, Order: 200, Child: true},
	{Name: IdentityAttachment, Order: 200, Child: true},
	{Name: AzureResource, Order: 300},
	{Name: Identity, Order: 400},
	{Name: ResourceGroup, Order: 600},
}

// All returns every built-in kind.
func All() []ownership.Kind { return slices.Clone(table) }

// Named returns the built-in kinds that have the given names.
func Named(names ...string) []ownership.Kind {
	return slices.DeleteFunc(All(), func(k ownership.Kind) bool { return !slices.Contains(names, k.Name) })
}
