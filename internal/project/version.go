package project

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// version is up to three numbers. A shorter one stands for all that start with it.
type version []int

// parseVersion reads the first numbers in a text, and returns nil if it has none.
func parseVersion(text string) (v version) {
	for part := range strings.SplitSeq(regexp.MustCompile(`\d{1,6}(?:\.\d{1,6}){0,2}`).FindString(text), ".") {
		if number, err := strconv.Atoi(part); err == nil {
			v = append(v, number)
		}
	}
	return v
}

func (v version) String() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint([]int(v)), "[]"), " ", ".")
}

// first returns the first n numbers.
func (v version) first(n int) version { return v[:min(n, len(v))] }

func latest(versions ...version) version { return slices.MaxFunc(versions, slices.Compare) }

// spec asks conda-forge for this version. It lacks many a patch release, so the nearest of the series will do, which has n numbers.
func (v version) spec(name string, n int) string {
	if len(v) <= n {
		return fmt.Sprintf("%s %s.*", name, v)
	}
	return fmt.Sprintf("%[1]s %[2]s.* or %[1]s %[3]s.*", name, v, v.first(n))
}

// allowedBy reports whether the last release of v is in a range, as npm, Poetry or PEP 440 write them.
func (v version) allowedBy(allowed string) bool {
	v = slices.Concat(v, version{999, 999, 999})
	allowed = regexp.MustCompile(`(\S+) +- +(\S+)`).ReplaceAllString(allowed, ">=$1 <=$2")
	bounds := regexp.MustCompile(`([~^<>=!]*)\s*v?(\d[\w.*+-]*)`)
	return slices.ContainsFunc(strings.Split(strings.ReplaceAll(allowed, "||", "|"), "|"), func(alternative string) bool {
		return !slices.ContainsFunc(bounds.FindAllStringSubmatch(alternative, -1), func(bound []string) bool { return !v.meets(bound[1], parseVersion(bound[2])) })
	})
}

func (v version) meets(operator string, bound version) bool {
	order := slices.Compare(v.first(len(bound)), bound)
	shares := func(n int) bool { return slices.Equal(v.first(min(n, len(bound))), bound.first(n)) }
	switch operator {
	case ">=":
		return order >= 0
	case ">":
		return order > 0
	case "<=":
		return order <= 0
	case "<":
		return order < 0
	case "!=":
		return order != 0
	case "^":
		return order >= 0 && shares(1)
	case "~":
		return order >= 0 && shares(2)
	case "~=":
		return order >= 0 && shares(len(bound)-1)
	}
	return order == 0
}

// wish is what a file says of a toolchain's version.
type wish struct{ file, allowed string }

// choose returns the first of the preferred versions, or else of those that are named, that meets every wish.
// The image has one version of a toolchain, so where wishes disagree the last ones give way.
func (t *tree) choose(tool string, wishes []wish, preferred string) version {
	for _, w := range wishes {
		preferred += " " + w.allowed
	}
	var candidates []version
	for _, text := range find(`(\d[\d.]*)`, preferred) {
		candidates = append(candidates, parseVersion(text))
	}
	for _, w := range wishes {
		left := slices.DeleteFunc(slices.Clone(candidates), func(v version) bool { return !v.allowedBy(w.allowed) })
		if len(left) == 0 {
			t.note("%s asks for %s %s, and gets %s", w.file, tool, w.allowed, candidates[0])
			continue
		}
		candidates = left
	}
	return candidates[0]
}

// pins lists what files such as .nvmrc say, in the projects' folders and at the top.
func (t *tree) pins(dirs []string, names string) (wishes []wish) {
	for _, dir := range slices.Compact(append([]string{"."}, dirs...)) {
		for _, name := range t.in(dir, names) {
			if lines := find(`(?m)^\s*([^#\s]+)`, t.text(name)); len(lines) > 0 {
				wishes = append(wishes, wish{name, lines[0]})
			}
		}
	}
	return wishes
}
