"""Fork servers, which may have imported a slow library, and the rule for when a call may start from such a one."""

from __future__ import annotations

import marshal
import os
import re
import socket
import sys

from . import fresh, worker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

# The first of these that a call imports picks its fork server; pandas brings numpy with it.
LIBRARIES = ("pandas", "numpy")

_OPENING = re.compile(
    rb'\s+|;|#[^\n]*|""".*?"""|import[ \t]+([\w., \t]+)|from[ \t]+([\w.]+)[ \t]+import[ \t]*(?:\([^)]*\)|[\w*, \t]+)',
    re.DOTALL,
)


def opening_imports(code: bytes) -> list[str]:
    """The top-level names that the code imports before it does anything else, in order."""
    names: list[bytes] = []
    position = 0
    while match := _OPENING.match(code, position, 8192):
        position = match.end()
        names += (match[1] or match[2] or b"").split(b",")
    return [name.split()[0].partition(b".")[0].decode() for name in names if name.strip()]


def choose(code: bytes) -> tuple[str, set[str]]:
    """Returns the library that may be imported ahead, if any, and the names that the code imports up to it.

    Only an import at the very top qualifies: earlier code could change the environment or sys.path.
    """
    names = opening_imports(code)
    for library in LIBRARIES:
        if library in names:
            return library, set(names[: names.index(library) + 1])
    return "", set()


def shadowed(names: set[str], filename: str) -> bool:
    """Whether a place that only calls import from, such as the workspace, has a module of one of these names."""
    for folder in {os.path.dirname(filename), *fresh.call_path}.difference(sys.path):
        try:
            entries = os.listdir(folder or ".")
        except OSError:
            continue
        for entry in entries:
            name, dot, _ = entry.partition(".")
            if name not in names:
                continue
            if (
                entry.endswith((".py", ".pyc", ".so"))
                if dot
                else os.path.exists(os.path.join(folder, entry, "__init__.py"))
            ):
                return True
    return False


class _Recorder:
    """Notes every module that is looked for, as one that is missing here could be in the workspace."""

    def __init__(self) -> None:
        self.names: set[str] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self.names.add(name.partition(".")[0])


def serve(control: socket.socket, library: str) -> NoReturn:
    """Imports the library, if any, and says which names that took. Then, for each socket that it is sent,
    it forks a worker and reports its end."""
    os.setsid()
    recorder = _Recorder()
    sys.meta_path.insert(0, recorder)
    try:
        __import__(library or "sys")
    except Exception:
        control.send(b"!")
        os._exit(0)
    sys.meta_path.remove(recorder)
    fresh.mark_preloaded()
    control.send(" ".join({"sys", *recorder.names}).encode())
    had_resource = "resource" in sys.modules
    while True:
        (descriptor,) = worker.receive(control)
        pid = os.fork()
        if pid == 0:
            control.close()
            if not had_resource:
                sys.modules.pop("resource", None)  # os.wait4 imports it
            _reseed()
            worker.serve(socket.socket(fileno=descriptor))
        os.write(descriptor, b"%d" % pid)
        os.close(descriptor)
        # A signal from the worker must end this process before the reaping, so that the runner inherits the status.
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        _, status, usage = os.wait4(pid, 0)
        control.send(marshal.dumps((pid, status, tuple(usage))))


def _reseed() -> None:
    # The standard library's generator does this for itself after a fork.
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
