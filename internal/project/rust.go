package project

import (
	"cmp"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

func (d *draft) addRust() {
	dirs := d.projects("Cargo.toml", func(dir string) bool { return strings.Contains(d.text(path.Join(dir, "Cargo.toml")), "[workspace") })
	if len(dirs) == 0 {
		return
	}
	crates := installer{image: &d.image, root: "/workspace"}
	for _, name := range d.below(".", "Cargo.toml Cargo.lock") {
		crates.give(name, d.needed(name))
	}
	for _, name := range d.below(".", "Cargo.toml") {
		for _, target := range cargoTargets(d.text(name)) {
			crates.show(path.Join(path.Dir(name), target), "")
		}
	}
	for _, dir := range dirs {
		for _, name := range d.in(dir, ".cargo/config.toml") {
			crates.give(name, d.needed(name))
		}
		d.install(&crates, path.Join(dir, "Cargo.toml"), "cargo", "fetch")
	}
	wanted := d.rustVersion(dirs)
	d.add(uvLayer())
	d.add(compilerLayer())
	d.use(toolchain{
		title: "Rust " + wanted.first(2).String(), folder: "rust", specs: []string{wanted.spec("rust", 2)}, megabytes: 900,
		programs: "cargo cargo-clippy cargo-fmt clippy-driver rustc rustdoc rustfmt",
		env:      "CARGO_HOME=/opt/project/cargo CARGO_TARGET_DIR=/cache/cargo CARGO_NET_OFFLINE=true",
	})
}

// rustVersion follows a toolchain file. rust-version is only the oldest that works, and often too old for the tests' dependencies.
func (d *draft) rustVersion(dirs []string) version {
	wanted := version{1, 95}
	for _, dir := range append([]string{"."}, dirs...) {
		for _, name := range d.in(dir, "rust-toolchain.toml rust-toolchain") {
			for _, channel := range find(`(?m)^\s*(?:channel\s*=\s*["'])?((?:\d|nightly|beta)[\w.-]*)`, d.text(name)) {
				if strings.HasPrefix(channel, "1.") {
					return parseVersion(channel)
				}
				d.note("%s asks for Rust %s, and gets a stable release", name, channel)
			}
		}
		for _, text := range find(`(?m)^[\w. \t]*rust-version\s*=\s*["'](\d[\d.]*)`, d.text(path.Join(dir, "Cargo.toml"))) {
			wanted = latest(wanted, parseVersion(text).first(2))
		}
	}
	return wanted
}

// cargoTargets lists files that cargo wants to see before it reads a manifest. Empty ones do.
func cargoTargets(text string) []string {
	var manifest struct {
		Package struct {
			DefaultRun string `toml:"default-run"`
		}
		Bin, Example, Test, Bench []struct{ Name string }
	}
	_ = toml.Unmarshal([]byte(text), &manifest) // cargo reports a broken one that it needs
	files := []string{"src/lib.rs", "src/bin/" + path.Base(cmp.Or(manifest.Package.DefaultRun, "main")) + ".rs"}
	for folder, targets := range map[string][]struct{ Name string }{"src/bin/": manifest.Bin, "examples/": manifest.Example, "tests/": manifest.Test, "benches/": manifest.Bench} {
		for _, target := range targets {
			files = append(files, folder+path.Base(target.Name)+".rs")
		}
	}
	return files
}
