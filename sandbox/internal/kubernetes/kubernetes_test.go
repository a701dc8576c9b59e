package kubernetes

import (
	"encoding/json"
	"testing"

	"sandpiper/sandbox/internal/engine"
	"sandpiper/sandbox/internal/enginetest"
)

func privateSpec(t *testing.T, oldNew ...string) engine.Spec {
	spec := enginetest.Spec(t, oldNew...)
	spec.Workspace, spec.ComposeTested = "", true
	return spec
}

func TestWhatAPodCannotBeIsRefusedBeforeAnyClusterIsAsked(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv(imageVariable, "")
	const user = `"${SANDBOX_UID:-1000}:${SANDBOX_GID:-1000}"`
	for want, spec := range map[string]engine.Spec{
		"`serve` and `exec` only": enginetest.Spec(t),
		"cannot mount":            privateSpec(t, enginetest.MoreVolumes, "- "+t.TempDir()+":/data:ro"),
		"--allow-host":            privateSpec(t, "network_mode: none", "network_mode: host"),
		"remove cap_add":          privateSpec(t, enginetest.MoreKeys, "cap_add: [CHOWN]"),
		"every security_opt":      privateSpec(t, "no-new-privileges:true", "seccomp=unconfined"),
		`run as "0"`:              privateSpec(t, user, `"0:0"`),
		`run as "sandbox"`:        privateSpec(t, user, "sandbox"),
		"cannot build":            privateSpec(t, "image: sandpiper-sandbox", ""),
		"needs kubectl on PATH":   privateSpec(t),
	} {
		_, err := Open(t.Context(), spec)
		enginetest.Fails(t, err, want)
	}
}

func TestPoliciesAddUp(t *testing.T) {
	ours, err := json.Marshal(policyManifest(sandboxPolicy))
	enginetest.Must(t, err)
	probes, err := json.Marshal(policyManifest(probePolicy))
	enginetest.Must(t, err)
	check := func(list string) error {
		var policies []policy
		enginetest.Must(t, json.Unmarshal([]byte("["+list+"]"), &policies))
		return checkIsolated(policies, map[string]string{roleLabel: sandboxRole})
	}
	enginetest.Fails(t, check(string(probes)), "does not close")
	enginetest.Fails(t, check(`{"spec": {"policyTypes": ["Ingress"]}}`), "both directions")
	expression := func(operator, value string) string {
		return `{"matchExpressions": [{"key": "sandpiper/role", "operator": "` + operator + `", "values": ["` + value + `"]}]}`
	}
	for selector, opens := range map[string]bool{
		`{}`: true, `{"matchLabels": {"app": "web"}}`: false, `{"matchLabels": {"sandpiper/role": "sandbox"}}`: true,
		expression("In", "sandbox"): true, expression("In", "probe"): false, expression("NotIn", "sandbox"): false, expression("NotIn", "probe"): true,
		expression("Exists", ""): true, expression("DoesNotExist", ""): false, expression("OfALaterVersion", ""): true,
	} {
		err := check(string(ours) + "," + string(probes) + `, {"metadata": {"name": "dns"}, "spec": {"podSelector": ` + selector +
			`, "policyTypes": ["Egress"], "egress": [{"ports": [{"port": 53}]}]}}`)
		if opens {
			enginetest.Fails(t, err, "NetworkPolicy dns opens")
		} else if err != nil {
			t.Errorf("%s: %v", selector, err)
		}
	}
}
