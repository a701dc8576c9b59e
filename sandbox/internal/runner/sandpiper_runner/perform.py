"""Carries out a system call on behalf of a process, and notes what it changed.

To look at the path and then let the kernel go on would prove nothing: another thread could change the path, or a
symlink in it, in between. So the runner reads the path once, pins what it names, and acts on that. It has the same
rights as the process, but for its own entries in /proc, which it never acts on.
"""

from __future__ import annotations

import errno
import fcntl
import os
import stat
import struct

from . import procs, seccomp
from .spans import WORKSPACE, Spans, look

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable

AT_FDCWD, AT_SYMLINK_NOFOLLOW, AT_REMOVEDIR, AT_SYMLINK_FOLLOW, AT_EMPTY_PATH = -100, 0x100, 0x200, 0x400, 0x1000
RENAME_EXCHANGE, RESOLVE_NO_MAGICLINKS = 2, 2
PATH_MAX, XATTR_SIZE_MAX = 4096, 65536
STANDARD_FILES = {b"/dev/stdin": b"0", b"/dev/stdout": b"1", b"/dev/stderr": b"2"}
# /dev/null, /dev/zero and their like, which are the same for whoever opens them.
MEMORY_DEVICES = 1
# /dev/tty
TERMINAL = os.makedev(5, 0)


class Unclear(Exception):
    """The runner cannot be sure to do what the kernel would, so the kernel runs the system call, unobserved."""


def _credentials(status: bytes) -> list[bytes]:
    return [line for line in status.splitlines() if line.startswith((b"Uid", b"Gid", b"Groups", b"CapEff"))]


def _view(process: bytes) -> tuple[int, int, bytes]:
    root = os.stat(process + b"/root")
    return root.st_dev, root.st_ino, os.readlink(process + b"/ns/mnt")


def _signed(value: int) -> int:
    return (value & 0x7FFFFFFF) - (value & 0x80000000)


def _own(descriptor: int) -> bytes:
    return b"/proc/self/fd/%d" % descriptor


def _open_in_proc(path: bytes, flags: int) -> int:
    try:
        return os.open(path, flags)
    except OSError:
        raise Unclear from None


def pin(folder: int, path: bytes, flags: int) -> int:
    how = struct.pack("QQQ", os.O_PATH | os.O_CLOEXEC | flags, 0, RESOLVE_NO_MAGICLINKS)
    return seccomp.syscall(seccomp.OPENAT2, folder, path, how, len(how))


class Setting:
    """State that all system calls share. Making it fails where the runner cannot carry them out."""

    def __init__(self, spans: Spans) -> None:
        os.close(pin(AT_FDCWD, b"/", 0))
        self.spans = spans
        self.view = _view(b"/proc/self")
        self.proc_device, self.workspace_device = os.stat("/proc").st_dev, os.stat(WORKSPACE).st_dev
        self.credentials = _credentials(procs.read("/proc/self/status"))
        # Without capabilities, no process can take on other credentials.
        self.privileged = b"CapEff:\t0000000000000000" not in self.credentials
        # The inodes of the .git folders that the sandbox made itself.
        self.own_repositories: set[int] = set()


class Action:
    """One system call. Its methods raise the OSError that the process is to get, or Unclear."""

    def __init__(self, setting: Setting, request: seccomp.Request, owner: int, most_bytes: int) -> None:
        self.setting, self.spans, self.owner, self.most_bytes = setting, setting.spans, owner, most_bytes
        self.request, self.process = request, b"/proc/%d" % request.thread
        self.held: list[int] = []
        # Whether it may have changed a path of the workspace that it could not name.
        self.unsure = False
        # What an open returns, and whether an exec closes that.
        self.file, self.close_on_exec = -1, False

    def run(self) -> None:
        handler = HANDLERS.get(self.request.name)
        try:
            self.memory = self._hold(_open_in_proc(self.process + b"/mem", os.O_RDONLY))
            if handler is None or _view(self.process) != self.setting.view:
                raise Unclear
            if self.setting.privileged and _credentials(self._status()) != self.setting.credentials:
                raise Unclear
            handler(self, *self.request.arguments)
        finally:
            for descriptor in self.held:
                os.close(descriptor)

    def _hold(self, descriptor: int) -> int:
        self.held.append(descriptor)
        return descriptor

    def _status(self) -> bytes:
        return procs.read(f"/proc/{self.request.thread}/status")

    def _read(self, address: int, size: int) -> bytes:
        try:
            return os.pread(self.memory, size, address)
        except (OSError, OverflowError):
            raise OSError(errno.EFAULT, "") from None

    def _text(self, address: int) -> bytes:
        text, end, _ = self._read(address, 256).partition(b"\0")
        if not end:
            text, end, _ = self._read(address, PATH_MAX).partition(b"\0")
        if not end:
            raise OSError(errno.ENAMETOOLONG, "")
        return text

    def _descriptor(self, number: int) -> int:
        name = b"/cwd" if _signed(number) == AT_FDCWD else b"/fd/%d" % _signed(number)
        try:
            return self._hold(os.open(self.process + name, os.O_PATH))
        except FileNotFoundError:
            raise OSError(errno.EBADF, "") from None

    def _resolve(self, folder: int, path: bytes, flags: int) -> int:
        """Opens a path with O_PATH, as the process sees it. The links in /proc would name the runner's files."""
        if path.startswith((b"/proc/", b"/dev/fd/")) or path in STANDARD_FILES:
            number = STANDARD_FILES.get(path) or path.removeprefix(b"/proc/self/fd/").removeprefix(b"/dev/fd/")
            if flags & os.O_NOFOLLOW or not number.isdigit():
                raise Unclear
            return self._hold(_open_in_proc(self.process + b"/fd/" + number, os.O_PATH | flags))
        try:
            return self._hold(pin(AT_FDCWD if path.startswith(b"/") else self._descriptor(folder), path, flags))
        except OSError as error:
            if error.errno in (errno.ELOOP, errno.EMFILE):
                raise Unclear from None
            raise

    def _place(self, pinned: int, name: bytes = b"") -> tuple[bytes, os.stat_result]:
        """The path of what is pinned, or of a name in it, if that lies in the workspace; and what is pinned."""
        info = os.fstat(pinned)
        if info.st_dev == self.setting.proc_device:
            raise Unclear
        try:
            path = os.readlink(_own(pinned))
        except OSError:
            raise Unclear from None
        if not (path + b"/").startswith(WORKSPACE + b"/"):
            # Another mount, or a hard link, may be a second way into the workspace.
            linked = info.st_nlink > 1 and not stat.S_ISDIR(info.st_mode)
            elsewhere = linked or not (path + b"/").startswith((b"/cache/", b"/tmp/"))
            self.unsure |= elsewhere and info.st_dev == self.setting.workspace_device
            return b"", info
        if path.endswith(b" (deleted)") and look(path) is None:
            self.unsure |= info.st_nlink > 0
            return b"", info
        path = path + b"/" + name if name else path
        self._guard_repositories(path)
        return path, info

    def _guard_repositories(self, path: bytes) -> None:
        """A repository that the user made since the sandbox started has no read-only mount yet."""
        end = 0
        while (end := path.find(b"/.git/", end) + 5) > 4:
            info = look(path[:end])
            if info is None or info.st_ino not in self.setting.own_repositories:
                raise OSError(errno.EROFS, "")

    def _entry(self, folder: int, path: bytes) -> tuple[int, bytes, bytes]:
        """The folder that holds a path's last name, that name, and its path in the workspace."""
        start = path.rstrip(b"/").rfind(b"/") + 1
        if not path:
            raise OSError(errno.ENOENT, "")
        parent, name = self._resolve(folder, path[:start] or b".", os.O_DIRECTORY), path[start:]
        if name.rstrip(b"/") in (b"", b".", b".."):
            return parent, name, b""  # the kernel refuses to make, move or remove these
        return parent, name, self._place(parent, name.rstrip(b"/"))[0]

    def _with_umask(self, name: str, *arguments: int | bytes) -> int:
        mask = self._status().partition(b"\nUmask:")[2][:6]
        if not mask:
            raise Unclear
        own = os.umask(int(mask, 8))
        try:
            return seccomp.syscall(seccomp.NUMBER[name], *arguments)
        finally:
            os.umask(own)

    def _made(self, path: bytes) -> None:
        info = look(path)
        self.spans.changed(self.owner, path, None, info)
        if info is not None and path.endswith(b"/.git"):
            self.setting.own_repositories.add(info.st_ino)

    def open(self, folder: int, address: int, flags: int, mode: int) -> None:
        name, flags = self._text(address), flags & 0x7FFFFFFF
        self.close_on_exec = bool(flags & os.O_CLOEXEC)
        if name == b"/proc/self/oom_score_adj":
            self.file = os.open(self.process + b"/oom_score_adj", os.O_WRONLY)
            return
        if flags & os.O_PATH:
            raise Unclear
        if flags & os.O_CREAT and flags & os.O_EXCL:
            self._create(folder, name, flags, mode)
            return
        try:
            pinned = self._resolve(folder, name, flags & (os.O_NOFOLLOW | os.O_DIRECTORY))
        except FileNotFoundError:
            if not flags & os.O_CREAT:
                raise
            try:
                self._create(folder, name, flags | os.O_EXCL, mode)
            except FileExistsError:
                raise Unclear from None  # a symlink to nothing, or someone else was quicker
            return
        path, before = self._place(pinned)
        kind = stat.S_IFMT(before.st_mode)
        if kind == stat.S_IFDIR:  # for O_TMPFILE, or else for the error
            self.file = self._with_umask("openat", pinned, b".", flags, mode)
            return
        if kind == stat.S_IFCHR and before.st_rdev == TERMINAL and not procs.Stat(self.request.thread).terminal:
            raise OSError(errno.ENXIO, "")  # every shell tries this as it starts
        if kind == stat.S_IFCHR and os.major(before.st_rdev) != MEMORY_DEVICES:
            raise Unclear
        if kind == stat.S_IFIFO and not flags & (os.O_WRONLY | os.O_RDWR):
            raise Unclear
        try:
            # The runner must not wait, as for the reader of a pipe.
            self.file = os.open(_own(pinned), flags & ~(os.O_CREAT | os.O_NOFOLLOW) | os.O_NONBLOCK)
        except OSError as error:
            if error.errno in (errno.ENXIO, errno.EWOULDBLOCK):
                raise Unclear from None
            raise
        if not flags & os.O_NONBLOCK:
            fcntl.fcntl(self.file, fcntl.F_SETFL, flags)
        if kind == stat.S_IFREG:
            self._opened(path, before, flags)

    def _create(self, folder: int, name: bytes, flags: int, mode: int) -> None:
        parent, name, path = self._entry(folder, name)
        self.file = self._with_umask("openat", parent, name, flags, mode)
        self._opened(path, None, flags)

    def _opened(self, path: bytes, before: os.stat_result | None, flags: int) -> None:
        if path:
            self.spans.changed(self.owner, path, before, os.fstat(self.file))
            if flags & (os.O_WRONLY | os.O_RDWR):
                self.spans.opened(path, self.file)

    def make(self, call: str, folder: int, address: int, *rest: int) -> None:
        parent, name, path = self._entry(folder, self._text(address))
        self._with_umask(call, parent, name, *rest)
        self._made(path)

    def symlink(self, target: int, folder: int, address: int) -> None:
        parent, name, path = self._entry(folder, self._text(address))
        os.symlink(self._text(target), name, dir_fd=parent)
        self._made(path)

    def _open_under_other_names(self, path: bytes, info: os.stat_result | None) -> bool:
        """Whether a file that loses this name can still be written under another, which nothing follows."""
        return self.spans.is_open(path) and (info is None or info.st_nlink > 1)

    def remove(self, folder: int, address: int, flags: int) -> None:
        parent, name, path = self._entry(folder, self._text(address))
        before = look(path)
        seccomp.syscall(seccomp.NUMBER["unlinkat"], parent, name, flags)
        self.unsure |= self._open_under_other_names(path, before)
        self.spans.changed(self.owner, path, before, None)
        if before is not None:
            self.setting.own_repositories.discard(before.st_ino)

    def link(self, folder: int, address: int, new_folder: int, new_address: int, flags: int) -> None:
        following = 0 if flags & AT_SYMLINK_FOLLOW else AT_SYMLINK_NOFOLLOW
        pinned = self._object(folder, address, flags & AT_EMPTY_PATH | following)
        source, before = self._place(pinned)
        parent, name, path = self._entry(new_folder, self._text(new_address))
        seccomp.syscall(seccomp.NUMBER["linkat"], AT_FDCWD, _own(pinned), parent, name, AT_SYMLINK_FOLLOW)
        # Writes to a file that is open already are followed under its first name only.
        self.unsure |= bool(path) and (not source or self.spans.is_open(source))
        self.spans.changed(self.owner, source, before, look(source))
        self._made(path)

    def rename(self, folder: int, address: int, new_folder: int, new_address: int, flags: int) -> None:
        parent, name, source = self._entry(folder, self._text(address))
        new_parent, new_name, target = self._entry(new_folder, self._text(new_address))
        moved, replaced = look(source), look(target)
        seccomp.syscall(seccomp.NUMBER["renameat2"], parent, name, new_parent, new_name, flags)
        self.unsure |= self._open_under_other_names(target, replaced)
        if moved is None or look(target) is None or flags & RENAME_EXCHANGE:
            self.unsure |= bool(source or target)
        elif replaced is None or replaced.st_ino != moved.st_ino:
            self._note_move(source, target, moved, replaced)

    def _note_move(self, source: bytes, target: bytes, info: os.stat_result, replaced: os.stat_result | None) -> None:
        if target.endswith(b"/.git") and not source.endswith(b"/.git"):
            self.setting.own_repositories.add(info.st_ino)
        left = [(source, target, info, replaced)]
        while left:
            source, target, info, replaced = left.pop()
            self.spans.moved(self.owner, source, target, info, replaced)
            try:
                for name in os.listdir(target) if stat.S_ISDIR(info.st_mode) else ():
                    left.append((source + b"/" + name, target + b"/" + name, os.lstat(target + b"/" + name), None))
            except OSError:
                self.unsure = True

    def _object(self, folder: int, address: int | None, flags: int) -> int:
        name = b"" if address is None else self._text(address)
        if address is None or (not name and flags & AT_EMPTY_PATH):
            return self._descriptor(folder)
        return self._resolve(folder, name, os.O_NOFOLLOW if flags & AT_SYMLINK_NOFOLLOW else 0)

    def alter(self, folder: int, address: int | None, flags: int, change: Callable[[bytes], object]) -> None:
        """Changes what is at a path, or with no address what the descriptor folder stands for."""
        pinned = self._object(folder, address, flags)
        path, before = self._place(pinned)
        change(_own(pinned))
        self.spans.changed(self.owner, path, before, os.fstat(pinned))

    def chmod(self, folder: int, address: int | None, mode: int, flags: int = 0) -> None:
        self.alter(folder, address, flags, lambda path: os.chmod(path, mode & 0o7777))

    def chown(self, folder: int, address: int | None, user: int, group: int, flags: int = 0) -> None:
        number = seccomp.NUMBER["fchownat"]
        self.alter(folder, address, flags, lambda path: seccomp.syscall(number, AT_FDCWD, path, user, group, 0))

    def truncate(self, address: int, size: int) -> None:
        if size > self.most_bytes:
            raise Unclear  # the limit on the size of files is the process's, not the runner's
        self.alter(AT_FDCWD, address, 0, lambda path: os.truncate(path, size))

    def set_times(self, folder: int, address: int, times: int, flags: int) -> None:
        number, data = seccomp.NUMBER["utimensat"], self._read(times, 32).ljust(32, b"\0") if times else None
        self.alter(folder, address or None, flags, lambda path: seccomp.syscall(number, AT_FDCWD, path, data, 0))

    def set_attribute(self, folder: int, address: int | None, flags: int, name: int, value: int, *rest: int) -> None:
        size, how = rest[0], _signed(rest[1])
        if size > XATTR_SIZE_MAX:
            raise OSError(errno.E2BIG, "")
        key, data = self._text(name), self._read(value, size) if size else b""
        self.alter(folder, address, flags, lambda path: os.setxattr(path, key, data, how))

    def remove_attribute(self, folder: int, address: int | None, flags: int, name: int) -> None:
        self.alter(folder, address, flags, lambda path: os.removexattr(path, self._text(name)))


_HERE, _NOFOLLOW = AT_FDCWD, AT_SYMLINK_NOFOLLOW

# Each takes the action and the system call's arguments. One that is missing here is left to the kernel.
HANDLERS: dict[str, Callable[..., None]] = {
    "open": lambda do, *a: do.open(_HERE, *a[:3]),
    "creat": lambda do, *a: do.open(_HERE, a[0], os.O_CREAT | os.O_WRONLY | os.O_TRUNC, a[1]),
    "openat": lambda do, *a: do.open(*a[:4]),
    "mkdir": lambda do, *a: do.make("mkdirat", _HERE, *a[:2]),
    "mkdirat": lambda do, *a: do.make("mkdirat", *a[:3]),
    "mknod": lambda do, *a: do.make("mknodat", _HERE, *a[:3]),
    "mknodat": lambda do, *a: do.make("mknodat", *a[:4]),
    "unlink": lambda do, *a: do.remove(_HERE, a[0], 0),
    "rmdir": lambda do, *a: do.remove(_HERE, a[0], AT_REMOVEDIR),
    "unlinkat": lambda do, *a: do.remove(*a[:3]),
    "rename": lambda do, *a: do.rename(_HERE, a[0], _HERE, a[1], 0),
    "renameat": lambda do, *a: do.rename(*a[:4], 0),
    "renameat2": lambda do, *a: do.rename(*a[:5]),
    "link": lambda do, *a: do.link(_HERE, a[0], _HERE, a[1], 0),
    "linkat": lambda do, *a: do.link(*a[:5]),
    "symlink": lambda do, *a: do.symlink(a[0], _HERE, a[1]),
    "symlinkat": lambda do, *a: do.symlink(*a[:3]),
    "truncate": lambda do, *a: do.truncate(*a[:2]),
    "chmod": lambda do, *a: do.chmod(_HERE, *a[:2]),
    "fchmod": lambda do, *a: do.chmod(a[0], None, a[1]),
    "fchmodat": lambda do, *a: do.chmod(*a[:3]),
    "fchmodat2": lambda do, *a: do.chmod(*a[:4]),
    "chown": lambda do, *a: do.chown(_HERE, *a[:3]),
    "lchown": lambda do, *a: do.chown(_HERE, *a[:3], _NOFOLLOW),
    "fchown": lambda do, *a: do.chown(a[0], None, *a[1:3]),
    "fchownat": lambda do, *a: do.chown(*a[:5]),
    "utimensat": lambda do, *a: do.set_times(*a[:4]),
    "setxattr": lambda do, *a: do.set_attribute(_HERE, a[0], 0, *a[1:5]),
    "lsetxattr": lambda do, *a: do.set_attribute(_HERE, a[0], _NOFOLLOW, *a[1:5]),
    "fsetxattr": lambda do, *a: do.set_attribute(a[0], None, 0, *a[1:5]),
    "removexattr": lambda do, *a: do.remove_attribute(_HERE, a[0], 0, a[1]),
    "lremovexattr": lambda do, *a: do.remove_attribute(_HERE, a[0], _NOFOLLOW, a[1]),
    "fremovexattr": lambda do, *a: do.remove_attribute(a[0], None, 0, a[1]),
}
