"""What the sandbox did to each path of the workspace. The Go package `writes` describes the spans that come of it."""

from __future__ import annotations

import binascii
import contextlib
import ctypes
import fcntl
import os
import stat
import struct
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WORKSPACE = b"/workspace"
IN_CLOSE_WRITE, IN_Q_OVERFLOW = 0x8, 0x4000
# The clock from which the times of files come.
CLOCK_REALTIME_COARSE = 5

_libc = ctypes.CDLL(None)


def look(path: bytes) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def _identity(info: os.stat_result | None) -> tuple[int, ...]:
    if info is None or stat.S_ISDIR(info.st_mode):
        return (info.st_mode,) if info else ()
    return info.st_mode, info.st_size, info.st_mtime_ns, info.st_ino


def _stamp(info: os.stat_result | None) -> dict[str, int]:
    if info is None:
        return {}
    return {"mode": info.st_mode, "size": info.st_size, "mtime": info.st_mtime_ns, "ctime": info.st_ctime_ns}


def _has_writer(path: bytes) -> bool | None:
    """Whether any process has the file open or mapped for writing, as a lease tells. None where there are no leases."""
    try:
        file = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError:
        return None
    try:
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return True if isinstance(error, BlockingIOError) else None
    finally:
        os.close(file)
    return False


class Span:
    def __init__(self, path: bytes, before: os.stat_result | None) -> None:
        self.path, self.before, self.after = path, before, before
        self.since = self.until = time.clock_gettime_ns(CLOCK_REALTIME_COARSE)
        self.owner = 0
        self.mixed = False
        self.reported = False
        # While the sandbox has the file open for writing: the inotify watch, and how often it was opened and closed.
        self.watch = self.opens = self.closes = 0

    def note(self, now: os.stat_result | None) -> None:
        """Records the present state of the path as written by the sandbox."""
        self.reported = self.reported and _identity(now) == _identity(self.after)
        self.after = now
        self.until = max(time.clock_gettime_ns(CLOCK_REALTIME_COARSE), now.st_ctime_ns if now else 0)

    def check(self, now: os.stat_result | None) -> None:
        """Looks for someone else's write since the last note. An open file may change, but not be replaced."""
        if self.watch:
            same = now is not None and self.after is not None and now.st_ino == self.after.st_ino
        else:
            same = _identity(now) == _identity(self.after)
        self.mixed = self.mixed or not same

    def fields(self) -> dict[str, Any]:
        return {
            "path": binascii.b2a_base64(self.path[len(WORKSPACE) + 1 :] or b".", newline=False).decode(),
            "before": _stamp(self.before),
            "after": _stamp(self.after),
            "since": self.since,
            "until": self.until,
            "mixed": self.mixed,
        }


class Spans:
    """Paths are absolute. Those outside the workspace are given as b"", and ignored."""

    def __init__(self) -> None:
        self.current: dict[bytes, Span] = {}
        self.ended: list[Span] = []
        self.open: dict[int, Span] = {}
        # Open files that someone has closed, which may have been the last to write them.
        self.closing: set[Span] = set()
        self.inotify = -1

    def changed(self, owner: int, path: bytes, before: os.stat_result | None, after: os.stat_result | None) -> None:
        if not path:
            return
        span = self.current.get(path)
        if span is not None and not span.watch and _identity(span.after) != _identity(before):
            self._end(span)
            span = None
        if span is None:
            span = self.current[path] = Span(path, before)
        span.check(before)
        span.note(after)
        span.owner, span.reported = owner, False
        if after is None or (before is not None and before.st_ino != after.st_ino):
            self._unwatch(span)
        if after is None:
            self._end(span)

    def opened(self, path: bytes, descriptor: int) -> None:
        """Follows a file that has just been noted as changed, until nobody can write to it."""
        if self.inotify < 0:
            self.inotify = _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        span = self.current[path]
        watch = _libc.inotify_add_watch(self.inotify, b"/proc/self/fd/%d" % descriptor, IN_CLOSE_WRITE)
        # Without a watch of its own, nothing tells the sandbox's last write from a later one.
        if watch < 0 or self.open.setdefault(watch, span) is not span:
            span.mixed = True
            return
        span.watch, span.opens = watch, span.opens + 1

    def is_open(self, path: bytes) -> bool:
        return path in self.current and self.current[path].watch != 0

    def moved(
        self, owner: int, source: bytes, target: bytes, info: os.stat_result, replaced: os.stat_result | None
    ) -> None:
        span, watch, opens, closes = self.current.get(source), 0, 0, 0
        if span is not None and span.watch and target:
            span.check(info)
            span.note(info)
            watch, opens, closes, span.watch = span.watch, span.opens, span.closes, 0
        self.changed(owner, source, info, None)
        self.changed(owner, target, replaced, look(target))
        if watch:
            del self.open[watch]
        if watch and target in self.current:
            span = self.open[watch] = self.current[target]
            span.watch, span.opens, span.closes = watch, opens, closes
            if closes:
                self.closing.add(span)

    def _unwatch(self, span: Span) -> None:
        if span.watch:
            _libc.inotify_rm_watch(self.inotify, span.watch)
            del self.open[span.watch]
        span.watch = span.opens = span.closes = 0
        self.closing.discard(span)

    def _end(self, span: Span) -> None:
        self._unwatch(span)
        self.ended.append(self.current.pop(span.path))

    def _read_closes(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while True:
                for watch, mask, _, _ in struct.iter_unpack("iIII", os.read(self.inotify, 1 << 14)):
                    if mask & IN_Q_OVERFLOW:
                        self.closing.update(self.open.values())
                    elif mask & IN_CLOSE_WRITE and watch in self.open:
                        self.open[watch].closes += 1
                        self.closing.add(self.open[watch])

    def follow_closes(self) -> None:
        """Notes each file as its last writer left it. More closes than the sandbox's opens mean another writer."""
        if self.inotify < 0:
            return
        self._read_closes()
        for span in list(self.closing):
            busy = _has_writer(span.path)
            if busy or (busy is None and span.closes < span.opens):
                continue
            now = look(span.path)
            self._read_closes()
            span.check(now)
            span.note(now)
            span.mixed, span.reported = span.mixed or span.closes > span.opens, False
            self._unwatch(span)

    def take(self, everything: bool) -> list[Span]:
        """Returns the spans not yet reported, oldest first. With everything, also each file that is still open."""
        self.follow_closes()
        news, self.ended = self.ended, []
        for path, span in list(self.current.items()):
            if not span.watch:
                news.append(self.current.pop(path))
                continue
            now = look(path)
            span.check(now)
            span.note(now)
            if span.reported and not everything:
                continue
            part = Span(path, span.before)
            vars(part).update(vars(span))
            # The sandbox cannot have closed a file as often as it opened it, and still write to it.
            part.mixed = span.mixed or span.closes > span.opens or (everything and span.closes == span.opens)
            news.append(part)
            span.before, span.since, span.reported = now, span.until, True
        return news

    def clear(self) -> None:
        for span in list(self.open.values()):
            self._unwatch(span)
        self.current, self.ended = {}, []
