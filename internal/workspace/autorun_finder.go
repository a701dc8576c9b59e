package workspace

import (
	"bytes"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"sandpiper/internal/dirscan"
	"sandpiper/internal/textutil"
)

// This file knows which files of a workspace programs on the host run without being asked to.
// It looks where those programs look, and runs none of them.

const (
	maxScriptBytes = 1 << 20
	// maxFollowedLinks bounds a chain of symlinks, as the kernel does.
	maxFollowedLinks = 40
)

// AutorunFinder answers for a workspace as it is now.
// It remembers what it has read, so each set of changes needs a new one.
type AutorunFinder struct {
	top      string
	surveyed map[string]bool
	read     map[string]bool
	// files and folders have the reason for each real path, folded.
	files, folders map[string]string
	// inodes has the reason for files with several names.
	inodes map[uint64]string
	// shared are git's settings for all repositories.
	shared []GitSetting
}

// NewAutorunFinder takes the real path of a workspace.
func NewAutorunFinder(top string) *AutorunFinder {
	f := &AutorunFinder{
		top: top, surveyed: map[string]bool{}, read: map[string]bool{},
		files: map[string]string{}, folders: map[string]string{}, inodes: map[uint64]string{},
	}
	f.shared = f.gitSettings(SharedGitSettings())
	f.gitCommands(top, f.shared)
	f.survey(top)
	// The workspace may be a part of a repository.
	for outer := top; outer != "/"; outer = path.Dir(outer) {
		if GitDir(outer) != "" {
			for dir := top; len(dir) >= len(outer); dir = path.Dir(dir) {
				f.survey(dir)
			}
			break
		}
	}
	return f
}

// Survey records the files that a folder's hooks and settings run. Why calls it for the folders above a path.
func (f *AutorunFinder) Survey(rel string) { f.survey(path.Join(f.top, rel)) }

// Why says what would run the file or symlink at rel, which need not exist yet. It returns "" if nothing would.
func (f *AutorunFinder) Why(rel string, link bool) string {
	if why := byName(rel, link); why != "" {
		return why
	}
	if path.Base(rel) == "HEAD" {
		return "can make its folder a git repository, whose settings git on the host obeys"
	}
	dir := f.top
	for name := range strings.SplitSeq(path.Dir(rel), "/") {
		if dirscan.HoldsPackages(name) {
			break
		}
		dir = path.Join(dir, name)
		f.survey(dir)
	}
	name := path.Join(f.top, rel)
	folded := fold(name)
	if why := f.files[folded]; why != "" {
		return why
	}
	for ; len(folded) > 1; folded = path.Dir(folded) {
		if why := f.folders[folded]; why != "" {
			return why
		}
	}
	if len(f.inodes) == 0 {
		return ""
	}
	return f.inodes[sharedInode(name)]
}

func (f *AutorunFinder) survey(dir string) {
	if f.surveyed[dir] {
		return
	}
	f.surveyed[dir] = true
	entries, _ := os.ReadDir(dir) // what the user cannot read, their programs cannot either
	for _, entry := range entries {
		name, folded := path.Join(dir, entry.Name()), fold(entry.Name())
		switch {
		case folded == ".git":
			f.repository(dir)
		case folded == "pyvenv.cfg" || folded == "conda-meta":
			f.markFolder(dir+"/bin", activated)
		case MayHaveScripts(folded):
			for _, command := range scripts(folded, ReadGitFile(f.resolve(name, ""), maxScriptBytes)) {
				f.markNamed(command, f.runBy(name), dir)
			}
		}
		for _, p := range startingAt(folded) {
			if p.reach != nameOnly {
				f.follow(name, p)
			}
		}
	}
}

// follow marks what a pattern, whose first name is at start, leads to.
func (f *AutorunFinder) follow(start string, p pattern) {
	names := []string{start}
	if _, rest, deeper := strings.Cut(p.glob, "/"); deeper {
		inner, glob := doublestar.SplitPattern(rest)
		folder := path.Join(start, inner)
		real := f.resolve(folder, p.why)
		if real != folder && strings.Contains(glob, "*") && !f.holdsWorkspace(real) {
			f.markFolder(real, p.why)
		}
		names = []string{path.Join(real, glob)}
		if strings.Contains(glob, "*") && f.inside(real) {
			names, _ = doublestar.Glob(os.DirFS(real), glob, doublestar.WithNoFollow())
			for i := range names {
				names[i] = path.Join(real, names[i])
			}
		}
	}
	for _, name := range names {
		real := f.markFile(name, p.why)
		// An editor's task runs when the user picks it, unless it says otherwise.
		if p.reach == commands || path.Base(name) == "tasks.json" &&
			bytes.Contains(ReadGitFile(real, maxScriptBytes), []byte("folderOpen")) {
			f.readCommands(real, f.runBy(name), path.Dir(start))
		}
	}
}

// resolve follows the symlinks in name, also those that lead to nothing yet. Given a reason, it marks each.
func (f *AutorunFinder) resolve(name, why string) string {
	done, rest := "/", name
	for links := 0; rest != "" && links < maxFollowedLinks; {
		name, rest, _ = strings.Cut(rest, "/")
		next := path.Join(done, name)
		target, err := os.Readlink(next)
		if err != nil {
			done = next
			continue
		}
		links++
		if path.IsAbs(target) {
			done = "/"
		}
		rest = target + "/" + rest
		setOnce(f.files, fold(next), why)
	}
	return done
}

func (f *AutorunFinder) markFile(name, why string) (real string) {
	real = f.resolve(name, why)
	setOnce(f.files, fold(real), why)
	if inode := sharedInode(real); inode != 0 {
		setOnce(f.inodes, inode, why)
	}
	return real
}

func (f *AutorunFinder) markFolder(name, why string) {
	setOnce(f.folders, fold(f.resolve(name, why)), why)
}

// readCommands marks the files that a script, or a list of commands, names. dir is where it runs.
func (f *AutorunFinder) readCommands(real, why, dir string) {
	if f.read[real] {
		return
	}
	f.read[real] = true
	text := ReadGitFile(real, maxScriptBytes)
	if bytes.IndexByte(text, 0) >= 0 {
		return
	}
	for line := range strings.Lines(string(text)) {
		if !runsNothing().MatchString(line) {
			f.markNamed(line, why, dir, path.Dir(real))
		}
	}
}

var (
	// runsNothing matches comments, and lines that only say which files to look at.
	runsNothing = textutil.Pattern(`^[\s"'-]*(#|//|(exclude|files|glob|watch_file|repo|rev|echo)\b[^;|&$]*$)`)
	word        = textutil.Pattern("[^\\s\"'`=:;,|&<>(){}\\[\\]\\\\]+")
)

// markNamed marks each word of a command that may be a file in the workspace, seen from any of dirs.
func (f *AutorunFinder) markNamed(command, why string, dirs ...string) {
	for _, word := range word().FindAllString(command, -1) {
		if !strings.ContainsAny(word, "./") || strings.Contains(word, "*") {
			continue
		}
		if word[0] == '$' { // a variable before a path most often stands for one of dirs
			_, word, _ = strings.Cut(word, "/")
		}
		for _, dir := range slices.Compact(dirs) {
			for _, name := range slices.Compact([]string{GitRelativeTo(dir, word), path.Join(dir, word)}) {
				if real := f.markFile(name, why); f.inside(real) && isShellScript(real) {
					f.readCommands(real, why, dirs[0])
				}
			}
		}
	}
}

func isShellScript(name string) bool {
	first, _, _ := bytes.Cut(ReadGitFile(name, 100), []byte("\n"))
	return strings.HasSuffix(name, ".sh") || bytes.HasPrefix(first, []byte("#!")) && bytes.Contains(first, []byte("sh"))
}

func (f *AutorunFinder) runBy(name string) string {
	return "named in " + strings.TrimPrefix(name, f.top+"/") + ", so it may run on the host unasked"
}

func (f *AutorunFinder) inside(name string) bool {
	return strings.HasPrefix(fold(name)+"/", fold(f.top)+"/")
}

func (f *AutorunFinder) holdsWorkspace(dir string) bool {
	return dir == "/" || strings.HasPrefix(f.top+"/", dir+"/")
}

// sharedInode returns the inode of a file that has several names, or 0.
func sharedInode(name string) uint64 {
	if info, err := os.Lstat(name); err == nil && info.Mode().IsRegular() {
		if stat := info.Sys().(*syscall.Stat_t); stat.Nlink > 1 {
			return stat.Ino
		}
	}
	return 0
}

func setOnce[K comparable](reasons map[K]string, key K, why string) {
	if reasons[key] == "" {
		reasons[key] = why
	}
}
