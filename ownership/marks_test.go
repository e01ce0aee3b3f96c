package ownership_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clouddeed/deed/adopt"
	"github.com/clouddeed/deed/ownership"
)

func TestMarksAreRecognised(t *testing.T) {
	owner := newWorld(t).as("prod")
	for tag, manager := range map[string]string{
		"kubernetes.io/cluster/x=owned":                          "kubernetes",
		"kubernetes.io/cluster/x=shared":                         "kubernetes",
		"KubernetesCluster=x":                                    "kubernetes",
		"k8s-azure-service=ns/x":                                 "kubernetes",
		"sigs.k8s.io/cluster-api-provider-aws/cluster/x=owned":   "cluster-api",
		"sigs.k8s.io_cluster-api-provider-azure_cluster_x=owned": "cluster-api",
		"elbv2.k8s.aws/cluster=x":                                "aws-load-balancer-controller",
		"gateway.k8s.aws.alb/stack=x":                            "aws-load-balancer-controller",
		"services.k8s.aws/controller-version=iam-1":              "ack",
		"Crossplane-Kind=role":                                   "crossplane",
		"karpenter.sh/nodepool=x":                                "karpenter",
		"aws:eks:cluster-name=x":                                 "eks",
		"aws:cloudformation:stack-name=x":                        "cloudformation",
		"alpha.eksctl.io/cluster-name=x":                         "eksctl",
		"kops.k8s.io/instancegroup=x":                            "kops",
		"aks-managed-cluster-name=x":                             "aks",
		"managed-by-cnrm=true":                                   "config-connector",
		"ManagedBy=OpenTofu":                                     "terraform",
		"terraform=True":                                         "terraform",

		"karpenter.sh/discovery=x": "",
		"kubernetes.io/role/elb=1": "",
		"ManagedBy=platform-team":  "",
		"cloud-nuke-after=x":       "",
		"service=shop":             "",
		"=":                        "",
	} {
		key, value, _ := strings.Cut(tag, "=")
		verdict := owner.Judge(ownership.Resource{Ref: role, Tags: ownership.Tags{key: value}})
		assert.Equal(t, manager, verdict.Mark.Manager, tag)
	}
}

func TestMarkStopsClaimsAndDeletesUnlessNamed(t *testing.T) {
	for name, marked := range map[string]ownership.Resource{
		"in a tag":        {Ref: role, Tags: ownership.Tags{"crossplane-name": "api"}},
		"from a provider": {Ref: role, Marks: []ownership.Mark{{Manager: "crossplane", Key: "managedBy"}}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Put(marked)
			owner := w.as("prod")
			refused := w.ends("ManagedElsewhere", ownership.ErrNotOwned)

			refused(owner.Tag(w.ctx, role))
			refused(owner.Adopt(w.ctx, role, adopt.AnyOf(adopt.AnyUnmarked(), adopt.FromManager("ack"))))
			assert.Empty(t, w.Writes())

			w.ends("Adopted", nil)(owner.Adopt(w.ctx, role, adopt.FromManager("crossplane").AndDelete()))
			w.ends("Owned", nil)(owner.Adopt(w.ctx, role, adopt.FromManager("crossplane")))
			refused(owner.SafeDelete(w.ctx, role))

			declared := w.start("prod", ownership.Options{IsOwnMark: func(m ownership.Mark) bool { return m.Manager == "crossplane" }})
			w.ends("Deleted", nil)(declared.For(api).SafeDelete(w.ctx, role))
		})
	}
}

func TestOwnMarkIsNoLicenceToAdopt(t *testing.T) {
	w := newWorld(t)
	w.put(role, ownership.Tags{"kubernetes.io/cluster/x": "owned"})
	owner := w.start("prod", ownership.Options{IsOwnMark: func(ownership.Mark) bool { return true }}).For(api)

	w.ends("Unmarked", ownership.ErrNotOwned)(w.orCreate(owner, role))
}
