"""Runs a command, and moves what it changed among the dependencies to /out, with a list of what it removed.

Only that goes into the image. The rest of the stage, with the host's settings, is thrown away.
"""

import os
import stat
import subprocess
import sys

ROOTS = ("/opt/project", "/node_modules")
OUT = "/out"
REMOVED = "/opt/project/removed"


def scan() -> dict[str, os.stat_result]:
    """Lists every path below the roots, each folder before what it holds."""
    paths = [root for root in ROOTS if os.path.lexists(root)]
    found = {}
    for path in paths:
        found[path] = os.lstat(path)
        if stat.S_ISDIR(found[path].st_mode):
            paths.extend(f"{path}/{name}" for name in os.listdir(path))
    return found


def main() -> None:
    os.makedirs(ROOTS[0], exist_ok=True)
    before = scan()
    status = subprocess.call(sys.argv[1:])
    if status:
        sys.exit(status)
    after = scan()
    folders = {path for path, info in after.items() if stat.S_ISDIR(info.st_mode)}
    for path, info in after.items():
        old = before.get(path)
        if path in folders:
            if not old or not stat.S_ISDIR(old.st_mode):
                os.makedirs(OUT + path, exist_ok=True)
        elif not old or old.st_ctime_ns != info.st_ctime_ns:
            # The sandbox runs as any user.
            if stat.S_ISREG(info.st_mode):
                os.chmod(path, 0o755 if info.st_mode & 0o100 else 0o644)
            os.makedirs(OUT + os.path.dirname(path), exist_ok=True)
            os.rename(path, OUT + path)
    os.makedirs(OUT + ROOTS[0], exist_ok=True)
    with open(OUT + REMOVED, "wb") as listing:
        for path in before:
            if path not in after and os.path.dirname(path) in folders:
                listing.write(os.fsencode(path) + b"\0")


if __name__ == "__main__":
    main()
