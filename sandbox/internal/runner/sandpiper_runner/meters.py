"""Tells when the kernel has applied a limit, and how much a call has written to the workspace."""

from __future__ import annotations

import contextlib
import os
import time

from . import procs

WORKSPACE = "/workspace"
# The limit on /cache, as a multiple of what a call may add to the workspace, as in Limits.CacheBytes.
CACHE, CACHE_SHARE = "/cache", 8
# The clock that file times come from.
CLOCK_REALTIME_COARSE = 5


class Counter:
    """A number in the first of some files that has it."""

    def __init__(self, key: bytes, *paths: str) -> None:
        self.key = key
        found = [path for path in paths if procs.field(procs.read(path), key) is not None]
        self.file = os.open(found[0], os.O_RDONLY) if found else None
        self.seen = self.value()

    def value(self) -> int:
        if self.file is not None:
            with contextlib.suppress(OSError):
                return procs.field(os.pread(self.file, 4096, 0), self.key) or 0
        return 0

    def rose(self) -> bool:
        before, self.seen = self.seen, self.value()
        return self.seen > before


class Meters:
    def __init__(self, memory_limited: bool, pids_limited: bool) -> None:
        # Without a limit of its own, the sandbox may share its cgroup, whose events are then not ours.
        memory = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")
        pids = ("/sys/fs/cgroup/pids.events", "/sys/fs/cgroup/pids/pids.events")
        self.oom_kills = Counter(b"oom_kill", *(memory if memory_limited else ()))
        self.refused_forks = Counter(b"max", *(pids if pids_limited else ()))


def free_bytes(path: str) -> int | None:
    try:
        usage = os.statvfs(path)
    except OSError:
        return None
    return usage.f_bfree * usage.f_frsize if usage.f_blocks else None


class Disk:
    """Free space and bytes written are cheap to read, but also count other programs and other files.
    So they only say when to walk the workspace, and the walk decides."""

    def __init__(self, limit: int) -> None:
        self.limit = self.next_walk = limit
        self.since = time.clock_gettime_ns(CLOCK_REALTIME_COARSE)
        self.free_before = free_bytes(WORKSPACE) or 0

    def exceeded(self, written: int, pids: list[int], last: bool = False) -> bool:
        """Takes what the call's ended processes wrote, and those that still run."""
        written += sum(procs.field(procs.read(f"/proc/{pid}/io"), b"wchar:") or 0 for pid in pids)
        at_most = max(written, self.free_before - (free_bytes(WORKSPACE) or 0))
        if at_most < (self.limit if last else self.next_walk):
            return False
        changed = self._bytes(WORKSPACE, self.since)
        self.next_walk = at_most + max(self.limit - changed, self.limit // 16)
        return changed >= self.limit or self._bytes(CACHE, 0) >= CACHE_SHARE * self.limit

    @staticmethod
    def _bytes(top: str, since: int) -> int:
        sizes: dict[int, int] = {}
        folders = [top]
        while folders:
            with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
                for entry in entries:
                    with contextlib.suppress(OSError):
                        if entry.is_dir(follow_symlinks=False):
                            folders.append(entry.path)
                        elif (info := entry.stat(follow_symlinks=False)).st_ctime_ns >= since:
                            sizes[info.st_ino] = info.st_blocks * 512
        return sum(sizes.values())
