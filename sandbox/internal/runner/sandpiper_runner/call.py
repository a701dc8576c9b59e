"""Runs one call: starts it, forwards its output, applies its limits, and cleans up after it."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import stat
import time

from . import execute, figures, frames, procs
from .loop import Loop
from .meters import Disk, Meters, free_bytes
from .pool import Worker
from .sweep import sweep

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TICK = 0.05
# How long to wait for the exit status of a worker that is gone. It is lost if the worker's fork server was killed.
SILENCE = 3.0
KILLED = (-signal.SIGKILL, 128 + signal.SIGKILL)
MAX_NAMED = 20
MAX_STAGES_BYTES = 4096
MAX_FIGURES = 16
MAX_FIGURE_BYTES = 4 << 20


class Call:
    def __init__(self, loop: Loop, meters: Meters, settings: dict[str, Any], task: dict[str, Any]) -> None:
        self.loop, self.pool, self.meters, self.settings, self.task = loop, loop.pool, meters, settings, task
        self.deadline = time.monotonic() + task["timeout"]
        self.disk = Disk(task["disk_bytes"])
        self.reason = ""
        self.cpu_before = self.cpu_seconds = 0.0
        self.peak_memory = 0
        self.last_seen = 0.0
        self.beside_jobs = False
        self.report: dict[str, Any] = {"exit_code": 137}

    def run(self) -> None:
        if self.task["reset"]:
            self.pool.drop_kept()
        self.loop.reap()
        self.beside_jobs = bool(self.loop.jobs.running)
        if self.loop.jobs.used:
            # What a job did between calls must not count for this call.
            self.meters.oom_kills.rose()
            self.meters.refused_forks.rose()
            self.pool.resume()
        try:
            worker = self._take()
            if self._interrupted():
                self._release(worker, self.report.get("resumed", False))
                sweep(self.loop)
            else:
                self._supervise(worker)
        except OSError as error:
            self.report.update(exit_code=126, failure=str(error))
            sweep(self.loop)
        self.loop.watched = 0
        self.loop.observer.finish(self.task["id"], kept=self.task["keep"] and self.pool.kept is not None)
        self.report.update(reason=self.reason, kept=self.pool.kept is not None, beside_jobs=self.beside_jobs)
        self.loop.stream.send(frames.DONE, self.task["id"], json.dumps(self.report).encode())

    def _take(self) -> Worker:
        if self.task["keep"] and self.pool.kept is not None:
            self.report["resumed"] = True
            worker, self.pool.kept = self.pool.kept, None
            self.cpu_before = procs.Stat(worker.pid).cpu_seconds
            return worker
        return self.pool.take(self.task, self.settings["preload"], self._await)

    def _release(self, worker: Worker, keep: bool) -> None:
        if keep:
            self.pool.kept = worker
        else:
            worker.close()

    def _await(self, control: socket.socket) -> bool:
        while not self._interrupted() and control.fileno() >= 0:
            if self.loop.wait([control.fileno()], TICK):
                return True
        return False

    def _interrupted(self) -> bool:
        if self.loop.cancelled == self.task["id"]:
            self.reason = self.reason or "cancelled"
        elif time.monotonic() >= self.deadline:
            self.reason = self.reason or "timeout"
        return bool(self.reason)

    def _supervise(self, worker: Worker) -> None:
        self.loop.watch(worker.pid)
        keep = False
        try:
            answer = self.loop.observer.start(worker, self.task)
            procs.send_signal(worker.pid, signal.SIGCONT)
            with open(answer, "rb", buffering=0) as file:
                finished = self._watch(worker)
                keep = finished is not None and self._freeze(worker)
                left = sweep(self.loop, worker.pid)
                self.report.update(left=left[:MAX_NAMED], left_count=len(left))
                keep = keep and self.pool.kept is worker
                self._drain(worker)
                self._conclude(finished)
                if self.task["stages"]:
                    self.report["stages"] = os.pread(file.fileno(), MAX_STAGES_BYTES, 0).decode(errors="replace")
                if self.task["want_data"] and self.report["exit_code"] == 0:
                    self._send_data(os.pread(file.fileno(), min(os.fstat(answer).st_size, execute.MAX_DATA + 1), 0))
        finally:
            self._release(worker, keep)
        self._send_figures()

    def _watch(self, worker: Worker) -> int | None:
        """Waits for the end of the call. Returns its exit status if the worker lives on to keep its state."""
        kinds = dict(zip(worker.pipes, (frames.STDOUT, frames.STDERR)))
        control = [worker.control.fileno()] if self.task["keep"] else []
        tick = self.settings["tick"]
        self.last_seen = time.monotonic()
        next_check = self.last_seen + tick
        while self.loop.status is None and not self._interrupted():
            pipes = [] if self.loop.stream.congested() else list(kinds)
            for ready in self.loop.wait(pipes + control, max(min(next_check, self.deadline) - time.monotonic(), 0)):
                try:
                    data = os.read(ready, 1 << 16)
                except OSError:
                    data = b""
                if ready in control:
                    if data:
                        return data[0]
                    control = []
                elif data:
                    self.loop.stream.send(kinds[ready], self.task["id"], data)
                else:
                    del kinds[ready]
            if time.monotonic() >= next_check and self.loop.status is None:
                self._check_limits(worker)
                next_check = time.monotonic() + tick
        return None

    def _measure(self) -> tuple[list[int], int]:
        stats = {pid: procs.Stat(pid) for pid in procs.others() if not self.pool.owns(pid)}
        for pid in self.loop.jobs.pids(stats):
            stats.pop(pid, None)
        self.cpu_seconds = max(self.cpu_seconds, self.loop.cpu_seconds + sum(s.cpu_seconds for s in stats.values()))
        memory = sum(s.resident for s in stats.values())
        # The sum counts shared pages again for each process, so it is refined whenever it would matter.
        if len(stats) > 1 and memory > self.peak_memory:
            memory = sum(procs.own_share(pid, s.resident) for pid, s in stats.items())
        self.peak_memory = max(self.peak_memory, memory)
        return list(stats), memory

    def _check_limits(self, worker: Worker) -> None:
        # The worker's end is reported by its server, which the call may have stopped.
        self.pool.resume()
        pids, memory = self._measure()
        memory += self.loop.jobs.memory
        if self.settings["memory_bytes"] and memory > self.settings["memory_bytes"] // 3:
            self.pool.drop_libraries(but=procs.Stat(worker.pid).parent)  # the call needs the room more
        if self.settings["memory_ceiling"] and memory > self.settings["memory_ceiling"]:
            self.reason = "memory"
        elif self.cpu_seconds - self.cpu_before > self.task["cpu_seconds"]:
            self.reason = "cpu"
        elif self.disk.exceeded(self.loop.written, pids):
            self.reason = "disk"
        elif worker.pid in pids:
            self.last_seen = time.monotonic()
        elif not os.path.exists(f"/proc/{worker.pid}") and time.monotonic() > self.last_seen + SILENCE:
            self.reason = "lost"

    def _freeze(self, worker: Worker) -> bool:
        """Stops a worker that keeps its state, with any threads that the call left, until its next call."""
        self._measure()
        self.loop.stopped = False
        while not self.loop.stopped and self.loop.status is None and not self._interrupted():
            procs.send_signal(worker.pid, signal.SIGSTOP)
            self.loop.wait([], TICK)
        if self.loop.status is not None or not self.loop.stopped:
            return False
        self.report["threads"] = max(procs.Stat(worker.pid).threads - 1, 0)
        self.pool.kept, self.loop.watched = worker, 0
        return True

    def _drain(self, worker: Worker) -> None:
        for pipe, kind in zip(worker.pipes, (frames.STDOUT, frames.STDERR)):
            with contextlib.suppress(BlockingIOError):
                while data := os.read(pipe, 1 << 16):
                    self.loop.stream.send(kind, self.task["id"], data)

    def _conclude(self, finished: int | None) -> None:
        status = finished if finished is not None else self.loop.status
        if status is None or self.reason:
            status = -signal.SIGKILL
        out_of_memory = self.meters.oom_kills.rose()
        if not self.reason:
            # Beside a job, the process that the kernel picked may not be the call's.
            if out_of_memory and (status in KILLED if self.beside_jobs else status != 0):
                self.reason = "memory"
            elif status in (-signal.SIGXFSZ, 128 + signal.SIGXFSZ) or self.disk.exceeded(
                self.loop.written, [], last=True
            ):
                self.reason = "disk"
        free = free_bytes("/tmp")
        self.report.update(
            exit_code=status if status >= 0 else 128 - status,
            signal=max(-status, 0),
            cpu_seconds=max(self.cpu_seconds, self.loop.cpu_seconds) - self.cpu_before,
            peak_memory=max(self.peak_memory, self.loop.peak_memory),
            out_of_memory=out_of_memory,
            out_of_pids=self.meters.refused_forks.rose(),
            tmp_full=free is not None and free < 1 << 16,
        )

    def _send_data(self, answer: bytes) -> None:
        if answer.startswith(b"d"):
            self.loop.stream.send(frames.DATA, self.task["id"], answer[1:])
        elif answer:
            self.report["data_error"] = answer[1:501].decode(errors="replace")

    def _send_figures(self) -> None:
        try:
            names = sorted(name for name in os.listdir(figures.FOLDER) if name.endswith(".png"))
        except OSError:
            return
        sent = 0
        for name in names:
            path = os.path.join(figures.FOLDER, name)
            with contextlib.suppress(OSError):
                info = os.lstat(path)
                if sent < MAX_FIGURES and stat.S_ISREG(info.st_mode) and 0 < info.st_size <= MAX_FIGURE_BYTES:
                    with open(path, "rb") as file:
                        self.loop.stream.send(frames.FIGURE, sent, file.read())
                    sent += 1
                os.unlink(path)
        with contextlib.suppress(OSError):
            os.rmdir(figures.FOLDER)
        self.report["figures_dropped"] = len(names) - sent
