package e2e

import "testing"

func TestKubernetesIsOnlyForServeAndExec(t *testing.T) {
	u := newUser(t)
	u.run("run", "--sandbox", "kubernetes", "hello").gives(1, "for serve and exec only")
	u.run("doctor", "--sandbox", "kubernetes").gives(1, "for serve and exec only")
	// The mount is refused before any cluster is asked.
	u.pipe("print(1)", "exec", "--sandbox", "kubernetes", "--mount", t.TempDir()+":/data", "-").gives(1, "a Pod cannot mount")
	u.run("serve", "--reuse", "--fresh").gives(1, "exclude each other")
}
