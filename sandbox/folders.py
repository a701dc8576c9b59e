"""Makes folders of the workspace, each a volume of the container's own, equal to those that the image holds."""

from __future__ import annotations

import os
import re
import shutil
import stat
import subprocess
import time
from typing import Any

INPUT_DATA: dict[str, Any]

# File times come from a clock that lags by up to this many seconds.
CLOCK_TICK = 0.02
NAMES_PER_COPY = 500


def mount_points() -> set[bytes]:
    with open("/proc/self/mountinfo", "rb") as mounts:
        escaped = [line.split()[4] for line in mounts]
    return {re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), name) for name in escaped}


def remove(entry: os.DirEntry[str]) -> None:
    if not entry.is_dir(follow_symlinks=False):
        os.unlink(entry.path)
        return
    os.chmod(entry.path, 0o700)
    for inner in list(os.scandir(entry.path)):
        remove(inner)
    os.rmdir(entry.path)


def copy(source: str, target: str, names: list[str]) -> None:
    program = shutil.which("cp", path="/usr/bin:/bin") or "cp"
    for start in range(0, len(names), NAMES_PER_COPY):
        subprocess.run([program, "-a", "--", *names[start : start + NAMES_PER_COPY], target], cwd=source, check=True)


def is_untouched(now: os.stat_result, original: os.stat_result, filled_at: int) -> bool:
    """No program can set a ctime back. The other fields give away a file that came with a renamed folder."""
    same = (now.st_mode, now.st_size) == (original.st_mode, original.st_size)
    same_age = stat.S_ISLNK(now.st_mode) or int(now.st_mtime) == int(original.st_mtime)
    return same and same_age and now.st_ctime_ns <= filled_at


def restore(source: str, target: str, filled_at: int) -> None:
    missing = {entry.name: entry.stat(follow_symlinks=False) for entry in os.scandir(source)}
    for entry in list(os.scandir(target)):
        now, original = entry.stat(follow_symlinks=False), missing.get(entry.name)
        if original and stat.S_ISDIR(now.st_mode) and now.st_mode == original.st_mode:
            restore(f"{source}/{entry.name}", entry.path, filled_at)
        elif not original or not is_untouched(now, original, filled_at):
            remove(entry)
            continue
        del missing[entry.name]
    copy(source, target, list(missing))


def main(task: dict[str, Any]) -> dict[str, Any]:
    mounted, refilled = mount_points(), []
    for folder in task["folders"]:
        source, target = f"{task['source']}/{folder}", f"/workspace/{folder}"
        # Without its mount, the folder is the user's own.
        if os.fsencode(target) not in mounted or not os.path.isdir(source):
            continue
        missing = sorted(set(os.listdir(source)) - set(os.listdir(target)))
        if missing:
            refilled.append(folder)
        if task["only_missing"]:
            copy(source, target, missing)
        else:
            restore(source, target, task["filled_at"])
    filled_at = time.time_ns()
    if not task["only_missing"]:
        time.sleep(CLOCK_TICK)
    return {"filled_at": filled_at, "refilled": refilled}


result = main(INPUT_DATA)  # noqa: F821
