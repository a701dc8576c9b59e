package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// The NetworkPolicies that the namespace needs. deploy/kubernetes.yaml has the same.
const (
	sandboxPolicy = "sandpiper-sandbox"
	probePolicy   = "sandpiper-probe"
)

func policyManifest(name string) object {
	role := func(role string) object { return object{"matchLabels": object{roleLabel: role}} }
	spec := object{"podSelector": role(sandboxRole), "policyTypes": []string{"Ingress", "Egress"}}
	if name == probePolicy {
		// The witness admits sandboxes, so that only their own policy can be what stops them.
		ports := []object{{"port": probePort}}
		spec["podSelector"] = role(probeRole)
		spec["ingress"] = []object{
			{"ports": ports, "from": []object{{"podSelector": role(probeRole)}, {"podSelector": role(sandboxRole)}}},
		}
		spec["egress"] = []object{{"ports": ports, "to": []object{{"podSelector": role(probeRole)}}}}
	}
	return object{
		"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": object{"name": name}, "spec": spec,
	}
}

type policy struct {
	Metadata struct{ Name string }
	Spec     struct {
		PodSelector     selector
		PolicyTypes     []string
		Ingress, Egress []json.RawMessage
	}
}

type selector struct {
	MatchLabels      map[string]string
	MatchExpressions []struct {
		Key, Operator string
		Values        []string
	}
}

func (s selector) selects(labels map[string]string) bool {
	for key, want := range s.MatchLabels {
		if value, has := labels[key]; !has || value != want {
			return false
		}
	}
	for _, e := range s.MatchExpressions {
		value, has := labels[e.Key]
		among := has && slices.Contains(e.Values, value)
		operators := map[string]bool{"In": among, "NotIn": !among, "Exists": has, "DoesNotExist": !has}
		if holds, known := operators[e.Operator]; known && !holds {
			return false
		}
	}
	return true
}

// ensurePolicies makes ours where they are missing, and checks that the namespace's together close a Pod
// with these labels.
func ensurePolicies(ctx context.Context, k kubectl, labels map[string]string) error {
	policies, err := listPolicies(ctx, k)
	if err != nil {
		return err
	}
	for _, name := range []string{sandboxPolicy, probePolicy} {
		if slices.ContainsFunc(policies, func(p policy) bool { return p.Metadata.Name == name }) {
			continue
		}
		if err := k.create(ctx, policyManifest(name)); err != nil && !strings.Contains(err.Error(), "AlreadyExists") {
			return fmt.Errorf("the NetworkPolicy %s is missing, and cannot be made; "+
				"have it applied from deploy/kubernetes.yaml: %w", name, err)
		}
		policies, err = listPolicies(ctx, k)
		if err != nil {
			return err
		}
	}
	return checkIsolated(policies, labels)
}

func listPolicies(ctx context.Context, k kubectl) ([]policy, error) {
	output, err := k.run(ctx, nil, "get", "networkpolicies.networking.k8s.io", "--output=json")
	var list struct{ Items []policy }
	if err == nil {
		err = json.Unmarshal(output, &list)
	}
	if err != nil {
		return nil, fmt.Errorf("read the cluster's NetworkPolicies: %w", err)
	}
	return list.Items, nil
}

// checkIsolated is needed beside the probe, which tries one address: policies add up, so any other can open a way.
func checkIsolated(policies []policy, labels map[string]string) error {
	closed := map[string]bool{}
	for _, p := range policies {
		if !p.Spec.PodSelector.selects(labels) {
			continue
		}
		for _, direction := range p.Spec.PolicyTypes {
			if direction == "Ingress" && len(p.Spec.Ingress) > 0 || direction == "Egress" && len(p.Spec.Egress) > 0 {
				return fmt.Errorf("the NetworkPolicy %s opens the sandbox's network; "+
					"have it leave out Pods labelled %s=%s, or use a namespace without it",
					p.Metadata.Name, roleLabel, sandboxRole)
			}
			closed[direction] = true
		}
	}
	if !closed["Ingress"] || !closed["Egress"] {
		return fmt.Errorf("the NetworkPolicy %s does not close the sandbox's network in both directions; "+
			"delete it, so that it is created again", sandboxPolicy)
	}
	return nil
}
