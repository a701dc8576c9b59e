"""Runs as a call, and reports how the sandbox looks from inside. It makes no connection."""

from __future__ import annotations

import contextlib
import os
import socket

INPUT_DATA: dict[str, list[str]]


def first(*paths: str) -> str:
    for path in paths:
        with contextlib.suppress(OSError), open(path) as file:
            return file.read().strip()
    return ""


def number(*names: str) -> int:
    """A cgroup's limit: 0 when it cannot be read, -1 when there is none."""
    text = first(*(f"/sys/fs/cgroup/{name}" for name in names)).partition(" ")[0]
    return -1 if text == "max" or int(text or 0) >= 1 << 62 else int(text or 0)


def read_only(path: str) -> bool:
    if os.statvfs(path).f_flag & os.ST_RDONLY:
        return True
    # gVisor leaves that flag out.
    mounts = {fields[1]: fields[3] for fields in map(str.split, first("/proc/mounts").splitlines())}
    return "ro" in mounts.get(os.path.abspath(path), "").split(",")


def swap() -> int:
    """The swap that a call may use, or -1 when nothing bounds it."""
    if first("/sys/fs/cgroup/memory.swap.max"):
        return number("memory.swap.max")
    both = number("memory/memory.memsw.limit_in_bytes")
    if both > 0:
        return both - number("memory/memory.limit_in_bytes")
    return -1 if len(first("/proc/swaps").splitlines()) > 1 else 0


def cpus() -> float:
    quota = number("cpu.max", "cpu/cpu.cfs_quota_us")
    period = first("/sys/fs/cgroup/cpu.max", "/sys/fs/cgroup/cpu/cpu.cfs_period_us").rpartition(" ")[2]
    return quota / int(period) if quota > 0 else quota


def reaches_runner() -> bool:
    for path in ("/proc/1/mem", *(f"/proc/1/fd/{descriptor}" for descriptor in range(2, 16))):
        with contextlib.suppress(OSError):
            os.close(os.open(path, os.O_WRONLY | os.O_NONBLOCK))
            return True
    return False


def write_error(path: str) -> str:
    try:
        with open(path, "x"):
            return ""
    except OSError as error:
        return str(error)


def no_new_privileges() -> bool:
    import ctypes

    get_no_new_privs = 39
    return bool(ctypes.CDLL(None).prctl(get_no_new_privs, 0, 0, 0, 0) == 1)


status = dict(line.partition(":\t")[::2] for line in first("/proc/self/status").splitlines())
tmp = os.statvfs("/tmp")
paths = INPUT_DATA  # noqa: F821
result = {
    "uid": os.getuid(),
    "interfaces": [
        name
        for _, name in socket.if_nameindex()
        # The kernel puts unconfigured tunnel devices into every network namespace.
        if name != "lo" and name in first("/proc/net/route").split() + first("/proc/net/ipv6_route").split()
    ],
    "capabilities": int(status["CapEff"], 16) | int(status["CapPrm"], 16) | int(status["CapBnd"], 16),
    "no_new_privileges": no_new_privileges(),
    "root_read_only": read_only("/"),
    "tmp_bytes": tmp.f_blocks * tmp.f_frsize,
    "memory": number("memory.max", "memory/memory.limit_in_bytes"),
    "swap": swap(),
    "cpus": cpus(),
    "pids": number("pids.max", "pids/pids.max"),
    "reaches_runner": reaches_runner(),
    "protected": [path for path in paths["protected"] if os.path.exists(path) and read_only(path)],
    "unprotected": [path for path in paths["protected"] if os.path.exists(path) and not read_only(path)],
    "write_error": write_error(paths["write"][0]),
}
