"""Jobs: commands that go on between calls.

A job is all that descends from its keeper, a process that adopts the job's orphans. Nothing can become a descendant
of another process, so a call cannot pass off what it leaves behind as part of a job.
"""

from __future__ import annotations

import contextlib
import json
import os
import resource
import signal
import socket
import time

from . import frames, fresh, pool, procs, worker
from .meters import Disk, Meters
from .observer import Observer
from .tunnel import Tunnel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

# A job is looked at often while it starts or stops, and then seldom enough to cost nothing.
QUICK_TICK, SLOW_TICK, STARTING = 0.1, 0.5, 10.0
# The time between SIGTERM and SIGKILL.
GRACE = 2.0
# Beyond this a job waits, as at a slow terminal, and leaves the stream and the CPU to calls.
BYTES_PER_SECOND = 1 << 20


def _keep(control: socket.socket, environment: dict[str, str]) -> NoReturn:
    """Starts the command, and ends with its status once the last of its processes has."""

    def ask_to_stop(*_: object) -> None:
        with contextlib.suppress(OSError):
            control.send(b".")

    os.setsid()
    fresh.become_keeper()
    os.environ.update(environment)
    shell = os.fork()
    if shell == 0:
        worker.serve(control)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, ask_to_stop)
    code = 0
    with contextlib.suppress(ChildProcessError):
        while True:
            pid, status = os.wait()
            if pid == shell:
                code = os.waitstatus_to_exitcode(status)
    os._exit(code if code >= 0 else 128 - code)


class Job:
    def __init__(self, observer: Observer, task: dict[str, Any], variables: dict[str, str], oom_kills: int) -> None:
        self.stream, self.id, self.oom_kills = observer.stream, task["id"], oom_kills
        self.disk = Disk(task["disk_bytes"])
        self.keeper = pool.Worker(*pool.fork(lambda control: _keep(control, variables)))
        try:
            os.close(observer.start(self.keeper, task))
        except OSError:
            self.keeper.close()
            raise
        # The keeper's own socket has no kind of frame.
        self.sources = dict(zip((*self.keeper.pipes, self.keeper.control.fileno()), (frames.STDOUT, frames.STDERR, 0)))
        self.began = self.refilled = time.monotonic()
        self.allowance = BYTES_PER_SECOND // 2
        self.reason = ""
        self.kill_at = float("inf")
        self.sockets: dict[str, int] = {}
        self.ports: list[int] = []
        # How the keeper ended.
        self.end: tuple[int, resource.struct_rusage] | None = None
        self._send_state()

    def _send_state(self) -> None:
        self.stream.send(frames.STATE, self.id, json.dumps({"pid": self.keeper.pid, "ports": self.ports}).encode())

    def readers(self) -> list[int]:
        flowing = self.allowance > 0 and not self.stream.congested()
        return [source for source, kind in self.sources.items() if flowing or not kind]

    def read(self, source: int) -> bool:
        try:
            data = os.read(source, 1 << 16)
        except BlockingIOError:
            return False
        except OSError:
            data = b""
        if not data:
            del self.sources[source]
        elif self.sources[source]:
            self.allowance -= len(data)
            self.stream.send(self.sources[source], self.id, data)
        else:
            self.stop("signalled")
        return bool(data)

    def stop(self, reason: str, grace: float = GRACE) -> None:
        if self.end or (self.reason and grace):
            return
        self.reason, self.kill_at = self.reason or reason, time.monotonic() + grace
        for pid in procs.descendants(procs.stats(), self.keeper.pid):
            procs.send_signal(pid, signal.SIGTERM if grace else signal.SIGKILL)

    def check(self, stats: dict[int, procs.Stat], sockets: dict[str, int]) -> int:
        """Applies the limits, reports new ports, and returns the memory in use."""
        now, pids = time.monotonic(), procs.descendants(stats, self.keeper.pid)
        self.allowance = min(self.allowance + int((now - self.refilled) * BYTES_PER_SECOND), BYTES_PER_SECOND // 2)
        self.refilled = now
        if now >= self.kill_at:
            for pid in pids:
                procs.send_signal(pid, signal.SIGKILL)
        elif not self.reason and self.disk.exceeded(0, pids):
            self.stop("disk", grace=0)
        if sockets != self.sockets:
            self.sockets = sockets
            ports = sorted({sockets[name] for pid in pids for name in procs.open_files(pid) if name in sockets})
            if ports != self.ports:
                self.ports = ports
                self._send_state()
        return sum(stats[pid].resident for pid in pids)

    def finish(self, oom_kills: int) -> None:
        assert self.end is not None
        status, usage = self.end
        for pipe in self.keeper.pipes:
            # Bounded, since a call may have opened the pipe and be writing to it.
            for _ in range(16):
                if pipe not in self.sources or not self.read(pipe):
                    break
        self.keeper.close()
        code = os.waitstatus_to_exitcode(status)
        out_of_memory = code != 0 and not self.reason and oom_kills > self.oom_kills
        if code < 0:
            self.reason, code = self.reason or "signalled", 128 - code
        elif out_of_memory and code == 128 + signal.SIGKILL:
            self.reason = "memory"
        elif code == 128 + signal.SIGXFSZ:
            self.reason = self.reason or "disk"
        report = {
            "exit_code": code,
            "reason": self.reason,
            "cpu_seconds": usage.ru_utime + usage.ru_stime,
            "peak_memory": usage.ru_maxrss << 10,
            "out_of_memory": out_of_memory,
        }
        self.stream.send(frames.DONE, self.id, json.dumps(report).encode())


class Jobs:
    def __init__(self, observer: Observer, tunnel: Tunnel, meters: Meters, memory_ceiling: int) -> None:
        self.observer, self.stream = observer, observer.stream
        self.tunnel, self.meters, self.memory_ceiling = tunnel, meters, memory_ceiling
        self.running: dict[int, Job] = {}
        # Jobs whose keeper was killed. Their processes have no owner now, and a sweep has to end them.
        self.orphaned: list[Job] = []
        # Whether any job has run here, and so may have moved the meters.
        self.used = False
        self.memory = 0
        self.next_check = 0.0

    def start(self, task: dict[str, Any]) -> None:
        self.used = True
        try:
            job = Job(self.observer, task, self.tunnel.listen(task["id"]), self.meters.oom_kills.value())
        except OSError as error:
            self.tunnel.hang_up(task["id"])
            self.observer.finish(task["id"])
            self.stream.send(frames.DONE, task["id"], json.dumps({"exit_code": 126, "failure": str(error)}).encode())
            return
        self.running[job.id], self.next_check = job, job.began + QUICK_TICK

    def pids(self, stats: dict[int, procs.Stat] | None = None) -> set[int]:
        """The keepers, and all their processes."""
        if not self.running:
            return set()
        stats, keepers = stats or procs.stats(), [job.keeper.pid for job in self.running.values()]
        return {pid for keeper in keepers for pid in (keeper, *procs.descendants(stats, keeper))}

    def readers(self) -> list[int]:
        return [source for job in self.running.values() for source in job.readers()]

    def timeout(self, wanted: float | None) -> float:
        left = max(self.next_check - time.monotonic(), 0)
        return left if wanted is None else min(wanted, left)

    def move(self, readable: list[int]) -> None:
        for job in self.running.values():
            for source in job.sources.keys() & readable:
                job.read(source)
        now, jobs = time.monotonic(), list(self.running.values())
        if now < self.next_check:
            return
        stats, sockets = procs.stats(), procs.listening()
        memory = {job: job.check(stats, sockets) for job in jobs}
        self.memory = sum(memory.values())
        if self.memory > self.memory_ceiling > 0:
            max(jobs, key=lambda job: memory[job]).stop("memory", grace=0)
        quick = self.memory_ceiling or any(job.reason or now < job.began + STARTING for job in jobs)
        self.next_check = time.monotonic() + (QUICK_TICK if quick else SLOW_TICK)

    def reaped(self, pid: int, status: int, usage: resource.struct_rusage) -> bool:
        """Takes the result of os.wait4 for a process, and returns whether that is a keeper."""
        job = next((job for job in self.running.values() if job.keeper.pid == pid), None)
        if job is None:
            return False
        if os.WIFSTOPPED(status):
            procs.send_signal(pid, signal.SIGCONT)
        elif not os.WIFCONTINUED(status):
            job.end = status, usage
            del self.running[job.id]
            self.memory = 0
            if os.WIFSIGNALED(status):
                self.orphaned.append(job)
            else:
                self._finish(job)
        return True

    def swept(self, orphaned: list[Job]) -> None:
        for job in orphaned:
            self.orphaned.remove(job)
            self._finish(job)

    def _finish(self, job: Job) -> None:
        self.tunnel.hang_up(job.id)
        self.observer.finish(job.id)
        job.finish(self.meters.oom_kills.value())
