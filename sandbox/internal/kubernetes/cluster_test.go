//go:build cluster

package kubernetes

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/testkit"
	"sandpiper/sandbox/internal/engine"
	"sandpiper/sandbox/internal/enginetest"
)

// TestMain keeps the tests off any cluster but the one that scripts/cluster.sh made.
func TestMain(m *testing.M) {
	if !strings.Contains(os.Getenv("KUBECONFIG"), "/sandpiper-cluster-") {
		fmt.Println("run these tests with `make test-cluster`")
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// admin runs kubectl with the words of a command line.
func admin(t *testing.T, words string) string {
	t.Helper()
	out, err := kubectl{"kubectl"}.run(t.Context(), nil, strings.Fields(words)...)
	enginetest.Must(t, err)
	return strings.TrimSpace(string(out))
}

func apply(t *testing.T, manifest object) {
	t.Helper()
	k := kubectl{"kubectl"}
	enginetest.Must(t, k.create(t.Context(), manifest))
	t.Cleanup(func() {
		encoded, _ := json.Marshal(manifest)
		remove := exec.Command("kubectl", "delete", "--filename=-")
		remove.Stdin = bytes.NewReader(encoded)
		enginetest.Must(t, remove.Run())
	})
}

func awaitNoPods(t *testing.T, where string) {
	t.Helper()
	enginetest.Await(t, "the Pods are gone", func() bool {
		time.Sleep(time.Second)
		return admin(t, "get pods --output=name "+where) == ""
	})
}

func sandpiper(t *testing.T, stdin string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Getenv("SANDPIPER_TEST_BINARY"), args...)
	home := t.TempDir()
	command.Env = append(os.Environ(), "HOME="+home, "XDG_CONFIG_HOME="+home, "XDG_STATE_HOME="+home, "XDG_DATA_HOME="+home, "XDG_CACHE_HOME="+home)
	command.Dir, command.Stdin = home, strings.NewReader(stdin)
	return command
}

func TestUnenforcedPolicyIsRefused(t *testing.T) {
	out, err := sandpiper(t, "print('ran' * 2)", "exec", "--sandbox", "kubernetes", "-").CombinedOutput()
	if err == nil || strings.Contains(string(out), "ranran") {
		t.Errorf("it ran: %s", out)
	}
	enginetest.Holds(t, string(out), "does not enforce NetworkPolicy")
	enginetest.Holds(t, admin(t, "get networkpolicies"), sandboxPolicy, probePolicy)
	awaitNoPods(t, "")
}

func TestClusterPodIsLockedIn(t *testing.T) {
	enginetest.Holds(t, admin(t, "get namespace tests --show-labels"), "enforce=restricted")
	apply(t, object{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": object{"name": "second"}, "handler": "second"})
	e := enginetest.Open(t, Open, privateSpec(t, enginetest.MoreKeys, "runtime: second", "USER: sandbox", "USER: $$(HOME) $$$$"))
	instance, err := e.Start(t.Context(), []string{"sh", "-c", `read witness; exec 2>&1; id -u; echo "[$USER]"
		grep -E 'CapBnd|NoNewPrivs|Seccomp:' /proc/self/status; ls /run/secrets /dev/termination-log; touch /x /root/termination-log
		python3 -c "import socket; socket.create_connection(('$witness', 8641), 2); print('reached' * 2)" 2>&1 | tail -n 1`})
	enginetest.Must(t, err)
	enginetest.Holds(t, admin(t, "get pod --output=json "+instance.Info().ID), `"runtimeClassName": "second"`, `"activeDeadlineSeconds": 3600`)
	fmt.Fprintln(instance, shared.pod.address)
	out, err := io.ReadAll(instance)
	enginetest.Must(t, err)
	enginetest.Holds(t, string(out), "1000\n[$(HOME) $$]", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2",
		"/run/secrets': No such", "/dev/termination-log': No such", "Read-only file system", "Permission denied", "Error: ")
	if strings.Contains(string(out), "reachedreached") {
		t.Error("the Pod has a network")
	}

	running, err := e.Start(t.Context(), []string{"sleep", "999"})
	enginetest.Must(t, err)
	enginetest.Must(t, e.Close())
	if _, err := running.Read(make([]byte, 1)); err == nil {
		t.Error("the stream outlived Close")
	}
	awaitNoPods(t, "")
	_, err = e.Start(t.Context(), []string{"true"})
	enginetest.Fails(t, err, "closed")
}

func TestClusterPodGoesAtItsDeadline(t *testing.T) {
	spec := privateSpec(t)
	spec.LongestCall = 45*time.Second - idleLife
	e := enginetest.Open(t, Open, spec)
	output, _ := enginetest.Run(t, e, "echo started; sleep 999; echo woke")
	enginetest.Holds(t, output, "started")
	if strings.Contains(output, "woke") {
		t.Error("the deadline did not end it")
	}
	awaitNoPods(t, "")
	// The witness had the same deadline, so this needs a new one.
	output, _ = enginetest.Run(t, e, "echo again")
	enginetest.Holds(t, output, "again")
}

func TestClusterExecAndAKilledHost(t *testing.T) {
	out, err := sandpiper(t, "import os\nresult = os.listdir()\nexit(0)", "exec", "--sandbox", "kubernetes", "--json", "-").Output()
	enginetest.Must(t, err)
	enginetest.Holds(t, strings.Join(strings.Fields(string(out)), ""), `"success":true`, `"data":[]`)

	host := sandpiper(t, "print('ready')\nwhile True: pass", "exec", "--sandbox", "kubernetes", "--timeout", "10m", "-")
	stdout, err := host.StdoutPipe()
	enginetest.Must(t, err)
	enginetest.Must(t, host.Start())
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	enginetest.Holds(t, line+admin(t, "get pods --selector=sandpiper/role=sandbox"), "ready", "Running")
	enginetest.Must(t, host.Process.Kill())
	_ = host.Wait()
	awaitNoPods(t, "")
}

func TestClusterRefusalsNameTheirCause(t *testing.T) {
	start := func(spec engine.Spec) error {
		e, err := Open(t.Context(), spec)
		if err == nil {
			defer e.Close()
			_, err = e.Start(t.Context(), []string{"true"})
		}
		return err
	}
	enginetest.Fails(t, start(privateSpec(t, "image: sandpiper-sandbox", "image: absent")), "ErrImageNeverPull", imageVariable)
	enginetest.Fails(t, start(privateSpec(t, enginetest.MoreKeys, "runtime: absent")), `RuntimeClass "absent" not found`)
	awaitNoPods(t, "")

	// Where no Pod reaches another, a sandbox's failure to do so shows nothing.
	cut := func(verb string) {
		enginetest.Must(t, exec.Command("iptables", "-w", "-t", "raw", verb, "PREROUTING", "-p", "tcp", "--dport", fmt.Sprint(probePort), "-j", "DROP").Run())
	}
	cut("-A")
	err := start(privateSpec(t))
	cut("-D")
	enginetest.Fails(t, err, "cannot tell whether")

	open := policyManifest(probePolicy)
	open["metadata"], open["spec"].(object)["podSelector"] = object{"name": "for-all"}, object{}
	apply(t, open)
	enginetest.Fails(t, start(privateSpec(t)), "NetworkPolicy for-all opens")
}

func TestClusterManifestServesFromEachReplica(t *testing.T) {
	manifest, err := os.ReadFile(testkit.SourcePath("deploy/kubernetes.yaml"))
	enginetest.Must(t, err)
	// Each worker reserves half a CPU, and the node may have only two.
	admin(t, "apply --filename="+enginetest.Write(t, t.TempDir(), "serve.yaml", strings.Replace(string(manifest), "--workers=2", "--workers=1", 1)))
	admin(t, "--namespace=sandpiper create secret generic sandpiper --from-literal=token=test-token")
	if out, err := exec.Command("kubectl", "--namespace=sandpiper", "rollout", "status", "deployment/sandpiper", "--timeout=5m").CombinedOutput(); err != nil {
		t.Fatalf("%s\n%s", out, admin(t, "--namespace=sandpiper logs deployment/sandpiper"))
	}
	const specs = "get networkpolicies " + sandboxPolicy + " " + probePolicy + " --output=jsonpath={..spec}"
	if shipped, made := admin(t, specs+" --namespace=sandpiper-sandboxes"), admin(t, specs); shipped != made {
		t.Errorf("the manifest's policies are\n%s\nand the engine's\n%s", shipped, made)
	}
	replicas := strings.Fields(admin(t, "--namespace=sandpiper get pods --output=jsonpath={..status.podIP}"))
	if len(replicas) != 3 {
		t.Fatalf("the replicas are at %v", replicas)
	}
	for _, address := range replicas {
		request, _ := http.NewRequestWithContext(t.Context(), "POST", "http://"+address+":8640/execute", strings.NewReader(
			`{"tool_name": "bash", "code": "ls; tr a-z A-Z < in > out", "files": [{"path": "in", "text": "abc"}], "return_files": true}`))
		request.Header.Set("Authorization", "Bearer test-token")
		resp, err := http.DefaultClient.Do(request)
		enginetest.Must(t, err)
		answer, _ := io.ReadAll(resp.Body)
		resp.Body.Close()
		enginetest.Holds(t, string(answer), `"output":"in\n"`, `"files":[{"path":"out","base64":"QUJD"}]`)
	}
	for _, right := range []string{
		"get secrets -n sandpiper", "create pods -n sandpiper", "get secrets -n sandpiper-sandboxes", "delete networkpolicies -n sandpiper-sandboxes",
		"get pods --subresource=log -n sandpiper-sandboxes", "create pods --subresource=exec -n sandpiper-sandboxes",
	} {
		out, _ := exec.Command("kubectl", strings.Fields("auth can-i --as=system:serviceaccount:sandpiper:sandpiper "+right)...).Output()
		if string(out) != "no\n" {
			t.Errorf("may it %s? %s", right, out)
		}
	}
	admin(t, "--namespace=sandpiper scale deployment/sandpiper --replicas=0")
	awaitNoPods(t, "--namespace=sandpiper-sandboxes")
}
