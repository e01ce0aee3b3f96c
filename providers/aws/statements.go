package aws

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clouddeed/deed/internal/claim"
)

// Patterns for a claim's value. The only wildcard is the last, since an owner's
// name may hold text such as ":delete:".
var (
	owned     = []string{"v1:owned:*"}
	created   = []string{"v1:owned:created:*"}
	deletable = []string{"v1:owned:adopted:delete:*", "v1:owned:created:delete:*"}
	bid       = []string{"v1:bid-*"}
	offered   = []string{"v1:offered-*"}
)

// condition is one test of a statement.
type condition struct {
	operator, key string
	values        []string
}

const tagKeys = "aws:TagKeys"

func resourceTag(key string) string { return "aws:ResourceTag/" + key }

func has(key string, patterns []string) condition {
	return condition{"StringLike", resourceTag(key), patterns}
}

// lacks also holds for a resource without the tag.
func lacks(key string, patterns []string) condition {
	return condition{"StringNotLike", resourceTag(key), patterns}
}

func writes(key string, patterns []string) condition {
	return condition{"StringLike", "aws:RequestTag/" + key, patterns}
}

func present(conditionKey string) condition {
	return condition{"Null", conditionKey, []string{"false"}}
}

func absent(conditionKey string) condition { return condition{"Null", conditionKey, []string{"true"}} }

// onlyKey also holds for a request without keys, so pair it with writes or present.
func onlyKey(key string) condition {
	return condition{"ForAllValues:StringEquals", tagKeys, []string{key}}
}

// grant is some actions on some resources.
type grant struct{ actions, resources []string }

func (g grant) statement(effect, sid string, conditions []condition) statement {
	s := statement{Sid: sid, Effect: effect, Action: sortedSet(g.actions), Resource: sortedSet(g.resources)}
	s.Condition = map[string]map[string][]string{}
	for _, c := range conditions {
		if s.Condition[c.operator] == nil {
			s.Condition[c.operator] = map[string][]string{}
		}
		s.Condition[c.operator][c.key] = c.values
	}
	return s
}

func (g grant) allow(sid string, conditions ...condition) statement {
	return g.statement("Allow", sid, conditions)
}

func (g grant) deny(sid string, conditions ...condition) statement {
	return g.statement("Deny", sid, conditions)
}

type generator struct {
	PolicyOptions
	installation string
}

func (g generator) key() string { return claim.Key(g.installation) }

// grant gathers the actions that pick chooses from each kind, on those kinds.
func (g generator) grant(pick func(permissions) []string) grant {
	var all grant
	for _, kind := range g.Kinds {
		p := permissionsOf[kind]
		if actions := pick(p); len(actions) > 0 {
			all.actions = append(all.actions, qualified(p.service, actions)...)
			for _, resource := range p.resources {
				if p.service == serviceIAM && kind != KindOIDCProvider {
					resource = strings.Replace(resource, "/", g.IAMPath, 1)
				}
				all.resources = append(all.resources, g.arn(p.service, resource))
			}
		}
	}
	return all
}

func (g generator) arn(service, resource string) string {
	region := "*"
	if service == serviceIAM {
		region = ""
	}
	return fmt.Sprintf("arn:%s:%s:%s:*:%s", g.Partition, service, region, resource)
}

func qualified(service string, actions []string) []string {
	names := make([]string, len(actions))
	for i, action := range actions {
		names[i] = service + ":" + action
	}
	return names
}

func (g generator) tagging() grant {
	return g.grant(func(p permissions) []string { return []string{p.tag} })
}

func (g generator) untagging() grant {
	return g.grant(func(p permissions) []string { return []string{p.untag} })
}

// statements has the denials first, so that whoever attaches only the first
// document is left with too little, not too much.
func (g generator) statements() []statement {
	read := g.grant(func(p permissions) []string { return p.read })
	read.resources = []string{"*"}
	for _, kind := range g.Kinds {
		read.actions = append(read.actions, qualified(serviceEC2, permissionsOf[kind].readEC2)...)
	}
	remove := g.grant(func(p permissions) []string { return slices.Concat(p.strip, p.delete) })

	all := slices.Concat(g.denials(), []statement{read.allow("Read")}, g.creating(), []statement{
		g.tagging().allow("RebindKeepOrOffer", has(g.key(), owned), writes(g.key(), slices.Concat(owned, offered)), onlyKey(g.key())),
		// EC2 takes a request without keys to mean all of them.
		g.untagging().allow("Release", onlyKey(g.key()), present(tagKeys)),
		remove.allow("DeleteOwn", has(g.key(), deletable), absent(resourceTag(claim.ProtectKey))),
		g.ruleStatement(),
	}, g.acquiring())
	return slices.DeleteFunc(all, func(s statement) bool { return len(s.Action) == 0 })
}

func (g generator) denials() []statement {
	deleting := g.grant(func(p permissions) []string { return p.delete })
	// Not a group's rules: whoever has put one in another's group must get it out.
	stripping := g.grant(func(p permissions) []string {
		if p.service == serviceEC2 {
			return nil
		}
		return p.strip
	})
	// The denials hold outside the path too.
	anywhere := g
	anywhere.IAMPath = "/"
	touchingTags := anywhere.grant(func(p permissions) []string { return slices.Concat(p.create, []string{p.tag, p.untag}) })
	deleting.resources, stripping.resources = touchingTags.resources, []string{"*"}

	var predecessors []string
	for _, name := range sortedSet(slices.Concat(g.AcceptFrom, g.TakeOverFrom)) {
		predecessors = append(predecessors, claim.Key(name))
	}
	ownKeys := g.TagKeys
	if len(ownKeys) == 0 {
		ownKeys = ordinaryKeys()
	}
	all := []statement{
		deleting.deny("NeverDeleteOthers", lacks(g.key(), deletable)),
		deleting.deny("NeverDeleteProtected", present(resourceTag(claim.ProtectKey))),
		stripping.deny("NeverStripOthers", lacks(g.key(), owned)),
		touchingTags.deny("NeverTouchOthersKeys", condition{
			"ForAnyValue:StringNotLike", tagKeys, slices.Concat([]string{g.key(), claim.CreationKey}, predecessors, ownKeys),
		}),
	}
	if len(predecessors) > 0 {
		writing := anywhere.grant(func(p permissions) []string { return append([]string{p.tag}, p.create...) })
		all = append(all, writing.deny("NeverWritePredecessorsKeys", condition{"ForAnyValue:StringEquals", tagKeys, predecessors}))
	}
	return all
}

// ordinaryKeys has patterns for keys that differ from "dee" in some place. IAM
// has no way to say of each key "it is ours, or does not start with deed-".
func ordinaryKeys() []string {
	const characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:/-"
	patterns := []string{"?", "??"}
	for i, reserved := range claim.Prefix[:3] {
		for _, c := range characters {
			if !strings.EqualFold(string(c), string(reserved)) {
				patterns = append(patterns, strings.Repeat("?", i)+string(c)+"*")
			}
		}
	}
	return patterns
}

func (g generator) creating() []statement {
	claimed := writes(g.key(), created)
	all := []statement{g.grant(func(p permissions) []string { return p.create }).allow("Create", claimed)}

	for _, service := range []struct{ name, sid string }{{serviceIAM, "IAM"}, {serviceEC2, "EC2"}, {serviceELB, "ELB"}} {
		var creates []string
		tagging := g.grant(func(p permissions) []string {
			if p.service != service.name {
				return nil
			}
			creates = append(creates, p.create...)
			return []string{p.tag}
		})
		during := condition{"StringEquals", service.name + ":CreateAction", sortedSet(creates)}
		if service.name == serviceIAM {
			// The nearest that IAM has. It may show a create's own tags as the resource's.
			during = condition{"StringLikeIfExists", resourceTag(g.key()), created}
		}
		all = append(all, tagging.allow("TagOnCreate"+service.sid, claimed, during))
	}

	// Each has its own statement: what one kind is made in, another makes.
	for _, kind := range g.Kinds {
		p := permissionsOf[kind]
		using := grant{actions: qualified(p.service, p.create)}
		for _, resourceType := range p.uses {
			using.resources = append(using.resources, g.arn(p.service, resourceType+"/*"))
		}
		if len(p.uses) > 0 {
			all = append(all, using.allow(p.create[0]+"Using"))
		}
	}
	return all
}

func (g generator) ruleStatement() statement {
	if !slices.Contains(g.Kinds, KindSecurityGroupRule) {
		return statement{}
	}
	rules := grant{qualified(serviceEC2, slices.Concat(authorizeRule, revokeRule)), []string{g.arn(serviceEC2, "security-group/*")}}
	if g.RulesInAnyGroup {
		return rules.allow("RulesInAnyGroup")
	}
	return rules.allow("RulesInOwnGroups", has(g.key(), owned))
}

// acquiring has the steps of an adoption: a bid, the claim over the bid, and the
// removal of a predecessor's key.
func (g generator) acquiring() []statement {
	var all []statement
	bidding := []condition{writes(g.key(), bid), onlyKey(g.key())}
	if g.Adopt {
		all = append(all, g.tagging().allow("BidToAdopt", bidding...))
	}
	succeed := func(sid, predecessor string, claims, ours []string) {
		theirs := has(claim.Key(predecessor), claims)
		all = append(all,
			g.tagging().allow("BidTo"+sid, append([]condition{theirs}, bidding...)...),
			g.untagging().allow("Finish"+sid, theirs, has(g.key(), ours), onlyKey(claim.Key(predecessor)), present(tagKeys)),
		)
	}
	for i, name := range g.AcceptFrom {
		succeed(fmt.Sprint("Accept", i+1), name, []string{"v1:offered-" + g.installation + ":*"}, owned)
	}
	for i, name := range g.TakeOverFrom {
		// A takeover removes the dead installation's key before it wins its bid.
		succeed(fmt.Sprint("TakeOver", i+1), name, []string{"*"}, slices.Concat(bid, owned))
	}
	if len(all) == 0 {
		return nil
	}
	return append(all, g.tagging().allow("WinBid", has(g.key(), bid), writes(g.key(), owned), onlyKey(g.key())))
}
