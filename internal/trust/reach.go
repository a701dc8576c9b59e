package trust

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// maxLinks bounds a chain of links, as the kernel does.
const maxLinks = 40

// Reach lists the host's files and folders that calls can write.
type Reach []string

// route lists each link on the way to an absolute path, and last where it ends, which need not exist.
func route(name string) (places []string) {
	done := "/"
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(done, part)
		target, err := os.Readlink(next)
		if err != nil || len(places) == maxLinks {
			done = next
			continue
		}
		places, rest = append(places, next), target+"/"+rest
		if filepath.IsAbs(target) {
			done = "/"
		}
	}
	return append(places, done)
}

// RealPath is an absolute path with its links followed, even those that lead to nothing.
func RealPath(name string) string {
	places := route(name)
	return places[len(places)-1]
}

// holds compares identities, for disks that fold case and for folders that are mounted twice.
func holds(folder, name string) bool {
	outer, err := os.Stat(folder)
	for ; name != folder; name = filepath.Dir(name) {
		if info, innerErr := os.Lstat(name); err == nil && innerErr == nil && os.SameFile(outer, info) {
			return true
		}
		if name == filepath.Dir(name) {
			return false
		}
	}
	return true
}

// Decides returns the writable place through which a call can change what is found at name, or "".
func (r Reach) Decides(name string) string {
	places := route(name)
	for _, writable := range r {
		folder := RealPath(writable)
		if slices.ContainsFunc(places, func(place string) bool { return holds(folder, place) }) {
			return writable
		}
	}
	return ""
}

// Touches is Decides for a folder, and also finds a place inside it.
func (r Reach) Touches(folder string) string {
	for _, writable := range r {
		if holds(RealPath(folder), RealPath(writable)) {
			return writable
		}
	}
	return r.Decides(folder)
}

// Exposes reports whether a call could change the source.
func (r Reach) Exposes(s Source) bool {
	// The folder of a script may be the whole home, so it counts only when it is within reach itself.
	if s.Kind == Code {
		return r.Decides(s.Path) != ""
	}
	exposed := r.Decides(s.Path) != "" || s.Kind != FileSource && r.Touches(s.Path) != ""
	if !exposed {
		s.walk(func(name string, isLink bool) {
			exposed = exposed || (isLink || s.Kind == Glob) && r.Touches(name) != "" || r.mayHoldHardLink(name)
		})
	}
	return exposed
}

// mayHoldHardLink errs towards yes, since a file does not know where its other names are.
func (r Reach) mayHoldHardLink(name string) bool {
	info, err := os.Stat(name)
	return len(r) > 0 && err == nil && info.Mode().IsRegular() && info.Sys().(*syscall.Stat_t).Nlink > 1
}
