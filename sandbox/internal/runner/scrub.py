"""The last code that a runner runs: it clears the sandbox, and makes way for a new runner in a new address space.

The first scrub comes before any call, and hands on a digest of all that calls can change but nobody can clear.
A later one that finds a difference, or fails in any way, ends the sandbox.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import struct
import sys
from _blake2 import blake2b  # hashlib would load OpenSSL, which takes longer than all of this

FS_IOC_GETFLAGS = 0x80086601
# Nothing can be stored in these.
VIRTUAL = ("proc", "sysfs", "devpts", "cgroup", "cgroup2")


def read(path: str) -> str:
    """A kernel that lacks the file lacks what it would list."""
    try:
        with open(path) as file:
            return file.read()
    except FileNotFoundError:
        return ""


def end_processes() -> None:
    while True:
        with contextlib.suppress(ProcessLookupError):
            os.kill(-1, signal.SIGKILL)
        try:
            os.waitpid(-1, 0)
        except ChildProcessError:
            break
    if [name for name in os.listdir("/proc") if name.isdigit()] != ["1"]:
        raise OSError("a process from outside runs in it")


def writable_folders() -> list[str]:
    if os.getuid() == 0:
        raise OSError("calls run as root")
    if not os.statvfs("/").f_flag & os.ST_RDONLY:
        raise OSError("its root is not read-only")
    folders = []
    for line in read("/proc/mounts").splitlines():
        _, escaped, kind, options = line.split()[:4]
        path = escaped.replace("\\040", " ")
        if "ro" in options.split(",") or kind in VIRTUAL:
            continue
        try:
            info = os.stat(path)
        except PermissionError:
            continue  # out of reach, unless a folder above it changed, which the digest shows
        if kind in ("tmpfs", "mqueue") and os.path.isdir(path):
            if info.st_uid == os.getuid() or os.access(path, os.W_OK):
                folders.append(path)
        elif os.path.isdir(path) or (os.path.isfile(path) and os.access(path, os.W_OK)):
            raise OSError(f"calls can write to {path}, which is no tmpfs")
    return folders


def empty(folder: str) -> None:
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            empty(entry.path)
            os.rmdir(entry.path)
        else:
            os.unlink(entry.path)


def attributes(folder: str) -> list[object]:
    info = os.stat(folder)
    found: list[object] = [folder, info.st_mode, info.st_gid]
    with contextlib.suppress(OSError):
        found += [(name, os.getxattr(folder, name)) for name in os.listxattr(folder)]
    file = os.open(folder, os.O_RDONLY)
    with contextlib.suppress(OSError):
        found.append(fcntl.ioctl(file, FS_IOC_GETFLAGS, bytes(8)))
    os.close(file)
    return found


def lasting_state(folders: list[str]) -> str:
    # The kernel remembers connections for a while, so any use of the network counts.
    traffic = (read("/proc/net/dev") + read("/proc/net/snmp")).splitlines()
    state = [
        [attributes(folder) for folder in folders],
        [read(f"/proc/sysvipc/{kind}") for kind in ("shm", "msg", "sem")],
        [line for line in traffic if line.split()[0] in ("lo:", "Tcp:", "Udp:")],
        read("/proc/net/unix"),
        # A process may set these for any other of its user, and the next calls would inherit them.
        read("/proc/self/limits"),
        (os.getpriority(os.PRIO_PROCESS, 0), os.sched_getscheduler(0), sorted(os.sched_getaffinity(0))),
    ]
    return blake2b(repr(state).encode(), digest_size=16).hexdigest()


def scrub(reader: int, writer: int, pong: tuple[int, int], command: list[str]) -> None:
    try:
        signal.set_wakeup_fd(-1)
        for ours, standard in ((reader, 0), (writer, 1)):
            os.dup2(ours, standard)
            os.set_blocking(standard, True)
        os.closerange(3, 1024)
        end_processes()
        folders = writable_folders()
        for folder in folders:
            empty(folder)
            os.utime(folder)
        digest = lasting_state(folders)
        if sys.argv[1:] not in ([], [digest]):
            raise OSError("a call left something that cannot be cleared")
        os.write(1, struct.pack(">BII", *pong, 0))
        os.execv(sys.executable, [*command, digest])
    except BaseException as error:
        os.write(2, f"\n{error}\n".encode(errors="replace"))
    os._exit(1)
