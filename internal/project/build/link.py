"""link.py FOLDER... readies each folder's node_modules to appear in the workspace, and makes /node_modules.

That one has the packages that were installed by name, where Node looks from any folder, and all programs for the path.
"""

import json
import shlex
import shutil
import sys
from pathlib import Path

MANIFESTS = Path("/build/node")
INSTALLED = Path("/opt/project/node")
NAMED = Path("/opt/project/named/node_modules")
WORKSPACE = Path("/workspace")
TOP = Path("/node_modules")

# It runs the version of the nearest folder that has one, as `npx` would.
LAUNCHER = """#!/bin/sh
name=${{0##*/}} folder=$PWD
while [ -n "$folder" ]; do
	[ ! -x "$folder/node_modules/.bin/$name" ] || exec "$folder/node_modules/.bin/$name" "$@"
	folder=${{folder%/*}}
done
exec {fallback} "$@"
"""


def packages(modules: Path) -> list[Path]:
    return sorted([*modules.glob("[!.@]*"), *modules.glob("@*/*")])


def link(name: Path, to: Path) -> None:
    if not name.is_symlink() and not name.exists():
        name.parent.mkdir(parents=True, exist_ok=True)
        name.symlink_to(to)


def link_own_programs(modules: Path, package: Path) -> None:
    """The package manager linked none for the workspace's own packages, since it saw only their manifests."""
    real = package.resolve()
    if not real.is_relative_to(INSTALLED) or "node_modules" in real.parts:
        return
    manifest = MANIFESTS / real.relative_to(INSTALLED) / "package.json"
    programs = json.loads(manifest.read_bytes()).get("bin", {}) if manifest.exists() else {}
    for program, file in ({package.name: programs} if isinstance(programs, str) else programs).items():
        link(modules / ".bin" / Path(program).name, WORKSPACE / real.relative_to(INSTALLED) / file)


def relocate(program: Path) -> None:
    """pnpm's launchers name the folder that it installed in."""
    if program.is_symlink() or not program.is_file():
        return
    text = program.read_bytes()
    if bytes(INSTALLED) + b"/" in text:
        program.write_bytes(text.replace(bytes(INSTALLED) + b"/", bytes(WORKSPACE) + b"/"))


def add_launcher(fallback: Path) -> None:
    launcher = TOP / ".bin" / fallback.name
    if not launcher.exists():
        launcher.write_text(LAUNCHER.format(fallback=shlex.quote(str(fallback))))
        launcher.chmod(0o755)


def main(folders: list[str]) -> None:
    shutil.rmtree(TOP, ignore_errors=True)
    (TOP / ".bin").mkdir(parents=True)
    for package in packages(NAMED):
        link(TOP / package.relative_to(NAMED), package)
    for program in NAMED.glob(".bin/*"):
        add_launcher(program)
    # Tools write to these in the nearest node_modules, and this one is read-only.
    for scratch, place in {".cache": "/cache", ".vite": "/cache", ".vite-temp": "/tmp", ".tmp": "/tmp"}.items():
        link(TOP / scratch, Path(place))

    for folder in folders:
        modules = INSTALLED / folder
        modules.mkdir(parents=True, exist_ok=True)
        # The host has nothing there, so git must list nothing.
        (modules / ".gitignore").write_text("*\n")
        for package in packages(modules):
            link_own_programs(modules, package)
        for program in modules.glob(".bin/*"):
            relocate(program)
            add_launcher(WORKSPACE / program.relative_to(INSTALLED))
    (INSTALLED.parent / "mount-points").write_text("".join(f"{WORKSPACE / folder}\0" for folder in folders))


if __name__ == "__main__":
    main(sys.argv[1:])
