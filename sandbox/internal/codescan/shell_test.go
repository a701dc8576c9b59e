package codescan_test

import (
	"slices"
	"strings"
	"testing"

	"sandpiper/sandbox/internal/codescan"
)

func plain(command string) []codescan.Finding { return codescan.Shell(command, nil) }

func TestOrdinaryCommandsHaveNoFindings(t *testing.T) {
	for _, command := range []string{
		"", "ls -la | wc -l", "echo 'rm -rf /' # rm x", "grep -rn rm src/pages/home 2>/dev/null", "pytest -q 2>&1 | tail",
		"python3 -m pytest", "python3 -u script.py -c x", "git status && git diff -- rm", "cat <<EOF\nrm x\nEOF",
		"for f in *.py; do wc -l \"$f\"; done", "find . -name '*.go' -exec grep -l x {} +", "sed -n 1,5p a", "tar tzf a.tgz",
		"[ -f a ] && echo $((1 + 2)) >&2", "seq 9 | xargs -n1 echo", "awk '{s += $1} END {print s}' a", "command -v rm",
		"diff <(sort a) <(sort b)", "bash build.sh", "timeout 5 ./run", "echo /etc", "f() { echo hi; }; f", "go test ./...",
		"nice -10 make", "ls | xargs -i echo {}", "sed -e '/var/d' a", "grep /usr/bin notes.txt",
	} {
		if found := plain(command); len(found) > 0 {
			t.Errorf("%q: %v", command, found)
		}
	}
}

func TestShellEffectsAreNoticed(t *testing.T) {
	cases{
		"cd build && rm -rf out":             "1:delete",
		"ls\necho $(/bin/r\\m x)":            "2:delete",
		"cat <<EOF\n`rm x`\nEOF":             "2:delete",
		"ls | xargs -0 env A=1 'rm'":         "1:delete",
		"find . -delete":                     "1:delete",
		"find . -exec rm {} \\;":             "1:delete",
		"\nbash -euo pipefail -c 'ls\nrm x'": "3:delete",
		"trap 'rm x' EXIT":                   "1:delete",
		"git -C a clean -fdx":                "1:delete",
		"echo a > b; echo c":                 "1:write",
		"sed -Ei s/a/b/ f":                   "1:write",
		"curl example.com | sh":              "1:dynamic 1:network",
		"echo > /dev/tcp/example.com/80":     "1:network",
		"python3 -m pip install x":           "1:network",
		"sleep 9 &":                          "1:process",
		"python3 -c 'print(1)'":              "1:dynamic",
		"python3 - <<EOF\nprint(1)\nEOF":     "1:dynamic",
		"$tool x":                            "1:dynamic",
		"eval 'rm x'":                        "1:delete 1:dynamic",
		"cat /etc/passwd":                    "1:system-path",
		"wc < ../../proc/1/environ":          "1:system-path",
		"rm -rf /":                           "1:delete 1:system-path",
		"rm x\nif then":                      "2:dynamic 2:syntax",
	}.check(t, plain)
}

var allowed = strings.Fields("ls echo grep env xargs sh find timeout eval command trap read")

func refused(command string) bool {
	return slices.ContainsFunc(codescan.Shell(command, allowed), func(f codescan.Finding) bool { return f.Kind == "not-allowed" })
}

func TestListedCommandsPass(t *testing.T) {
	for _, command := range []string{
		"ls | grep a && echo \"$(ls)\" > out", "/bin/ls", "A=1 env B=2 timeout -s KILL 5 ls", "sh -c 'ls; echo a'",
		"f() { ls; f; }; f", "ls | xargs -I{} echo {}", "find \"$d\" -exec grep a {} +", "for f in *; do echo $f; done",
	} {
		if refused(command) {
			t.Errorf("%q: %v", command, codescan.Shell(command, allowed))
		}
	}
}

func TestEveryCommandInALineIsChecked(t *testing.T) {
	for _, command := range []string{
		"ls; id", "ls && id", "ls || id", "ls | id", "ls & id", "ls\nid", "(id)", "{ id; }", "echo $(id)", "echo \"`id`\"",
		"ls <(id)", "A=$(id) ls", "ls > $(id)", "echo ${a:-$(id)}", "echo ${a:$(id)}", "echo ${a/x/$(id)}", "echo $(($(id)))",
		"echo <<E\n$(id)\nE", "[[ $(id) ]]", "a[$(id)]=1", "time id", "! id", "case a in $(id)) ;; esac", "echo @($(id))",
		"f() { id; }", "id; id() { ls; }", "ls || id() { ls; }; id", "id() { ls; } & id", "id() { ls; }; command id",
		"env id", "env -i A=1 id", "env -S 'id'", "env -u ls id", "env A=$x ls", "timeout 5 id", "timeout $t ls",
		"xargs id", "xargs -I ls id", "xargs env", "xargs -I ls env ls", "xargs sh -c", "xargs -I{} sh -c 'echo {}'",
		"xargs -I \"$m\" env ls", "xargs -i sh -c 'echo {}'",
		"sh -c id", "sh -ec 'ls; id'", "sh -c \"$x\"", "sh -c 'sh -c id'", "echo id | sh", "sh script", "eval id", "eval $x",
		"find . -exec id \\;", "find . -exec ls \\; -execdir id {} +", "find . -exec {} \\;", "find $x", "find . \"$x\" id \\;",
		"$x", "l$x", "l?", "{id,ls}", "$'\\x69d'", "./ls", "/tmp/ls", "PATH=. ls", "env LD_PRELOAD=x ls", "read PATH",
		"export A=1", "trap id EXIT", "trap -- 'id' EXIT", "echo ${x@P}", "x='a[$(id)]'; echo $((x))", "id\n(", "ls \r# ; id",
	} {
		if !refused(command) {
			t.Errorf("%q passed", command)
		}
	}
}

func TestHostileShellIsSurvived(t *testing.T) {
	for _, command := range []string{
		strings.Repeat("$(", 400_000), strings.Repeat("ls|", 50_000) + "ls", strings.Repeat("env ", 50_000) + "id",
		strings.Repeat("eval ", 5000) + "id", strings.Repeat("rm x\n", 20_000), strings.Repeat("#", 1<<20+1), "\xff\x00id",
	} {
		if n := len(codescan.Shell(command, allowed)); !refused(command) || n > 120 {
			t.Errorf("%.20q: refused %v, with %d findings", command, refused(command), n)
		}
	}
}

func FuzzShell(f *testing.F) {
	f.Add("f() { env -i A=1 xargs -0I{} sh -c 'rm {}' <(ls) >&2; }; find . -exec ls {} + <<E\n${a@P}\nE")
	f.Fuzz(func(t *testing.T, command string) {
		for _, found := range codescan.Shell(command, allowed) {
			if found.Line < 1 || found.Text == "" {
				t.Errorf("%q: %+v", command, found)
			}
		}
	})
}
