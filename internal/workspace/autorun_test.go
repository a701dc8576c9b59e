package workspace

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestFilesAreFlaggedByWhereProgramsLook(t *testing.T) {
	for _, c := range []struct{ name, script, flagged, plain string }{
		{"hooksPath", "git config core.hooksPath tools/hooks", "tools/hooks/pre-push tools/HOOKS/lib/x", "tools/other"},
		{"hooksPath at the top", "git config core.hooksPath .", "pre-commit", "main.py"},
		{"hooksPath through a link", "mkdir real; ln -s real via; git config core.hooksPath $PWD/via/h", "via real/h/pre-push", "real/x"},
		{"the user's hooksPath", "git config --global core.hooksPath my-hooks", "my-hooks/pre-push", "hooks/pre-push"},
		{"the user's settings", "ln -s $PWD/dotfiles/git ~/.gitconfig", "dotfiles/git", "dotfiles/other"},
		{
			"includes", `git config include.path ../team; printf '[includeIf "onbranch:x"]\npath=more\n[include]\npath=team' >team; printf '[core]\nhooksPath=h' >more`,
			"team more h/post-merge", "other",
		},
		{
			"commands in the settings", `git config core.fsmonitor 'bin/my watch'; git config filter.a.clean 'python3 tools/clean.py %f'
			git config diff.b.textconv ./conv; git config alias.up '!sh up.sh'; git config user.name a.py`,
			"bin/my\x00watch tools/clean.py conv up.sh", "a.py tools/other.py",
		},
		{
			"what hooks lead to", `mkdir -p .git/hooks s; ln -s ../../s/new .git/hooks/pre-push; touch s/hard; ln s/hard .git/hooks/post-merge
			printf '# docs.md\n"$ROOT/s/lint.sh"' >.git/hooks/pre-commit; echo '. "$(dirname "$0")/lib.sh"' >s/lint.sh`,
			"s/new s/hard s/lint.sh s/lib.sh", "docs.md s/other.sh",
		},
		{"a nested repository", "git init -q sub; git -C sub config core.hooksPath h", "sub/h/pre-push", "h/pre-push"},
		{"a repository above", "rm -r .git; git init -q ..; git -C .. config core.hooksPath work/h", "h/pre-push", "work/h/pre-push"},
		{
			"hook managers", `printf '  entry: tools/lint.py\n  exclude: src/old.py' >.pre-commit-config.yaml`,
			"tools/lint.py lefthook-local.yml .config/lefthook.toml web/.lintstagedrc.json .overcommit.yml .lefthook/pre-push/x", "src/old.py",
		},
		{
			"environments", "mkdir py conf; touch py/pyvenv.cfg; echo 'source env.sh' >conf/rc; ln -s conf/rc .envrc",
			".venv/bin/activate py/bin/python x/bin/activate.fish conf/rc env.sh", "bin/python py/lib/a.py",
		},
		{
			"editors", `mkdir editor; ln -s editor .vscode; echo '{"command": "${workspaceFolder}/start.py", "runOn": "folderOpen"}' >editor/tasks.json`,
			"editor/tasks.json editor/settings.json start.py", "main.py",
		},
		{"a task that the user starts", `mkdir .vscode; echo '{"command": "python main.py"}' >.vscode/tasks.json`, ".vscode/tasks.json", "main.py"},
		{
			"install scripts", `echo '{"scripts": {"prepare": "npm run setup", "setup": "node s/setup.js", "test": "node test.js"}}' >package.json`,
			"s/setup.js", "test.js package.json",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			base, _ := filepath.EvalSymlinks(t.TempDir())
			for name, value := range map[string]string{"HOME": t.TempDir(), "XDG_CONFIG_HOME": "", "GIT_CONFIG_GLOBAL": "", "GIT_CONFIG_NOSYSTEM": "1"} {
				t.Setenv(name, value)
				if value == "" {
					os.Unsetenv(name)
				}
			}
			cmd := exec.Command("sh", "-ec", "mkdir work; cd work; git init -q;"+c.script)
			cmd.Dir = base
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			for paths, want := range map[string]bool{c.flagged: true, c.plain: false} {
				for rel := range strings.FieldsSeq(paths) {
					if why := NewAutorunFinder(base+"/work").Why(strings.ReplaceAll(rel, "\x00", " "), false); (why != "") != want {
						t.Errorf("%s: %q", rel, why)
					}
				}
			}
		})
	}
}

func TestOnlyScriptsThatRunUnaskedAreFlagged(t *testing.T) {
	const before = `{"scripts": {"prepare": "npm run build", "build": "tsc", "test": "jest"}}`
	for after, want := range map[string]string{
		`{"version": "2", "scripts": {"build":"tsc","prepare":"npm run build","test":"x"}}`: "",
		`{"dependencies": {"install": "1"}}`:                                                "",
		`{"scripts": {`:                                                                     "",
		"\ufeff" + `{"scripts": {"post\u0069nstall": "x"}}`:                                 "postinstall",
		`{"scripts": {"prepare": "npm run build", "build": "x", "prebuild": "y"}}`:          "build, prebuild",
		`{"simple-git-hooks": {"pre-commit": "x"}}`:                                         "simple-git-hooks",
		`{"a":` + strings.Repeat("[", 20_000):                                               "scripts nested too deeply to be read",
	} {
		if _, got, _ := strings.Cut(NewScripts("web/package.json", []byte(before), []byte(after)), ": "); got != want {
			t.Errorf("%.80s: %q, want %q", after, got, want)
		}
	}
}
