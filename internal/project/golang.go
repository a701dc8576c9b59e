package project

import "path"

func (d *draft) addGo() {
	dirs := d.projects("go.mod", func(string) bool { return false })
	if len(dirs) == 0 {
		return
	}
	// A module names the oldest Go that builds it.
	wanted := version{1, 24}
	modules := installer{image: &d.image, root: "/workspace"}
	for _, name := range d.below(".", "go.mod go.sum go.work go.work.sum") {
		modules.give(name, d.text(name))
	}
	for _, dir := range dirs {
		for _, name := range d.in(dir, "go.mod go.work") {
			for _, text := range find(`(?m)^\s*(go\s+\d[\d.]*|toolchain\s+go\d+\.\d+)`, d.text(name)) {
				wanted = latest(wanted, parseVersion(text))
			}
		}
		d.install(&modules, path.Join(dir, "go.mod"), "go_modules")
	}
	series := wanted.first(2)
	spec := series.spec("go-nocgo", 2)
	if len(wanted) == 3 && wanted[2] > 0 {
		spec += ",>=" + wanted.String()
	}
	d.use(toolchain{
		title: "Go " + series.String(), folder: "go", programs: "gofmt", megabytes: 300,
		specs: []string{spec},
		env:   "GOMODCACHE=/opt/project/go GOCACHE=/cache/go GOPROXY=off GOSUMDB=off GOTOOLCHAIN=local GOMAXPROCS=4",
	})
}
