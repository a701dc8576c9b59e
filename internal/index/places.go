package index

import (
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"sandpiper/internal/outline"
	"sandpiper/internal/textutil"
)

// place is a file that a request names. A frame of a traceback has a line too, and often a function.
type place struct {
	path     string
	line     int
	function string
	// weight is 1 for the innermost frame, and falls with each call further out.
	weight float64
}

var (
	// placePattern matches `a/b.py", line 3, in f`, `a/b.py in f`, `a/b.js:3`, `a/b.go#L3`,
	// `b.cs(3,1)` and a path alone.
	placePattern = textutil.Pattern(`([\pL\w@./\\-]*[\pL\w]\.[A-Za-z]\w{0,5})\b` +
		`(?:(?:", line |:|#L|\()(\d+))?(?:[,:]? in [\x60']?(\w+))?`)
	// callerPattern matches the start of a frame of JavaScript or Java, which has the function before the file.
	callerPattern = textutil.Pattern(`^\s*at (?:async |new )?[\w$.<>/]*?([\w$]+) ?\(`)
)

// readPlaces returns the places in a text, the innermost frames first.
func readPlaces(text string) (places []place) {
	isPython := false
	for line := range strings.Lines(text) {
		if !strings.Contains(line, ".") {
			continue
		}
		for _, found := range placePattern().FindAllStringSubmatch(line, -1) {
			p := place{path: path.Clean(strings.ReplaceAll(found[1], `\`, "/")), function: found[3]}
			if !outline.IsCode(p.path) {
				continue
			}
			p.line, _ = strconv.Atoi(found[2]) // 0 if there is none
			if caller := callerPattern().FindStringSubmatch(line); caller != nil {
				p.function = caller[1]
			}
			isPython = isPython || p.isFrame() && path.Ext(p.path) == ".py"
			places = append(places, p)
		}
	}
	if isPython { // its tracebacks end with the innermost call, where the others begin with it
		slices.Reverse(places)
	}
	return places
}

func (p place) isFrame() bool { return p.line > 0 || p.function != "" }

// isIn goes by the function if there is one, since a report's lines are often those of another version.
func (p place) isIn(d *definition) bool {
	if p.function != "" {
		return p.function == d.OwnName()
	}
	return !d.IsType && d.First <= p.line && p.line <= d.Last
}

// locate gives each file the places that mean it, with their weights. The paths may be from another machine,
// so a place goes to the files whose paths end most like its own.
func locate(files []*file, places []place) map[*file][]place {
	byName := map[string][]*file{}
	for _, f := range files {
		byName[path.Base(f.path)] = append(byName[path.Base(f.path)], f)
	}
	located, frames := map[*file][]place{}, 0
	for _, p := range places {
		best := closest(byName[path.Base(p.path)], p.path)
		if len(best) == 0 {
			continue
		}
		p.weight = 1 / float64(len(best))
		if p.isFrame() {
			frames++
			p.weight /= math.Sqrt(float64(frames))
		}
		for _, f := range best {
			located[f] = append(located[f], p)
		}
	}
	return located
}

func closest(sameName []*file, name string) (best []*file) {
	most, theirs := 0, strings.Split(name, "/")
	for _, f := range sameName {
		ours, same := strings.Split(f.path, "/"), 0
		for same < min(len(ours), len(theirs)) && ours[len(ours)-1-same] == theirs[len(theirs)-1-same] {
			same++
		}
		switch {
		case same == 1 && len(ours) > 1 && len(theirs) > 1: // another project's file of that name
		case same > most:
			best, most = []*file{f}, same
		case same == most:
			best = append(best, f)
		}
	}
	return best
}
