package workspace

import (
	"crypto/sha1"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestADamagedIndexGivesWhatIsWhole(t *testing.T) {
	long := strings.Repeat("a", 200)
	for _, version := range []string{"2", "4"} {
		dir := t.TempDir()
		git := exec.Command("sh", "-ec", "git init -q; touch "+long+" b bc; git add .; git update-index --index-version "+version)
		git.Dir, git.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
		if out, err := git.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		index, want := ReadGitFile(dir+"/.git/index", maxIndexBytes), []string{long, "b", "bc"}
		for end := range len(index) + 1 {
			got := indexPaths(index[:end], sha1.Size)
			same := slices.EqualFunc(got, want[:len(got)], func(a []byte, b string) bool { return string(a) == b })
			if !same || end == len(index) && len(got) != len(want) {
				t.Fatalf("version %s, cut at %d: got %q", version, end, got)
			}
			if end < len(index) {
				damaged := slices.Clone(index)
				damaged[end] = 0xff
				indexPaths(damaged, sha1.Size) // must not panic
			}
		}
	}
}
