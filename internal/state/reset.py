"""Removes what earlier runs left in a copy's sandbox, and fills its build cache from the workspace's.

Only what does not depend on the times of the project's files is kept or taken over: Go's cache, which is keyed by
content, and the crates that Cargo built from a registry. The workspace's cache is mounted read-only.
"""

from __future__ import annotations

import contextlib
import glob
import os
import re
import shutil
import time

CACHE = "/cache"
SOURCE = "/workspace-cache"
SYSTEM_FOLDERS = ("/proc/", "/sys/", "/workspace/", f"{CACHE}/")
GO_CACHE = f"{CACHE}/go"
GO_SOURCES = [f"{SOURCE}/go", "/opt/sandpiper/go/warm"]
GO_FOLDER = re.compile(r"[0-9a-f]{2}")
GO_ENTRY = re.compile(r"[0-9a-f]{64}-[ad]")
MAX_GO_INDEX_BYTES = 1024


def remove(entry: os.DirEntry[str]) -> None:
    if entry.is_dir(follow_symlinks=False):
        empty(entry.path)
        os.rmdir(entry.path)
    else:
        os.unlink(entry.path)


def empty(folder: str) -> None:
    # Go, for one, makes its folders read-only.
    with contextlib.suppress(OSError):
        if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
            os.chmod(folder, 0o700)
    for entry in list(os.scandir(folder)):
        if not os.path.ismount(entry.path):
            remove(entry)


def scratch_folders() -> set[str]:
    """Returns the places outside the workspace and the cache where a call can leave files."""
    folders = {"/tmp"}
    with open("/proc/mounts") as mounts:
        for line in mounts:
            _, folder, kind, options = line.split()[:4]
            is_system = folder in ("/", "/dev") or f"{folder}/".startswith(SYSTEM_FOLDERS)
            if kind == "tmpfs" and "rw" in options.split(",") and not is_system and os.path.isdir(folder):
                folders.add(folder)
    return {folder for folder in folders if os.access(folder, os.W_OK)}


def keep_only_go_entries() -> None:
    for entry in list(os.scandir(CACHE)):
        if entry.path != GO_CACHE or not entry.is_dir(follow_symlinks=False):
            remove(entry)
    if not os.path.isdir(GO_CACHE):
        return
    for folder in list(os.scandir(GO_CACHE)):
        if not GO_FOLDER.fullmatch(folder.name) or not folder.is_dir(follow_symlinks=False):
            remove(folder)
            continue
        for entry in list(os.scandir(folder.path)):
            # A link leads nowhere once the workspace's cache was trimmed.
            if not GO_ENTRY.fullmatch(entry.name) or entry.is_symlink() and not os.path.exists(entry.path):
                remove(entry)


def seed_go_folder(source: str, target: str) -> None:
    os.makedirs(target, exist_ok=True)
    for name in set(os.listdir(source)).difference(os.listdir(target)):
        # A job in the workspace may remove an entry meanwhile.
        with contextlib.suppress(OSError):
            if not GO_ENTRY.fullmatch(name):
                continue
            if name.endswith("-d"):
                # The large files are named by their content, so Go never writes one again.
                os.symlink(f"{source}/{name}", f"{target}/{name}")
            elif os.path.isfile(f"{source}/{name}"):
                with open(f"{source}/{name}", "rb", 0) as old, open(f"{target}/{name}", "wb", 0) as new:
                    new.write(old.read(MAX_GO_INDEX_BYTES))


def seed_go() -> None:
    source = next((folder for folder in GO_SOURCES if os.path.isdir(folder)), None)
    if source is None:
        return
    for name in filter(GO_FOLDER.fullmatch, os.listdir(source)):
        seed_go_folder(f"{source}/{name}", f"{GO_CACHE}/{name}")
    # A test may have passed only because of something in /tmp, so no stored result counts.
    with open(f"{GO_CACHE}/testexpire.txt", "w") as file:
        file.write(f"{time.time_ns()}\n")
    # Nor need Go look for old entries to remove.
    with open(f"{GO_CACHE}/trim.txt", "w") as file:
        file.write(f"{int(time.time())}")


def registry_crates() -> set[str]:
    folders = glob.glob(f"{os.environ.get('CARGO_HOME', '/nowhere')}/registry/src/*/*")
    return {re.split(r"-\d+\.\d+\.\d+", os.path.basename(folder))[0] for folder in folders}


def seed_cargo_profile(source: str, target: str, crates: set[str]) -> None:
    outputs: dict[str, list[str]] = {}
    for name in os.listdir(f"{source}/deps"):
        outputs.setdefault(name.rpartition("-")[2].partition(".")[0], []).append(name)
    os.makedirs(f"{target}/deps")
    for unit in os.listdir(f"{source}/.fingerprint"):
        crate, _, unit_hash = unit.rpartition("-")
        names = outputs.get(unit_hash, [])
        if crate not in crates or not all(is_from_registry(f"{source}/deps/{n}") for n in names if n.endswith(".d")):
            continue
        for name in names:
            (shutil.copy2 if name.endswith(".d") else os.symlink)(f"{source}/deps/{name}", f"{target}/deps/{name}")
        for part in ("build", ".fingerprint"):
            if os.path.isdir(f"{source}/{part}/{unit}"):
                shutil.copytree(f"{source}/{part}/{unit}", f"{target}/{part}/{unit}", symlinks=True)


def is_from_registry(dependency_list: str) -> bool:
    """A crate of the project may have the name of one in the registry."""
    with open(dependency_list, errors="replace") as file:
        return "/registry/src/" in file.readline()


def seed_cargo() -> None:
    for fingerprints in glob.glob(f"{SOURCE}/cargo/*/.fingerprint"):
        source = os.path.dirname(fingerprints)
        seed_cargo_profile(source, CACHE + source.removeprefix(SOURCE), registry_crates())


def main() -> None:
    for folder in scratch_folders():
        empty(folder)
    if not os.access(CACHE, os.W_OK):
        return
    keep_only_go_entries()
    # A cache that is only partly filled is still right.
    for seed in (seed_go, seed_cargo):
        with contextlib.suppress(OSError):
            seed()


main()
