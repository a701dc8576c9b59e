"""Runs a check with the hooks of every ecosystem, and returns the reports that they wrote."""

from __future__ import annotations

import base64
import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import zlib
from pathlib import Path
from typing import Any

INPUT_DATA: dict[str, Any]

EXIT_TIMEOUT = 124
# A runner that is interrupted gets this long to report where its test hung.
INTERRUPT_SECONDS = 2
MAX_RUNS_BYTES = 1 << 20
NOTE_MISSING = (
    'command_not_found_handle() { echo "missing $1" >>"$SANDPIPER_TESTS/runs"; '
    'echo "bash: $1: command not found" >&2; return 127; }; '
)


def install(folder: Path, task: dict[str, Any]) -> None:
    for name, text in task["files"].items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    (folder / "bin").mkdir()
    for hooks in task["hooks"]:
        (folder / hooks["folder"]).mkdir(exist_ok=True)
        for program, code in hooks["wrappers"].items():
            real = shutil.which(program)
            if real:
                wrapper = folder / "bin" / program
                wrapper.write_text(f'#!/bin/sh\nreal={shlex.quote(real)}\n{code}\nexec "$real" "$@"\n')
                wrapper.chmod(0o755)


def signal_all(check: subprocess.Popen[bytes], number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(check.pid, number)


def run(folder: Path, task: dict[str, Any]) -> tuple[int, bool]:
    """Returns the check's status, and whether it ran out of time."""
    environment = {
        # Runners then do not wait for changes.
        "CI": "true",
        **os.environ,
        "SANDPIPER_TESTS": str(folder),
        "SANDPIPER_WORKSPACE": os.getcwd(),
        "SANDPIPER_PYTHON": sys.executable,
        "PATH": f"{folder}/bin:{os.environ['PATH']}",
    }
    # On one line, so that the shell's errors have the check's own line numbers.
    setup = NOTE_MISSING + "".join(hooks["setup"] + "; " for hooks in task["hooks"] if hooks["setup"])
    check = subprocess.Popen(
        ["bash", "-o", "pipefail", "-c", setup + task["command"]],
        env=environment,
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    )
    # Popen.wait polls if it has a timeout, and a thread does not.
    waiter = threading.Thread(target=check.wait)
    waiter.start()
    waiter.join(task["seconds"])
    timed_out = waiter.is_alive()
    if timed_out:
        signal_all(check, signal.SIGINT)
        waiter.join(INTERRUPT_SECONDS)
    signal_all(check, signal.SIGKILL)
    waiter.join()
    status = check.returncode if check.returncode >= 0 else 128 - check.returncode
    return (EXIT_TIMEOUT if timed_out else status), timed_out


def read(path: Path, limit: int) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(limit)


def main(task: dict[str, Any]) -> dict[str, Any]:
    folder = Path(tempfile.mkdtemp(prefix="sandpiper-tests-", dir="/tmp"))
    try:
        install(folder, task)
        status, timed_out = run(folder, task)
        reports = {}
        for hooks in task["hooks"]:
            report = read(folder / hooks["folder"] / "report", task["max_bytes"])
            if report:
                reports[hooks["folder"]] = base64.b64encode(zlib.compress(report, 1)).decode()
        runs = read(folder / "runs", MAX_RUNS_BYTES).decode(errors="replace")
        return {"exit_code": status, "timed_out": timed_out, "reports": reports, "runs": runs}
    finally:
        shutil.rmtree(folder, ignore_errors=True)


result = main(INPUT_DATA)  # noqa: F821
