"""Fills a copy's empty Go cache from the workspace's, which is mounted read-only. It runs in the copy's sandbox."""

import contextlib
import os
import time

SOURCE = "/workspace-cache/go"
TARGET = "/cache/go"
MAX_ENTRY_BYTES = 1024


def seed(folder: str) -> None:
    os.makedirs(f"{TARGET}/{folder}")
    for entry in os.scandir(f"{SOURCE}/{folder}"):
        name = f"{TARGET}/{folder}/{entry.name}"
        # A job in the workspace may remove an entry meanwhile.
        with contextlib.suppress(OSError):
            if entry.name.endswith("-d"):
                # The large files are named by their content, so Go never writes one again.
                os.symlink(entry.path, name)
            elif entry.is_file(follow_symlinks=False):
                with open(entry.path, "rb", buffering=0) as old, open(name, "wb", buffering=0) as new:
                    new.write(old.read(MAX_ENTRY_BYTES))


def main() -> None:
    for entry in os.scandir(SOURCE):
        if entry.is_dir(follow_symlinks=False):
            seed(entry.name)
    # A test may have passed in the workspace only because of something in its /tmp, so its result does not carry over.
    with open(f"{TARGET}/testexpire.txt", "w") as file:
        file.write(f"{time.time_ns()}\n")
    # Nor need Go look for old entries to remove.
    with open(f"{TARGET}/trim.txt", "w") as file:
        file.write(f"{int(time.time())}")


# Without a cache to start from, the image's own takes this place at the first `go`.
with contextlib.suppress(OSError):
    main()
