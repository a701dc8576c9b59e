"""Makes a fork of the runner look like an interpreter that has just started, and end like one."""

from __future__ import annotations

import _thread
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

PR_SET_DUMPABLE, PR_SET_NAME, PR_SET_CHILD_SUBREAPER = 4, 15, 36
# The runner waits with select(), so it holds no descriptor past this.
MAX_DESCRIPTORS = 1024

_libc = ctypes.CDLL(None)
_prctl, _fflush, _c_exit = _libc.prctl, _libc.fflush, _libc.exit
_memfd_create = _libc.memfd_create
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


def become_keeper() -> None:
    """Makes this process the parent of every orphan below it, under a name that `pkill python` does not match."""
    _prctl(PR_SET_NAME, b"sandpiper-job", 0, 0, 0)
    if _prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0) != 0:
        raise OSError("prctl(PR_SET_CHILD_SUBREAPER) failed")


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


def exit_process(status: int) -> NoReturn:
    """Ends as Python does: joins threads, runs atexit handlers and finalizers, and flushes files."""
    imported = len(sys.modules) > len(_startup_modules) + len(_preloaded)
    if _finalize():
        # A library that the call loaded may have registered handlers with C's atexit.
        if imported:
            _c_exit(status)
        _fflush(None)
        os._exit(status)
    # Finalizing pandas takes far longer than the rest, and has no visible effect.
    for name in _preloaded:
        sys.modules.pop(name, None)
    _py_exit(status)
    os._exit(status)


def _finalize() -> bool:
    """Does the part of Python's shutdown that a program can notice, and says whether nothing is left of it.

    The real one also frees every object, which copies each shared page and takes longer than a short call.
    """
    try:
        if "threading" in sys.modules:
            sys.modules["threading"]._shutdown()
        atexit._run_exitfuncs()
        if _thread._count():
            return False
        del sys.modules["__main__"]
        gc.collect()
        sys.stdout.flush()
        sys.stderr.flush()
        # What the fork inherited is frozen, so these are the call's own objects.
        return not any(hasattr(kind, "__del__") for kind in set(map(type, gc.get_objects())))
    except BaseException:
        return False


def memory_file(inherited: bool = False) -> int:
    """Replaces os.memfd_create, which a Python built for old systems lacks, as conda-forge's does."""
    close_on_exec = 1
    file: int = _memfd_create(b"sandpiper", 0 if inherited else close_on_exec)
    if file < 0:
        raise OSError("cannot make a file in memory")
    return file
