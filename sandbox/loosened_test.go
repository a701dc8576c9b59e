package sandbox_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sandpiper/sandbox"
	"sandpiper/sandbox/internal/enginetest"
)

// underReview returns the built-in sandbox, and one whose edited compose file lies in a folder of its own.
func underReview(t *testing.T, oldNew ...string) (base, other sandbox.Config) {
	stock := enginetest.Spec(t)
	base = sandbox.Config{Workspace: stock.Workspace, Compose: stock.Compose, Dockerfile: stock.Dockerfile}
	other = base
	other.ComposeFile = enginetest.Write(t, t.TempDir(), "docker-compose.yml", string(enginetest.Spec(t, oldNew...).Compose))
	return base, other
}

func TestLoosenedNamesEachChange(t *testing.T) {
	for _, c := range []struct{ old, with, want string }{
		{"pids_limit: 64", "pids_limit: 32", ""},
		{"no-new-privileges:true", "no-new-privileges", ""},
		{"network_mode: none", "", "gives calls network access (network_mode: bridge)"},
		{"cap_drop: [ALL]", "cap_drop: [NET_RAW]", "no longer drops the capabilities: ALL"},
		{enginetest.MoreKeys, "cap_add: [SYS_ADMIN]", "adds the capability SYS_ADMIN"},
		{`"no-new-privileges:true"`, "", "removes the security option no-new-privileges"},
		{`:true"`, `:true", seccomp=unconfined`, "sets the security option seccomp=unconfined"},
		{"read_only: true", "", "makes the root file system writable"},
		{"memswap_limit: 512m", "memswap_limit: -1", "allows more swap"},
		{"cpus: 0.5", "cpus: 2", "raises the CPU limit from 0.5 to 2"},
		{"pids_limit: 64", "pids_limit: -1", "removes the process limit (64)"},
		{"size=64m", "size=1g", "raises the size of /tmp from 64m to 1g"},
		{enginetest.MoreVolumes, "- /srv/none:/data:ro", "mounts /srv/none at /data (read-only)"},
		{enginetest.MoreVolumes, "- /:/host", "mounts / at /host (writable)"},
		{"context: .", "context: /srv/none", "lets the build read /srv/none"},
		{"context: .", "network: host", "builds on the network host"},
		{enginetest.MoreKeys, `labels: {"a\nb": c}`, `adds the label a\nb`},
	} {
		lines, err := sandbox.Loosened(underReview(t, c.old, c.with))
		if got := strings.Join(lines, "\n"); err != nil || got != c.want {
			t.Errorf("%q for %q: got %q, %v; want %q", c.with, c.old, got, err, c.want)
		}
	}
}

func TestLoosenedNamesHostVariablesAndShowsNoValue(t *testing.T) {
	t.Setenv("ONE", "hunter2")
	base, other := underReview(t, "LANG: C.UTF-8", "A: ${ONE:-${TWO}}\n      THREE:\n      B: \"\\x24FOUR\"\n      C: $$NONE", "context: .", "args: [FIVE]")
	enginetest.Write(t, filepath.Dir(other.ComposeFile), ".env", "FOUR=${SIX}")
	lines, err := sandbox.Loosened(base, other)
	enginetest.Must(t, err)
	for _, name := range []string{"ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX"} {
		if !slices.Contains(lines, "reads the variable "+name+" from your environment") {
			t.Errorf("%s is not named in %q", name, lines)
		}
	}
	if all := strings.Join(lines, "\n"); strings.Contains(all, "hunter2") || strings.Contains(all, "NONE") {
		t.Error(all)
	}
}

func TestLoosenedNamesAnotherDockerfile(t *testing.T) {
	base, other := underReview(t)
	other.Dockerfile = []byte("FROM scratch")
	lines, err := sandbox.Loosened(base, other)
	enginetest.Must(t, err)
	enginetest.Holds(t, strings.Join(lines, "\n"), "its own Dockerfile")
	beside := enginetest.Write(t, filepath.Dir(other.ComposeFile), "Dockerfile.sandbox", "FROM scratch")
	lines, err = sandbox.Loosened(base, other)
	enginetest.Must(t, err)
	enginetest.Holds(t, strings.Join(lines, "\n"), beside)
}

func TestLoosenedNamesAMaskThatIsGone(t *testing.T) {
	stock, masked := underReview(t, enginetest.MoreVolumes, "- /dev/null:/workspace/.env:ro")
	lines, err := sandbox.Loosened(masked, stock)
	enginetest.Must(t, err)
	enginetest.Holds(t, strings.Join(lines, "\n"), "uncovers /workspace/.env")
}

func TestLoosenedFollowsNoLink(t *testing.T) {
	base, other := underReview(t)
	enginetest.Must(t, os.Symlink(enginetest.Write(t, t.TempDir(), "secret", "KEY=1"), filepath.Join(filepath.Dir(other.ComposeFile), ".env")))
	_, err := sandbox.Loosened(base, other)
	enginetest.Fails(t, err, ".env is a symbolic link")
}
