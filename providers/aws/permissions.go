package aws

// permissions is what one kind's provider calls. Actions lack their service.
type permissions struct {
	service string
	// resources are patterns for the last field of the kind's ARNs.
	resources []string
	// read has the actions that get, list and find blockers.
	read []string
	// readEC2 has those of an IAM kind that are EC2's.
	readEC2 []string
	// create is also authorised against the resource types in uses.
	create, uses []string
	tag, untag   string
	// strip removes a resource's parts on the way to delete.
	strip, delete []string
}

var (
	authorizeRule = []string{"AuthorizeSecurityGroupEgress", "AuthorizeSecurityGroupIngress"}
	revokeRule    = []string{"RevokeSecurityGroupEgress", "RevokeSecurityGroupIngress"}
)

var permissionsOf = map[string]permissions{
	KindRole: iamKind("role", "Role", permissions{
		read:  []string{"GetAccountAuthorizationDetails", "ListAttachedRolePolicies", "ListInstanceProfilesForRole", "ListRolePolicies"},
		strip: []string{"DeleteRolePolicy", "DetachRolePolicy"},
	}),
	KindPolicy: iamKind("policy", "Policy", permissions{
		read:  []string{"ListEntitiesForPolicy", "ListPolicies", "ListPolicyVersions"},
		strip: []string{"DeletePolicyVersion"},
	}),
	KindInstanceProfile: iamKind("instance-profile", "InstanceProfile", permissions{
		read:    []string{"ListInstanceProfiles"},
		readEC2: []string{"DescribeIamInstanceProfileAssociations"},
		strip:   []string{"RemoveRoleFromInstanceProfile"},
	}),
	KindOIDCProvider: iamKind("oidc-provider", "OpenIDConnectProvider", permissions{
		read: []string{"ListOpenIDConnectProviders", "ListRoles"},
	}),

	KindSecurityGroup: ec2Kind("security-group", permissions{
		read:   []string{"DescribeNetworkInterfaces", "DescribeSecurityGroupRules", "DescribeSecurityGroups"},
		create: []string{"CreateSecurityGroup"}, uses: []string{"vpc"},
		strip: revokeRule, delete: []string{"DeleteSecurityGroup"},
	}),
	// Adding and revoking a rule are authorised against its group: see ruleStatement.
	KindSecurityGroupRule: ec2Kind("security-group-rule", permissions{
		read:   []string{"DescribeSecurityGroupRules"},
		create: authorizeRule,
	}),
	KindVolume: ec2Kind("volume", permissions{
		read:   []string{"DescribeVolumes"},
		create: []string{"CreateVolume"}, uses: []string{"snapshot"},
		delete: []string{"DeleteVolume"},
	}),
	KindElasticIP: ec2Kind("elastic-ip", permissions{
		read:   []string{"DescribeAddresses", "DescribeNetworkInterfaces"},
		create: []string{"AllocateAddress"}, uses: []string{"ipam-pool", "ipv4pool-ec2"},
		delete: []string{"ReleaseAddress"},
	}),
	KindNetworkInterface: ec2Kind("network-interface", permissions{
		read:   []string{"DescribeNetworkInterfaces"},
		create: []string{"CreateNetworkInterface"}, uses: []string{"security-group", "subnet"},
		delete: []string{"DeleteNetworkInterface"},
	}),
	KindSubnet: ec2Kind("subnet", permissions{
		read:   []string{"DescribeNetworkInterfaces", "DescribeSubnets"},
		create: []string{"CreateSubnet"}, uses: []string{"ipam-pool", "vpc"},
		delete: []string{"DeleteSubnet"},
	}),
	KindVPC: ec2Kind("vpc", permissions{
		read: []string{
			"DescribeInternetGateways", "DescribeNetworkAcls", "DescribeRouteTables", "DescribeSecurityGroupRules",
			"DescribeSecurityGroups", "DescribeSubnets", "DescribeVpcEndpoints", "DescribeVpcPeeringConnections", "DescribeVpcs",
		},
		create: []string{"CreateVpc"}, uses: []string{"ipam-pool", "ipv6pool-ec2"},
		delete: []string{"DeleteVpc"},
	}),
	KindLaunchTemplate: ec2Kind("launch-template", permissions{
		read:   []string{"DescribeLaunchTemplates", "DescribeTags"},
		create: []string{"CreateLaunchTemplate"},
		delete: []string{"DeleteLaunchTemplate"},
	}),

	KindClassicLoadBalancer: elbKind("LoadBalancer", permissions{
		resources: []string{"loadbalancer/*"},
	}),
	KindLoadBalancer: elbKind("LoadBalancer", permissions{
		resources: []string{"loadbalancer/app/*", "loadbalancer/gwy/*", "loadbalancer/net/*"},
		read:      []string{"DescribeLoadBalancerAttributes"},
	}),
	KindTargetGroup: elbKind("TargetGroup", permissions{
		resources: []string{"targetgroup/*"},
		read:      []string{"DescribeLoadBalancers"},
	}),
}

func iamKind(resourceType, noun string, p permissions) permissions {
	p.service, p.resources = serviceIAM, []string{resourceType + "/*"}
	p.read = append(p.read, "Get"+noun)
	p.create, p.delete = []string{"Create" + noun}, []string{"Delete" + noun}
	p.tag, p.untag = "Tag"+noun, "Untag"+noun
	return p
}

func ec2Kind(resourceType string, p permissions) permissions {
	p.service, p.resources = serviceEC2, []string{resourceType + "/*"}
	p.tag, p.untag = "CreateTags", "DeleteTags"
	return p
}

func elbKind(noun string, p permissions) permissions {
	p.service = serviceELB
	p.read = append(p.read, "Describe"+noun+"s", "DescribeTags")
	p.create, p.delete = []string{"Create" + noun}, []string{"Delete" + noun}
	p.tag, p.untag = "AddTags", "RemoveTags"
	return p
}
