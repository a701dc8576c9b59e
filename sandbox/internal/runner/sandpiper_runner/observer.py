"""Answers the filtered system calls of each call and job, and tells the host which paths they wrote."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import json
import os
import select
import socket
import time

from . import frames, seccomp, worker
from .perform import Action, Setting, Unclear
from .pool import Worker
from .spans import Spans

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Writes are reported soon, so that the host knows of them after a crash. These are the delays for the first write
# after a pause, for those that follow, and for more writes to an open file.
FIRST, FOLLOWING, STILL_OPEN = 0.002, 0.05, 0.25
# How many system calls are answered before the runner turns to its other work.
BATCH = 64
SPANS_PER_FRAME = 32
SYNC_WAKE_UP = 1


class Source:
    """The processes under one filter: a worker and all that it starts."""

    def __init__(self) -> None:
        # The channel is 0 while the host does not ask for reports.
        self.channel = self.most_bytes = 0
        # The worker sends its listener through this socket.
        self.socket: socket.socket | None = None
        self.listener = -1
        self.poll = select.poll()
        # Once set it stays so, since what was opened unobserved may be written at any time.
        self.unsure = False
        # By thread, what was done for a system call that a signal interrupted, and that will come again.
        self.unanswered: dict[int, tuple[Action, int]] = {}

    def descriptor(self) -> int:
        return self.socket.fileno() if self.socket else self.listener

    def has_processes(self) -> bool:
        return self.listener >= 0 and not any(events & select.POLLHUP for _, events in self.poll.poll(0))

    def take_listener(self) -> None:
        assert self.socket is not None
        with self.socket:
            received = worker.descriptors(self.socket)
        self.socket = None
        if not received:
            self.unsure = True
            return
        self.listener = received[0]
        self.poll.register(self.listener, select.POLLIN)
        with contextlib.suppress(OSError):  # it is only faster, from Linux 6.6 on
            fcntl.ioctl(self.listener, seccomp.SET_FLAGS, SYNC_WAKE_UP)

    def close(self) -> None:
        if self.socket:
            self.socket.close()
        if self.listener >= 0:
            os.close(self.listener)
        for action, _ in self.unanswered.values():
            _close_file(action)
        self.socket, self.listener, self.unanswered = None, -1, {}


def _close_file(action: Action) -> None:
    if action.file >= 0:
        os.close(action.file)
        action.file = -1


class Observer:
    def __init__(self, stream: frames.Stream) -> None:
        self.stream, self.spans = stream, Spans()
        self.sources: dict[int, Source] = {}
        # The source of the worker that holds kept state.
        self.kept: Source | None = None
        self.last_report, self.next_report = 0.0, float("inf")
        self.setting: Setting | None = None
        with contextlib.suppress(OSError):
            self.setting = Setting(self.spans) if seccomp.SUPPORTED else None

    def start(self, taker: Worker, task: dict[str, Any]) -> int:
        """Gives a worker its task, and returns the memory file that takes its answer."""
        source, theirs = Source(), None
        if taker.pipes:  # it has kept its state
            source.unsure = True
            source = self.kept or source
        elif task["observe"] and self.setting:
            source.socket, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        else:
            source.unsure = True
        source.channel, source.most_bytes = task["id"] if task["observe"] else 0, task["disk_bytes"]
        self.sources[task["id"]] = source
        with theirs or contextlib.nullcontext():
            return taker.give(task, theirs)

    def finish(self, task: int, kept: bool = False) -> None:
        """Sends the last report on a task, whose processes have all ended but for a worker that is kept."""
        source = self.sources.get(task)
        if source is None:
            return
        if source.channel:
            self.report(task)
        del self.sources[task]
        if kept and self.kept is not None and self.kept is not source:
            self.kept.close()
        if kept:
            self.kept = source
        else:
            source.close()
        if not self.sources and not (self.kept and self.kept.has_processes()):
            self.spans.clear()

    def readers(self) -> list[int]:
        descriptors = [source.descriptor() for source in self.sources.values()]
        return [descriptor for descriptor in (*descriptors, self.spans.inotify) if descriptor >= 0]

    def timeout(self, wanted: float | None) -> float | None:
        if self.next_report == float("inf"):
            return wanted
        left = max(self.next_report - time.monotonic(), 0)
        return left if wanted is None else min(wanted, left)

    def move(self, readable: list[int]) -> None:
        if self.spans.inotify in readable:
            self.spans.follow_closes()
            self._report_soon()
        for source in self.sources.values():
            if source.descriptor() in readable:
                self._serve(source)
        if time.monotonic() >= self.next_report:
            self.report()

    def _serve(self, source: Source) -> None:
        if source.socket:
            source.take_listener()
            return
        for _ in range(BATCH):
            ready = source.poll.poll(0)
            if not ready:
                break
            if not ready[0][1] & select.POLLIN:
                source.close()  # its last process has ended
                break
            with contextlib.suppress(OSError):  # the process was killed, or got a signal
                self._answer(source, seccomp.Request(source.listener))
        if self.spans.current or self.spans.ended:
            self._report_soon()

    def _answer(self, source: Source, request: seccomp.Request) -> None:
        assert self.setting is not None
        action, error = source.unanswered.pop(request.thread, (None, 0))
        if action is None or (action.request.name, action.request.arguments) != (request.name, request.arguments):
            if action is not None:
                _close_file(action)
            action, error = Action(self.setting, request, source.channel, source.most_bytes), 0
            if self.spans.open:
                self.spans.follow_closes()
            try:
                action.run()
            except OSError as failure:
                error = failure.errno or errno.EIO
            except Unclear:
                self._doubt()
                request.leave_to_kernel()
                return
            if action.unsure:
                self._doubt()
        try:
            self._return(request, action, error)
        except OSError as failure:
            if failure.errno in (errno.ENOENT, errno.ESRCH) and not seccomp.UNINTERRUPTED:
                source.unanswered[request.thread] = action, error
                return
            _close_file(action)
            request.answer(error=failure.errno or errno.EIO)

    def _return(self, request: seccomp.Request, action: Action, error: int) -> None:
        if error or action.file < 0:
            _close_file(action)
            request.answer(error=error)
            return
        number = request.give(action.file, action.close_on_exec)
        # Closed before the process goes on: a program cannot be run while anyone has it open for writing.
        _close_file(action)
        if seccomp.UNINTERRUPTED:
            request.answer(number)

    def _doubt(self) -> None:
        """Processes can pass descriptors to each other, so it holds for all that run."""
        for source in self.sources.values():
            source.unsure = True

    def _report_soon(self) -> None:
        self.next_report = min(self.next_report, max(time.monotonic() + FIRST, self.last_report + FOLLOWING))

    def report(self, asked: int = 0) -> None:
        """Reports the new writes. The task that asked gets a whole report, also if it is empty."""
        channels = [source.channel for source in self.sources.values() if source.channel]
        news: dict[int, list[dict[str, Any]]] = {channel: [] for channel in channels}
        for span in self.spans.take(everything=asked != 0) if channels else ():
            # A file that outlives its task is open in a kept worker, or was passed to a job.
            news[span.owner if span.owner in news else max(channels)].append(span.fields())
        for source in self.sources.values():
            spans = news.get(source.channel, [])
            for start in range(0, len(spans), SPANS_PER_FRAME):
                self._send(source, {"spans": spans[start : start + SPANS_PER_FRAME]})
            if asked and source.channel == asked:
                self._send(source, {"whole": True})
        self.last_report = time.monotonic()
        self.next_report = self.last_report + STILL_OPEN if self.spans.open and channels else float("inf")

    def _send(self, source: Source, report: dict[str, Any]) -> None:
        self.stream.send(frames.WRITES, source.channel, json.dumps({**report, "unsure": source.unsure}).encode())
