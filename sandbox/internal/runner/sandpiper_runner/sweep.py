"""Kills every process that is neither the runner's own nor a job's."""

from __future__ import annotations

import signal

from . import procs
from .loop import Loop

MAX_ZOMBIES = 8


def sweep(loop: Loop, main: int = 0) -> list[str]:
    """Returns the commands of those that were still alive, but for the process main."""
    pool, left, frozen = loop.pool, {}, False
    while True:
        loop.reap()
        kept, orphaned = pool.kept, list(loop.jobs.orphaned)
        if kept is None and not _strays(loop):
            break
        # Stopped processes cannot fork, so the list that follows is complete.
        procs.send_signal(-1, signal.SIGSTOP)
        frozen = True
        strays = {pid: procs.Stat(pid) for pid in _strays(loop)}
        # The stopped worker reaps its own children at its next call; until then they take up pids.
        held = [pid for pid, s in strays.items() if s.dead and kept is not None and s.parent == kept.pid]
        if len(held) > MAX_ZOMBIES:
            pool.drop_kept()
        elif len(held) == len(strays):
            break
        for pid, state in strays.items():
            if not state.dead and pid != main and pid not in left:
                left[pid] = procs.command(pid)
            procs.send_signal(pid, signal.SIGKILL)
        pool.resume()
        loop.wait([], 0.002)
    pool.resume()
    for pid in loop.jobs.pids() if frozen else ():
        procs.send_signal(pid, signal.SIGCONT)
    loop.tunnel.hang_up(0)
    loop.jobs.swept(orphaned)
    return [name for name in left.values() if name]


def _strays(loop: Loop) -> list[int]:
    """A process that ends while this looks counts too, since it may have forked first."""
    others = [pid for pid in procs.others() if not loop.pool.owns(pid)]
    of_jobs = loop.jobs.pids()
    return [pid for pid in others if pid not in of_jobs]
