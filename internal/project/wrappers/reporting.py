"""What the wrappers of go, cargo, mvn, gradle and ctest share. Each gets the real program as its first argument."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

TESTS = os.environ["SANDPIPER_TESTS"]
WORKSPACE = os.environ["SANDPIPER_WORKSPACE"]
EXIT_INTERRUPTED = 130
MAX_MESSAGE = 6000


def append(name: str, line: str) -> None:
    with open(os.path.join(TESTS, name), "ab", buffering=0) as file:
        file.write(line.encode() + b"\n")


def note(event: str, runner: str) -> None:
    append("runs", f"{event} {runner}")


def record(folder: str, name: str, message: str = "", **fields: Any) -> None:
    if len(message) > MAX_MESSAGE:
        # The last word may be half a secret, which nothing would redact.
        message = "".join(message[:MAX_MESSAGE].rsplit(None, 1)[:-1]) + " …"
    append(f"{folder}/report", json.dumps({"name": name, "message": message, **fields}))


def relative(path: str) -> str:
    return os.path.relpath(path, WORKSPACE)


def in_project(folder: str, name: str) -> str:
    """Returns a name that no test of another project has."""
    return name if relative(folder) == "." else f"{relative(folder)} > {name}"


def read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def numbered(seen: dict[str, int], name: str) -> str:
    """Tells a name from its earlier uses, which `seen` counts."""
    seen[name] = seen.get(name, 0) + 1
    return f"{name} #{seen[name]}" if seen[name] > 1 else name


class Program:
    """A run of the real program. A runner that its tests start is part of those tests."""

    def __init__(self, args: list[str], stderr: int | None = subprocess.STDOUT) -> None:
        self.process = subprocess.Popen(
            [sys.argv[1], *args],
            env={**os.environ, "SANDPIPER_IN_TEST": "1"},
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
            errors="replace",
        )
        self.interrupted = False

    def lines(self) -> Iterator[str]:
        try:
            yield from self.process.stdout or []
        except KeyboardInterrupt:
            self.interrupted = True

    def status(self) -> int:
        status = EXIT_INTERRUPTED if self.interrupted else self.process.wait()
        return status if status >= 0 else 128 - status
