package ownership

import (
	"fmt"
	"strings"
)

// Mark is a sign that some other manager looks after a resource. A mark stops
// Tag, Adopt and SafeDelete, unless [Options.IsOwnMark] declares it.
type Mark struct {
	// Manager is the name that [Policy.Managers] knows it by, such as "crossplane".
	Manager string `json:"manager"`
	// Key and Value are the tag, or the property, that shows it.
	Key   string `json:"key"`
	Value string `json:"value"`
}

// String names the manager and the sign, safe to print.
func (m Mark) String() string {
	return fmt.Sprintf("%s (%s=%s)", printable(m.Manager), printable(m.Key), printable(m.Value))
}

// markKeys has the tag keys that other managers write. A final * matches any ending.
var markKeys = map[string][]string{
	"ack": {"services.k8s.aws/*"},
	"aks": {"aks-managed-*"},
	"aws-load-balancer-controller": {
		"elbv2.k8s.aws/*", "ingress.k8s.aws/*", "service.k8s.aws/*", "aga.k8s.aws/*", "gateway.k8s.aws.*",
	},
	"cloudformation":   {"aws:cloudformation:*"},
	"cluster-api":      {"sigs.k8s.io/cluster-api-provider-aws/*", "sigs.k8s.io_cluster-api-provider-azure_*"},
	"config-connector": {"managed-by-cnrm", "cnrm-lease-holder-id"},
	"crossplane":       {"crossplane-kind", "crossplane-name", "crossplane-namespace", "crossplane-providerconfig*"},
	"eks":              {"aws:eks:*", "eks:cluster-name", "eks:nodegroup-name"},
	"eksctl":           {"alpha.eksctl.io/*", "eksctl.cluster.k8s.io/*", "eksctl.io/*"},
	// Not karpenter.sh/discovery, which users set on what Karpenter only uses.
	"karpenter": {"karpenter.sh/nodepool", "karpenter.sh/nodeclaim", "karpenter.k8s.aws/ec2nodeclass", "eks:eks-cluster-name"},
	"kops":      {"k8s.io/role/*", "kops.k8s.io/*", "service-account.kops.k8s.io/*"},
	"kubernetes": {
		"kubernetes.io/cluster/*", "kubernetes.io_cluster_*", "kubernetes.io/service-name", "KubernetesCluster",
		"k8s-azure-*", "kubernetes-cluster-name",
	},
}

// terraformTags are conventions among its users: Terraform itself leaves no mark.
var terraformTags = map[string][]string{
	"ManagedBy":  {"terraform", "opentofu"},
	"managed-by": {"terraform", "opentofu"},
	"managed_by": {"terraform", "opentofu"},
	"Terraform":  {"true"},
}

type markRule struct {
	manager  string
	key      string
	isPrefix bool
	value    string // Empty matches any.
}

// markRules is indexed by markSlot, so that most tags cost one look-up.
var markRules = func() (rules [1 << 10][]markRule) {
	add := func(rule markRule) { rules[markSlot(rule.key)] = append(rules[markSlot(rule.key)], rule) }
	for manager, patterns := range markKeys {
		for _, pattern := range patterns {
			key, isPrefix := strings.CutSuffix(pattern, "*")
			add(markRule{manager: manager, key: key, isPrefix: isPrefix})
		}
	}
	for key, values := range terraformTags {
		for _, value := range values {
			add(markRule{manager: "terraform", key: key, value: value})
		}
	}
	return rules
}()

const shortestMarkKey = 8

// markSlot hashes a key's start, ignoring case as IAM and Azure do.
func markSlot(key string) int {
	return (int(key[0]&31)<<5 ^ int(key[2]&31)<<3 ^ int(key[shortestMarkKey-1]&31)) & (1<<10 - 1)
}

// mayBeMark is the test that most tags fail, small enough to be inlined.
func mayBeMark(key string) bool {
	return len(key) >= shortestMarkKey && markRules[markSlot(key)] != nil
}

// managerOf returns the manager that a tag is a mark of, or "". The key has passed mayBeMark.
func managerOf(key, value string) string {
	rules := markRules[markSlot(key)]
	for i := range rules {
		rule := &rules[i]
		// Rules in one slot start alike, so the last byte is the quickest to tell them apart.
		last := len(rule.key) - 1
		if len(key) <= last || key[last]|0x20 != rule.key[last]|0x20 || !rule.isPrefix && len(key) != len(rule.key) {
			continue
		}
		if strings.EqualFold(key[:last+1], rule.key) && (rule.value == "" || strings.EqualFold(value, rule.value)) {
			return rule.manager
		}
	}
	return ""
}
