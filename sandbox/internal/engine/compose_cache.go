package engine

import (
	"fmt"
)

// cacheDir is where a project's image has its compilers keep their work.
const cacheDir = "/cache"

// addCache comes after the other mounts of a copy were made read-only, since a copy's cache is its own.
func (s *Service) addCache(spec Spec) {
	switch {
	case spec.Cache != "":
		s.cache = spec.Cache
		s.binds = append(s.binds, Bind{Source: spec.Cache, Target: cacheDir, Label: "z"})
	case spec.Project != nil:
		s.Tmpfs[cacheDir] = fmt.Sprintf("size=%d,mode=1777,exec,nosuid,nodev", max(spec.Project.TmpBytes, privateBytes))
	}
}
