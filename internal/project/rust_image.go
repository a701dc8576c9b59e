package project

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// cargoManifest has what Sandpiper reads of Cargo.toml.
type cargoManifest struct {
	Package   cargoPackage
	Workspace *struct {
		Package cargoPackage
		Exclude []string
	}
	Bin, Example, Test, Bench []cargoTarget
}

type cargoPackage struct {
	DefaultRun string `toml:"default-run"`
	Links      string
	// Build may be a boolean, and RustVersion a table that says to take the workspace's.
	Build       any
	RustVersion any `toml:"rust-version"`
}

type cargoTarget struct{ Name string }

func readCargoManifest(text string) (manifest cargoManifest) {
	_ = toml.Unmarshal([]byte(text), &manifest) // Cargo says what is wrong with one that it needs
	return manifest
}

func (rust) Manifests() []string {
	return []string{"Cargo.toml", "Cargo.lock", "rust-toolchain", "rust-toolchain.toml"}
}

func (rust) Image(d *draft) {
	isMember := func(above, dir string) bool {
		workspace := readCargoManifest(d.read(above, "Cargo.toml")).Workspace
		return workspace != nil && !cargoExcludes(workspace.Exclude, relative(above, dir))
	}
	dirs := d.projects(isMember, "Cargo.toml")
	if len(dirs) == 0 {
		return
	}
	crates := &installer{image: &d.image, root: "/workspace"}
	for _, manifest := range d.below(".", "Cargo.toml") {
		dir := path.Dir(manifest)
		// Libraries often ignore their lock file. Cargo still obeys it, so the image must have its versions.
		d.admit(path.Join(dir, "Cargo.lock"))
		for _, name := range d.in(dir, "Cargo.toml", "Cargo.lock") {
			crates.give(name, d.needed(name))
		}
		for _, target := range cargoTargets(readCargoManifest(d.text(manifest))) {
			crates.show(path.Join(dir, target), "")
		}
	}
	for _, dir := range dirs {
		for _, name := range d.in(dir, ".cargo/config.toml") {
			crates.give(name, d.needed(name))
		}
		d.install(crates, path.Join(dir, "Cargo.toml"), "cargo", "fetch")
	}
	wanted := rustVersion(d, dirs)
	d.add(uvLayer())
	d.add(compilerLayer())
	d.use(toolchain{
		title: "Rust " + wanted.first(2).String(), folder: "rust", specs: []string{wanted.spec("rust", 2)},
		megabytes: 900,
		programs:  []string{"cargo", "cargo-clippy", "cargo-fmt", "clippy-driver", "rustc", "rustdoc", "rustfmt"},
		env:       []string{"CARGO_HOME=/opt/project/cargo", "CARGO_TARGET_DIR=/cache/cargo", "CARGO_NET_OFFLINE=true"},
	})
}

// rustVersion follows a pin. rust-version is only the oldest that works, and often too old for the tests' dependencies.
func rustVersion(d *draft, dirs []string) version {
	wanted := version{1, 95}
	var pins []constraint
	for _, dir := range append([]string{"."}, dirs...) {
		for _, name := range d.in(dir, "rust-toolchain.toml", "rust-toolchain") {
			// The file without an extension may be TOML, or only the channel.
			var file struct{ Toolchain struct{ Channel string } }
			if toml.Unmarshal([]byte(d.text(name)), &file) != nil {
				file.Toolchain.Channel = strings.TrimSpace(d.text(name))
			}
			pins = append(pins, constraint{file: name, allowed: file.Toolchain.Channel})
		}
		manifest := readCargoManifest(d.read(dir, "Cargo.toml"))
		oldest, _ := manifest.Package.RustVersion.(string)
		if oldest == "" && manifest.Workspace != nil {
			oldest, _ = manifest.Workspace.Package.RustVersion.(string)
		}
		wanted = latest(wanted, parseVersion(oldest).first(2))
	}
	for _, pin := range append(pins, d.pins(dirs, "rust")...) {
		if strings.HasPrefix(pin.allowed, "1.") {
			return parseVersion(pin.allowed)
		}
		if matches(pin.allowed, "nightly*", "beta*") {
			d.note("%s asks for Rust %s, and gets a stable release", pin.file, pin.allowed)
		}
	}
	return wanted
}

// cargoTargets lists files that cargo wants to see before it reads a manifest. Empty ones do.
func cargoTargets(manifest cargoManifest) []string {
	files := []string{"src/lib.rs", "src/bin/" + path.Base(cmp.Or(manifest.Package.DefaultRun, "main")) + ".rs"}
	script, _ := manifest.Package.Build.(string)
	if manifest.Package.Links != "" && !filepath.IsLocal(script) {
		files = append(files, "build.rs")
	}
	folders := map[string][]cargoTarget{
		"src/bin/": manifest.Bin, "examples/": manifest.Example, "tests/": manifest.Test, "benches/": manifest.Bench,
	}
	for folder, targets := range folders {
		for _, target := range targets {
			files = append(files, folder+path.Base(target.Name)+".rs")
		}
	}
	return files
}
