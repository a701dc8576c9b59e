package project

import (
	"path"

	"golang.org/x/mod/modfile"
)

var goManifests = []string{"go.mod", "go.sum", "go.work", "go.work.sum"}

func (golang) Manifests() []string { return goManifests }

func (golang) Image(d *draft) {
	dirs := d.projects(never, "go.mod")
	if len(dirs) == 0 {
		return
	}
	modules := &installer{image: &d.image, root: "/workspace"}
	for _, name := range d.below(".", goManifests...) {
		modules.give(name, d.text(name))
	}
	for _, dir := range dirs {
		d.install(modules, path.Join(dir, "go.mod"), "go_modules")
	}
	wanted := goVersion(d, dirs)
	series := wanted.first(2)
	spec := series.spec("go-nocgo", 2)
	if len(wanted) == 3 && wanted[2] > 0 {
		spec += ",>=" + wanted.String()
	}
	d.use(toolchain{
		title: "Go " + series.String(), folder: "go", specs: []string{spec}, megabytes: 300,
		programs: []string{"gofmt"}, setup: "go-setup.sh",
		env: []string{
			"GOMODCACHE=/opt/project/go", "GOCACHE=/cache/go", "GOPROXY=off", "GOSUMDB=off", "GOTOOLCHAIN=local",
			"GOMAXPROCS=4",
		},
	})
}

// goVersion is the latest that is named, since each file names only the oldest Go that it works with.
func goVersion(d *draft, dirs []string) version {
	wanted := version{1, 24}
	for _, pin := range d.pins(dirs, "go", ".go-version") {
		wanted = latest(wanted, parseVersion(pin.allowed).first(2))
	}
	for _, dir := range append([]string{"."}, dirs...) {
		for _, name := range d.in(dir, "go.mod", "go.work") {
			// The lax parser takes the directives of later releases, and leaves most in the syntax tree.
			file, err := modfile.ParseLax(name, []byte(d.text(name)), nil)
			if err != nil {
				d.skip(name, err)
				continue
			}
			if file.Go != nil {
				wanted = latest(wanted, parseVersion(file.Go.Version))
			}
			for _, statement := range file.Syntax.Stmt {
				line, ok := statement.(*modfile.Line)
				if ok && len(line.Token) == 2 && line.Token[0] == "toolchain" {
					wanted = latest(wanted, parseVersion(line.Token[1]).first(2))
				}
			}
		}
	}
	return wanted
}
