"""Makes a fork of the runner look like an interpreter that has just started, and end like one."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import gc
import os
import signal
import site
import sys
from collections.abc import Iterator
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

PR_SET_DUMPABLE = 4
# The runner waits with select(), so it holds no descriptor past this.
MAX_DESCRIPTORS = 1024

_prctl = ctypes.CDLL(None).prctl
_py_exit = ctypes.pythonapi.Py_Exit

_startup_modules: set[str] = set()
_own_modules: dict[str, ModuleType] = {}
_own_path: list[str] = []
_preloaded: dict[str, ModuleType] = {}
call_path: list[str] = []


def remember(modules: dict[str, ModuleType], path: list[str]) -> None:
    """Notes what a new interpreter has. Call it once the runner has imported all that it needs."""
    _startup_modules.update(modules)
    _own_modules.update(sys.modules)
    _own_path[:] = sys.path
    call_path[:] = path
    user_site = site.USER_SITE
    if site.ENABLE_USER_SITE and user_site and user_site not in path and os.path.isdir(user_site):
        first = next((i for i, entry in enumerate(path) if entry.endswith("-packages")), len(path))
        call_path.insert(first, user_site)


def set_dumpable(on: bool) -> None:
    """A process that is not dumpable cannot be traced by others of its uid, nor opened through /proc."""
    if _prctl(PR_SET_DUMPABLE, ctypes.c_ulong(on), 0, 0, 0) != 0:
        raise OSError("prctl(PR_SET_DUMPABLE) failed")


def leave_runner(keep: int) -> None:
    """Drops the runner's descriptors but one, its signal handlers and its modules."""
    # A collection would touch, and so copy, every page that is shared with the parent.
    gc.freeze()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.dup2(1, 2)
    os.closerange(3, keep)
    os.closerange(keep + 1, MAX_DESCRIPTORS)
    for name in _own_modules.keys() - _startup_modules:
        sys.modules.pop(name, None)


def mark_preloaded() -> None:
    _preloaded.update((name, module) for name, module in sys.modules.items() if name not in _startup_modules)
    gc.freeze()


@contextlib.contextmanager
def own_imports() -> Iterator[None]:
    """Lets the standard library import lazily on the runner's behalf without meeting a workspace file."""
    path, modules = sys.path, dict(sys.modules)
    sys.path = list(_own_path)
    sys.modules.update(_own_modules)
    try:
        yield
    finally:
        sys.path = path
        for name in (sys.modules.keys() - modules.keys()) & _own_modules.keys():
            del sys.modules[name]
        sys.modules.update(modules)


def prepare_exit() -> None:
    # Registered before the call's own handlers, so it runs after them.
    atexit.register(_skip_teardown)


def _skip_teardown() -> None:
    # Taking pandas apart costs many times more than a short call, and nobody can see the difference.
    for name in _preloaded:
        sys.modules.pop(name, None)


def exit_process(status: int) -> NoReturn:
    """Python's real shutdown: it joins threads, runs atexit handlers and finalizers, and flushes files."""
    _py_exit(status)
    os._exit(status)
