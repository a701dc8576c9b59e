"""The runner's one place to wait: it serves the stream, tunnel, observer and jobs, and reaps each process that ends."""

from __future__ import annotations

import contextlib
import json
import os
import resource
import select
import signal

from . import frames
from .jobs import GRACE, Jobs
from .pool import Pool
from .tunnel import Tunnel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Loop:
    def __init__(self, stream: frames.Stream, tunnel: Tunnel, jobs: Jobs) -> None:
        self.stream, self.tunnel, self.jobs = stream, tunnel, jobs
        self.observer = jobs.observer
        self.pool = Pool()
        self.parts: list[bytes] = []
        self.tasks: list[dict[str, Any]] = []
        self.cancelled = 0
        # What is known of the processes of the present call.
        self.watched = 0
        self.status: int | None = None
        self.stopped = False
        self.cpu_seconds = 0.0
        self.peak_memory = self.written = 0

        self.wakeup, writer = os.pipe()
        os.set_blocking(self.wakeup, False)
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        # The kernel drops any signal to process 1 that has no handler.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def wait(self, descriptors: list[int], timeout: float | None) -> list[int]:
        """Returns after anything has happened, with those of the descriptors that can be read."""
        servers = {server.control.fileno(): server for server in self.pool.servers.values() if server.names}
        readers = [self.stream.reader, self.wakeup, *servers, *descriptors]
        writers = [self.stream.writer] if self.stream.outbox else []
        if self.tunnel.links or self.tunnel.listeners:
            readers += self.tunnel.readers(in_call=self.watched != 0)
            writers += self.tunnel.writers()
        if self.jobs.running:
            readers += self.jobs.readers()
            timeout = self.jobs.timeout(timeout)
        readers += self.observer.readers()
        readable, writable, _ = select.select(readers, writers, [], self.observer.timeout(timeout))
        self.observer.move(readable)
        if self.stream.writer in writable:
            self.stream.flush()
        self.tunnel.move(readable, writable)
        if self.jobs.running:
            self.jobs.move(readable)
        for descriptor in servers.keys() & readable:
            ended = servers[descriptor].ended()
            if ended is None:
                self.pool.drop(servers[descriptor].pid)
            elif ended[0] == self.watched:
                self._count(*ended)
        if self.wakeup in readable:
            with contextlib.suppress(BlockingIOError):
                os.read(self.wakeup, 4096)
            self.reap()
        if self.stream.reader in readable:
            for frame in self.stream.receive():
                self._handle(*frame)
        return [descriptor for descriptor in descriptors if descriptor in readable]

    def _handle(self, kind: int, channel: int, payload: bytes) -> None:
        if kind == frames.PING:
            self.stream.send(frames.PONG, channel)
        elif kind == frames.LAST:
            exec(payload, {"STREAM": (self.stream.reader, self.stream.writer)})
        elif kind == frames.FLUSH:
            self.observer.report(channel)
        elif kind == frames.PART:
            self.parts.append(payload)
        elif kind == frames.RUN:
            task, body = json.loads(payload), b"".join(self.parts)
            self.parts.clear()
            task.update(id=channel, code=body[: task["code_size"]], input=body[task["code_size"] :])
            if task.get("job"):
                self.jobs.start(task)
            else:
                self.tasks.append(task)
        elif kind == frames.CANCEL and channel in self.jobs.running:
            self.jobs.running[channel].stop("cancelled", grace=0 if payload else GRACE)
        elif kind == frames.CANCEL:
            # A late cancel for a job must not replace that of the present call, whose number is higher.
            self.cancelled = max(self.cancelled, channel)
        else:
            self.tunnel.handle(kind, channel, payload)

    def reap(self) -> None:
        while True:
            try:
                pid, status, usage = os.wait4(-1, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
            except ChildProcessError:
                return
            if pid == 0:
                return
            if self.jobs.reaped(pid, status, usage):
                continue
            at_rest = self.pool.kept is not None and self.pool.kept.pid == pid
            if os.WIFSTOPPED(status) or os.WIFCONTINUED(status):
                if pid == self.watched:
                    self.stopped = os.WIFSTOPPED(status)
                elif at_rest and os.WIFCONTINUED(status):
                    # Something else woke it, such as a timer that it set: no code may run outside its call.
                    self.pool.drop_kept()
            elif at_rest:
                self.pool.drop_kept()
            elif not self.pool.drop(pid):
                self._count(pid, status, usage)

    def watch(self, pid: int) -> None:
        self.watched, self.status, self.stopped = pid, None, False
        self.cpu_seconds, self.peak_memory, self.written = 0.0, 0, 0

    def _count(self, pid: int, status: int, usage: resource.struct_rusage) -> None:
        self.cpu_seconds += usage.ru_utime + usage.ru_stime
        self.peak_memory = max(self.peak_memory, usage.ru_maxrss << 10)
        self.written += usage.ru_oublock * 512
        if pid == self.watched:
            self.status = os.waitstatus_to_exitcode(status)
