"""What /proc says about the processes in the sandbox."""

from __future__ import annotations

import contextlib
import os

TICKS = os.sysconf("SC_CLK_TCK")
PAGE = os.sysconf("SC_PAGE_SIZE")


def read(path: str) -> bytes:
    """The start of a file, or nothing: a process may end at any moment."""
    try:
        file = os.open(path, os.O_RDONLY)
    except OSError:
        return b""
    try:
        return os.read(file, 8192)
    except OSError:
        return b""
    finally:
        os.close(file)


def field(text: bytes, key: bytes) -> int | None:
    """The number that follows key at the start of a line."""
    for line in text.splitlines():
        words = line.split()
        if len(words) > 1 and words[0] == key:
            return int(words[1])
    return None


def others() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and name != "1"]


class Stat:
    def __init__(self, pid: int) -> None:
        fields = read(f"/proc/{pid}/stat").rpartition(b")")[2].split() or [b"X", *[b"0"] * 21]
        self.parent = int(fields[1])
        self.terminal = int(fields[4])
        self.threads = int(fields[17])
        # A process whose first thread has ended looks like a zombie while its other threads run on.
        self.dead = fields[0] in b"ZX" and self.threads <= 1
        self.cpu_seconds = sum(map(int, fields[11:15])) / TICKS
        self.resident = int(fields[21]) * PAGE


def stats() -> dict[int, Stat]:
    return {pid: Stat(pid) for pid in others()}


def descendants(among: dict[int, Stat], ancestor: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid, state in among.items():
        children.setdefault(state.parent, []).append(pid)
    found = children.pop(ancestor, [])
    for pid in found:
        found += children.pop(pid, [])
    return found


def send_signal(pid: int, number: int) -> None:
    with contextlib.suppress(OSError):
        os.kill(pid, number)


def listening() -> dict[str, int]:
    """The TCP ports that are listened on, by their sockets' names in open_files. The kernel lists them first."""
    rows = [line.split() for name in ("tcp", "tcp6") for line in read(f"/proc/net/{name}").decode().splitlines()]
    return {f"socket:[{row[9]}]": int(row[1][-4:], 16) for row in rows if len(row) > 10 and row[3] == "0A"}


def open_files(pid: int) -> list[str]:
    names = []
    with contextlib.suppress(OSError):
        for number in os.listdir(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError):
                names.append(os.readlink(f"/proc/{pid}/fd/{number}"))
    return names


def command(pid: int) -> str:
    words = read(f"/proc/{pid}/cmdline")
    if words == read("/proc/1/cmdline"):
        return "python3 (forked by the call)"
    return (words or read(f"/proc/{pid}/comm")).replace(b"\0", b" ").decode(errors="replace").strip()[:80]


def own_share(pid: int, resident: int) -> int:
    """Memory with shared pages divided among their users; exact, but slow for a large process."""
    share = field(read(f"/proc/{pid}/smaps_rollup"), b"Pss:")
    return resident if share is None else share << 10
