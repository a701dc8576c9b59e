package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"sandpiper/internal/trust"
	"sandpiper/internal/workspace"
)

// This file makes commits with the host's git, which runs no other program meanwhile.
//
// Settings name programs: hooks, filters, monitors, signers, transports. So every command that touches files, the index
// or objects runs in a scratch repository, which has only a short list of harmless settings. The real repository is
// used just to read settings and to read and move references, with hooks switched off.

// harmlessSettings are the settings that the scratch repository takes over. None of them names a program.
var harmlessSettings = []string{
	"core.autocrlf", "core.eol", "core.checkroundtripencoding", "core.ignorecase", "core.precomposeunicode",
	"core.protecthfs", "core.protectntfs", "core.sharedrepository", "core.compression", "core.fsync",
	"core.fsyncmethod", "core.createobject",
}

// userVariables are the variables that say who the user is, and where their settings are.
var userVariables = []string{
	"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "SUDO_UID",
	"EMAIL", "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL",
}

// Repository is the user's repository, with a scratch one beside it. Only Commit changes the user's.
type Repository struct {
	workspace.Repository
	program, scratch string
	settings         settings
	// journal is set while a commit is being made or recovered.
	journal *os.File
}

// OpenRepository finds git and the repository that dir lies in.
// reach is what calls can write, and parent takes the scratch folder.
func OpenRepository(ctx context.Context, dir string, reach trust.Reach, parent string) (_ *Repository, err error) {
	r := &Repository{settings: settings{}}
	r.Repository, err = workspace.OpenRepository(dir)
	if err != nil {
		return nil, err
	}
	r.program, err = findGit(append(trust.Reach{dir, r.Top}, reach...))
	if err != nil {
		return nil, err
	}
	if err := r.refuseLinks(); err != nil {
		return nil, err
	}
	if err := r.readSettings(ctx); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	r.scratch, err = os.MkdirTemp(parent, "commit-")
	if err != nil {
		return nil, err
	}
	if err := r.makeScratch(); err != nil {
		r.Close()
		return nil, fmt.Errorf("prepare the commit: %w", err)
	}
	if err := (transaction{r}).recover(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close drops all that was not committed.
func (r *Repository) Close() { _ = os.RemoveAll(r.scratch) }

// findGit passes over any git that a call could have put on the PATH.
func findGit(reach trust.Reach) (string, error) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		name := dir + "/git"
		if filepath.IsAbs(dir) && reach.Decides(name) == "" && isProgram(name) {
			return name, nil
		}
	}
	return "", errors.New(
		"a commit needs git on this machine, outside the workspace; install it, and put it on the PATH")
}

func isProgram(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// refuseLinks guards what git writes to. A call can make a repository where there was none,
// and a link in it would have git append the message to any file of the host.
func (r *Repository) refuseLinks() error {
	for _, dir := range []string{r.Git, r.Common} {
		for _, name := range []string{"HEAD", "index", "packed-refs", "refs", "reftable", "logs", "objects"} {
			err := filepath.WalkDir(filepath.Join(dir, name), func(full string, entry fs.DirEntry, err error) error {
				switch {
				case errors.Is(err, fs.ErrNotExist):
					return nil
				case err == nil && entry.Type()&fs.ModeSymlink != 0:
					return fmt.Errorf("%s is a symbolic link, through which a commit would write; "+
						"check it, and commit with git", full)
				case err == nil && entry.IsDir() && filepath.Dir(full) == filepath.Join(dir, "objects"):
					return fs.SkipDir // objects are only ever added, by a rename
				}
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Repository) readSettings(ctx context.Context) error {
	// Git may refuse this folder, for its owner or its format, or pass over it to a repository further up.
	found, err := r.inReal(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	if trust.RealPath(found) != r.Git {
		return fmt.Errorf("git does not recognise %s as a repository; check it with `git status`", r.Git)
	}
	list, err := r.run(ctx, command{dir: r.Top, env: environment(userVariables...)}, "config", "-z", "--list")
	for _, setting := range records(list) {
		key, value, hasValue := strings.Cut(setting, "\n")
		r.settings[key] = value
		if !hasValue {
			r.settings[key] = "true"
		}
	}
	if strings.Contains(r.settings["extensions.refstorage"], ":") {
		return errors.New(
			"this repository keeps its branches in another place (extensions.refStorage); commit with git")
	}
	return err
}

func (r *Repository) makeScratch() error {
	config := "[core]\nrepositoryformatversion = 0\n"
	if r.settings["extensions.objectformat"] == "sha256" {
		config = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
	}
	var err error
	for _, dir := range []string{"refs", "info", "objects/info"} {
		err = errors.Join(err, os.MkdirAll(r.scratchPath(dir), 0o700))
	}
	for name, text := range map[string]string{
		"HEAD":   "ref: refs/heads/scratch\n",
		"config": config,
		"objects/info/alternates": `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(r.Common) +
			"/objects\"\n",
	} {
		err = errors.Join(err, os.WriteFile(r.scratchPath(name), []byte(text), 0o600))
	}
	for _, name := range []string{"info/exclude", "info/attributes"} {
		err = errors.Join(err, os.Symlink(filepath.Join(r.Common, name), r.scratchPath(name)))
	}
	shared, _ := fs.Glob(os.DirFS(r.Git), "sharedindex.*") // the pattern is sound
	for _, name := range shared {
		err = errors.Join(err, os.Symlink(filepath.Join(r.Git, name), r.scratchPath(name)))
	}
	return err
}

func (r *Repository) scratchPath(name string) string { return filepath.Join(r.scratch, name) }

// command is how git is started.
type command struct {
	dir   string
	env   []string
	input io.Reader
}

// inReal runs git in the user's repository.
func (r *Repository) inReal(ctx context.Context, args ...string) (string, error) {
	env, count := environment(userVariables...), 0
	// Hooks that are named in settings take no notice of core.hooksPath.
	for _, hook := range append(r.settings.namedHooks(), "reference-transaction") {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=hook.%s.enabled", count, hook),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=false", count))
		count++
	}
	env = append(env, fmt.Sprint("GIT_CONFIG_COUNT=", count))
	return r.run(ctx, command{dir: r.Top, env: env},
		append([]string{"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor="}, args...)...)
}

// inScratch runs git in the scratch repository, by default on the user's work tree.
func (r *Repository) inScratch(ctx context.Context, c command, args ...string) (string, error) {
	c.dir = cmp.Or(c.dir, r.Top)
	c.env = append([]string{"HOME=" + r.scratch, "GIT_CONFIG_NOSYSTEM=1", "GIT_DIR=" + r.scratch,
		"GIT_WORK_TREE=" + c.dir}, c.env...)
	// The shared half of a split index would be written to the scratch folder, and lost.
	options := []string{"-c", "core.splitIndex=false", "-c", "core.safecrlf=false"}
	for _, key := range harmlessSettings {
		if value, isSet := r.settings[key]; isSet {
			options = append(options, "-c", key+"="+value)
		}
	}
	for key, usual := range map[string]string{"core.excludesfile": "/ignore", "core.attributesfile": "/attributes"} {
		options = append(options, "-c", key+"="+workspace.GitRelativeTo(r.Top,
			cmp.Or(r.settings[key], workspace.GitUserFolder()+usual)))
	}
	return r.run(ctx, c, append(options, args...)...)
}

// errAnsweredNo is git's status 1 with no complaint, by which several commands answer a question.
var errAnsweredNo = errors.New("git answered no")

func (r *Repository) run(ctx context.Context, c command, args ...string) (string, error) {
	var out, stderr strings.Builder
	git := exec.CommandContext(ctx, r.program, args...)
	git.Dir, git.Stdin, git.Stdout, git.Stderr = c.dir, c.input, &out, &stderr
	git.Env = append(environment("TZ", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "PATH=/usr/bin:/bin", "LC_ALL=C",
		"GIT_ALLOW_PROTOCOL=none", "GIT_NO_LAZY_FETCH=1")
	git.Env = append(git.Env, c.env...)
	// Ctrl+C goes to a whole process group, and must not stop git halfway.
	git.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if r.journal != nil {
		git.ExtraFiles = []*os.File{r.journal}
	}
	err := git.Run()
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err == nil:
		return strings.TrimSuffix(out.String(), "\n"), nil
	case git.ProcessState.ExitCode() == 1 && stderr.Len() == 0:
		return "", errAnsweredNo
	}
	return "", fmt.Errorf("git: %s", cmp.Or(strings.TrimPrefix(strings.TrimSpace(stderr.String()), "fatal: "),
		err.Error()))
}

func environment(names ...string) (env []string) {
	for _, name := range names {
		if value, isSet := os.LookupEnv(name); isSet {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// records splits what git prints under -z.
func records(out string) []string {
	all := strings.Split(out, "\x00")
	return all[:len(all)-1]
}

// feed is the input of a command under -z.
func feed(prefix string, lines []string) io.Reader {
	var input strings.Builder
	for _, line := range lines {
		input.WriteString(prefix + line + "\x00")
	}
	return strings.NewReader(input.String())
}
