"""Makes /node_modules, where Node looks from any folder of the workspace, out of links to what was installed."""

import json
import shlex
import shutil
from pathlib import Path

MANIFESTS = Path("/build/node")
INSTALLED = Path("/opt/project/node")
NAMED = Path("/opt/project/named")
WORKSPACE = Path("/workspace")
TOP = Path("/node_modules")


def packages(folder: Path) -> list[Path]:
    modules = folder / "node_modules"
    return sorted([*modules.glob("[!.@]*"), *modules.glob("@*/*")])


def target(package: Path) -> Path:
    """Where a package really is. The project's own are in the workspace, so that edits take effect."""
    real = package.resolve()
    if real.is_relative_to(INSTALLED) and "node_modules" not in real.parts:
        return WORKSPACE / real.relative_to(INSTALLED)
    return real


def link(name: Path, to: Path) -> bool:
    if name.is_symlink() or name.exists():
        return False
    name.parent.mkdir(parents=True, exist_ok=True)
    name.symlink_to(to)
    return True


def link_own_programs(name: Path, folder: Path) -> None:
    """The package manager linked none, since it saw only their manifest."""
    manifest = MANIFESTS / folder.relative_to(WORKSPACE) / "package.json"
    programs = json.loads(manifest.read_bytes()).get("bin", {}) if manifest.exists() else {}
    for program, file in ({name.name: programs} if isinstance(programs, str) else programs).items():
        link(TOP / ".bin" / Path(program).name, folder / file)


def main() -> None:
    shutil.rmtree(TOP, ignore_errors=True)
    (TOP / ".bin").mkdir(parents=True)
    own = sorted(
        (INSTALLED / found.parent.relative_to(MANIFESTS) for found in MANIFESTS.rglob("package.json")),
        key=lambda p: (len(p.parts), p),
    )
    for folder in [NAMED, *own]:
        for package in packages(folder):
            name, real = TOP / package.relative_to(folder / "node_modules"), target(package)
            if not link(name, real) and name.readlink() != real:
                print(
                    f"{name.relative_to(TOP)} is installed more than once; the whole workspace gets {name.readlink()}"
                )
            if real.is_relative_to(WORKSPACE):
                link_own_programs(name, real)
        for program in (folder / "node_modules" / ".bin").glob("*"):
            # pnpm's launchers find their files by their own path, so a link to one would not do.
            launcher = TOP / ".bin" / program.name
            if program.exists() and not launcher.is_symlink() and not launcher.exists():
                launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n')
                launcher.chmod(0o755)
    # Tools write to these in the nearest node_modules, which is read-only here.
    for scratch, place in {".cache": "/cache", ".vite": "/cache", ".vite-temp": "/tmp", ".tmp": "/tmp"}.items():
        link(TOP / scratch, Path(place))


if __name__ == "__main__":
    main()
