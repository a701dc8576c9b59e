"""Sets the runner up, then runs one call after another until the host hangs up."""

from __future__ import annotations

import contextlib
import json
import os
import site
import time
from types import ModuleType

from . import frames, fresh, worker
from .call import TICK, Call
from .jobs import Jobs
from .loop import Loop
from .meters import Meters
from .observer import Observer
from .sweep import sweep
from .tunnel import Tunnel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Code of this many bytes cannot nest deeply enough, or take long enough, to harm the process that parses it.
SHORT_CODE = 2048

# Programs that the host mounts here replace those of the same names.
COMMANDS = "/run/sandpiper/commands"
# The host mounts here those of the user's git settings that are harmless.
GIT_SETTINGS = "/run/sandpiper/git/config"

DEFAULTS = {
    "MPLBACKEND": "Agg",
    # Threads count against the limit on processes.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    # Bytecode is checked by size and whole seconds, so a quick edit would run stale code.
    "PYTHONDONTWRITEBYTECODE": "1",
    # Buffered output would be lost when a program is killed.
    "PYTHONUNBUFFERED": "1",
}


def _share_figures(sources: dict[str, str]) -> None:
    """Gives `plt.show()` the same meaning in a Python that a shell command starts."""
    folder = site.USER_SITE
    if not folder or not folder.startswith("/tmp/"):
        return
    files = {f"_sandpiper/{name}.py": sources[name] for name in ("hooks", "figures")}
    files["usercustomize.py"] = "from _sandpiper import figures\n\nfigures.install()\n"
    with contextlib.suppress(OSError):
        os.makedirs(f"{folder}/_sandpiper", exist_ok=True)
        for name, source in files.items():
            with open(f"{folder}/{name}", "w") as file:
                file.write(source)


def _set_variables(variables: dict[str, str], path: list[str]) -> None:
    """A Python call is a fork of this process, so what Python reads at its start has to be applied here."""
    os.environ.update(variables)
    if "TZ" in variables:
        time.tzset()
    if variables.get("PYTHONPATH"):
        path[1:1] = [os.path.abspath(entry) for entry in variables["PYTHONPATH"].split(":")]


def _screened_here(loop: Loop, task: dict[str, Any]) -> bool:
    """Screens short code without a fork, which costs ten times the work. It is only parsed, never run."""
    if task["kind"] != "screen" or task["reset"] or len(task["code"]) > SHORT_CODE:
        return False
    try:
        findings = worker.findings(task)
    except Exception:
        return False  # a worker reports it
    loop.stream.send(frames.DATA, task["id"], findings)
    report = {"exit_code": 0, "kept": loop.pool.kept is not None}
    loop.stream.send(frames.DONE, task["id"], json.dumps(report).encode())
    return True


def main(modules: dict[str, ModuleType], path: list[str], sources: dict[str, str], setup: str) -> None:
    settings = json.loads(setup)
    meters = Meters(settings["memory_bytes"] > 0, settings["pids"] > 0)
    fresh.set_dumpable(False)
    # Where the kernel does not say whom it killed for memory, as under gVisor, it kills the whole sandbox.
    # The runner then has to stop the call first, while there is still room for the sandbox's own needs.
    blind = settings["memory_bytes"] > 0 and meters.oom_kills.file is None
    settings["memory_ceiling"] = settings["memory_bytes"] * 7 // 10 if blind else 0
    settings["tick"] = TICK / 5 if blind else TICK

    _set_variables(settings.get("env", {}), path)
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)
    if os.path.isdir(COMMANDS):
        os.environ["PATH"] = COMMANDS + ":" + os.environ.get("PATH", os.defpath)
    if os.path.isfile(GIT_SETTINGS):
        os.environ.setdefault("GIT_CONFIG_SYSTEM", GIT_SETTINGS)
    _share_figures(sources)
    stream = frames.Stream()
    tunnel = Tunnel(stream, settings["proxy"], settings["no_proxy"])
    loop = Loop(stream, tunnel, Jobs(Observer(stream), tunnel, meters, settings["memory_ceiling"]))
    fresh.remember(modules, path)
    stream.send(frames.PONG, 0)
    while True:
        loop.pool.refill()
        while not loop.tasks:
            if loop.jobs.orphaned:
                sweep(loop)
            else:
                loop.wait([], None)
        task = loop.tasks.pop(0)
        if not _screened_here(loop, task):
            Call(loop, meters, settings, task).run()
