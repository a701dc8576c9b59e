"""A seccomp filter that hands the runner every system call by which a process could change a file.

It needs no capability, and only adds to the engine's own filter.
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import re
import struct

# Each system call's number on x86-64 and on ARM64.
_NUMBERS = {
    "open": (2, None),
    "creat": (85, None),
    "openat": (257, 56),
    "mkdir": (83, None),
    "mkdirat": (258, 34),
    "mknod": (133, None),
    "mknodat": (259, 33),
    "unlink": (87, None),
    "rmdir": (84, None),
    "unlinkat": (263, 35),
    "rename": (82, None),
    "renameat": (264, 38),
    "renameat2": (316, 276),
    "link": (86, None),
    "linkat": (265, 37),
    "symlink": (88, None),
    "symlinkat": (266, 36),
    "truncate": (76, 45),
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "utimensat": (280, 88),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
    "setxattrat": (463, 463),
    "removexattrat": (466, 466),
    "open_by_handle_at": (304, 265),
}
IO_URING_SETUP, OPENAT2 = 425, 437
_ARM = os.uname().machine == "aarch64"
ARCH, _SECCOMP = (0xC00000B7, 277) if _ARM else (0xC000003E, 317)
NAMES = {number: name for name, both in _NUMBERS.items() if (number := both[_ARM]) is not None}
NUMBER = {name: number for number, name in NAMES.items()}

_KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
SUPPORTED = os.uname().machine in ("x86_64", "aarch64") and _KERNEL >= (5, 14)
# From this version on, no signal interrupts a system call that the runner has begun to carry out.
UNINTERRUPTED = _KERNEL >= (5, 19)

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_NEW_LISTENER, _WAIT_KILLABLE_RECV = 1 << 3, 1 << 5
_RECEIVE, _SEND, _ADD_DESCRIPTOR, SET_FLAGS = 0xC0502100, 0xC0182101, 0x40182103, 0x40082104
_CONTINUE, _ADD_AND_SEND = 1, 2
_NOTIFICATION = struct.Struct("QIIiIQ6Q")

_syscall = ctypes.CDLL(None, use_errno=True).syscall
_syscall.restype = ctypes.c_long


def syscall(number: int, *arguments: int | bytes | None) -> int:
    result: int = _syscall(number, *[ctypes.c_long(a) if isinstance(a, int) else a for a in arguments])
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result


def _program() -> bytes:
    # The offsets that are loaded are those of struct seccomp_data: number, architecture, then the arguments.
    notify, allow, x32 = (_RETURN, 0, 0, _NOTIFY), (_RETURN, 0, 0, _ALLOW), 0x40000000
    lines = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, ARCH), notify, (_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, x32), notify]
    # A filter cannot see what these two open. Programs fall back to openat, as on an older kernel.
    for number in (IO_URING_SETUP, OPENAT2):
        lines += [(_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, _FAIL | errno.ENOSYS)]
    writing = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
    for number, name in NAMES.items():
        if name in ("open", "openat"):
            flags = 24 if name == "open" else 32
            lines += [(_IF_EQUAL, 0, 4, number), (_LOAD, 0, 0, flags), (_IF_ANY_BIT, 0, 1, writing), notify, allow]
        else:
            lines += [(_IF_EQUAL, 0, 1, number), notify]
    return b"".join(struct.pack("HBBI", *line) for line in [*lines, allow])


_PROGRAM = ctypes.create_string_buffer(_program())


def install() -> int:
    """Filters this process and all that it will start, and returns the listener."""
    description = struct.pack("HP", len(_PROGRAM) // 8, ctypes.addressof(_PROGRAM))
    return syscall(_SECCOMP, 1, _NEW_LISTENER | (_WAIT_KILLABLE_RECV if UNINTERRUPTED else 0), description)


def _ioctl(listener: int, request: int, argument: bytearray) -> int:
    while True:
        try:
            return int(fcntl.ioctl(listener, request, argument))
        except InterruptedError:
            continue


class Request:
    """A system call that waits for its answer. Each method raises OSError if it waits no longer."""

    def __init__(self, listener: int) -> None:
        self.listener, data = listener, bytearray(_NOTIFICATION.size)
        _ioctl(listener, _RECEIVE, data)
        self.id, self.thread, _, number, arch, _, *self.arguments = _NOTIFICATION.unpack(data)
        self.name = NAMES.get(number, "") if arch == ARCH else ""

    def answer(self, value: int = 0, error: int = 0, flags: int = 0) -> None:
        _ioctl(self.listener, _SEND, bytearray(struct.pack("QqiI", self.id, value, -error, flags)))

    def leave_to_kernel(self) -> None:
        self.answer(flags=_CONTINUE)

    def give(self, descriptor: int, close_on_exec: bool) -> int:
        """Copies a descriptor to the process. Unless UNINTERRUPTED, its number there is the answer too."""
        flags, own_flags = 0 if UNINTERRUPTED else _ADD_AND_SEND, os.O_CLOEXEC if close_on_exec else 0
        data = bytearray(struct.pack("QIIII", self.id, flags, descriptor, 0, own_flags))
        return _ioctl(self.listener, _ADD_DESCRIPTOR, data)
