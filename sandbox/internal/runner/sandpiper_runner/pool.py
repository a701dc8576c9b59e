"""The processes that the runner keeps ready: a spare worker, fork servers, and the worker that holds kept state."""

from __future__ import annotations

import contextlib
import marshal
import os
import signal
import socket

from . import fresh, preload, worker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

    Wait = Callable[[socket.socket], bool]


def _pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def _fork(body: Callable[[socket.socket], None]) -> tuple[int, socket.socket]:
    ours, theirs = _pair()
    with theirs:
        pid = os.fork()
        if pid == 0:
            try:
                fresh.leave_runner(theirs.fileno())
                body(theirs)
            except BaseException as error:
                os.write(2, f"sandbox: {error!r}\n".encode())
            finally:
                os._exit(1)
    return pid, ours


def _read(control: socket.socket) -> bytes:
    try:
        return control.recv(1 << 16)
    except OSError:
        return b""


class Worker:
    def __init__(self, pid: int, control: socket.socket) -> None:
        self.pid, self.control = pid, control
        self.pipes: list[int] = []

    def give(self, job: dict[str, Any]) -> int:
        """Starts the job, and returns the memory file that takes its answer."""
        file = os.memfd_create("job")
        ends = []
        try:
            os.pwrite(file, marshal.dumps(job), 0)
            while len(self.pipes) < 2:
                reader, writer = os.pipe()
                os.set_blocking(reader, False)
                self.pipes.append(reader)
                ends.append(writer)
            self.control.setblocking(False)
            worker.send(self.control, file, *ends)
        except OSError:
            os.close(file)
            raise
        finally:
            for end in ends:
                os.close(end)
        return file

    def close(self) -> None:
        self.control.close()
        while self.pipes:
            os.close(self.pipes.pop())


class Server:
    def __init__(self, library: str) -> None:
        self.pid, self.control = _fork(lambda control: preload.serve(control, library))
        self.names: set[str] = set()
        self.spare: socket.socket | None = None

    def order(self) -> socket.socket:
        if self.spare is None:
            self.spare, theirs = _pair()
            with theirs, contextlib.suppress(OSError):
                worker.send(self.control, theirs.fileno())
        return self.spare

    def close(self) -> None:
        for kill in (os.killpg, os.kill):
            with contextlib.suppress(OSError):
                kill(self.pid, signal.SIGKILL)
        self.control.close()
        if self.spare is not None:
            self.spare.close()


class Pool:
    """A server starts with the first call that wants its library, and that call waits for it in place of
    importing the library itself. So no call pays for a library that it does not use."""

    def __init__(self) -> None:
        self.spare: Worker | None = None
        self.kept: Worker | None = None
        self.servers: dict[str, Server] = {}
        self.missing: set[str] = set()

    def refill(self) -> None:
        with contextlib.suppress(OSError):  # the next call tries again, and reports the error
            self.spare = self.spare or Worker(*_fork(worker.serve))
            for server in self.servers.values():
                server.order()

    def lean(self) -> Worker:
        spare, self.spare = self.spare, None
        return spare or Worker(*_fork(worker.serve))

    def warm(self, job: dict[str, Any], wait: Wait) -> Worker | None:
        """A worker that has already done the code's slow import, where that makes no difference to the code."""
        library, names = preload.choose(job["code"])
        if not library or library in self.missing:
            return None
        server = self.servers.get(library)
        if server is None:
            if preload.shadowed(names, job["filename"]):
                return None
            server = self.servers[library] = Server(library)
            answer = _read(server.control) if wait(server.control) else b""
            if answer == b"!":
                self.missing.add(library)
            if answer in (b"", b"!"):
                self.servers.pop(library, server).close()
                return None
            server.names = set(answer.decode().split())
        if preload.shadowed(names | server.names, job["filename"]):
            return None
        control, server.spare = server.order(), None
        pid = int((_read(control) if wait(control) else b"") or 0)
        with contextlib.suppress(OSError):
            # A call may have killed the spare, and another process may have its number by now.
            if pid and os.getsid(pid) == server.pid:
                return Worker(pid, control)
        control.close()
        return None

    def owns(self, pid: int) -> bool:
        if any(held is not None and held.pid == pid for held in (self.spare, self.kept)):
            return True
        if not self.servers:
            return False
        # A worker leaves its server's session before it runs any code, and no process can join a session.
        with contextlib.suppress(OSError):
            session = os.getsid(pid)
            return any(server.pid in (session, pid) for server in self.servers.values())
        return False

    def forget(self, pid: int) -> bool:
        """Notes that a process has ended, and says whether it was one that stood ready."""
        if self.spare is not None and self.spare.pid == pid:
            self.spare.close()
            self.spare = None
            return True
        for library, server in self.servers.items():
            if server.pid == pid:
                self.servers.pop(library).close()
                return True
        return False

    def resume(self) -> None:
        """Wakes what stands ready, whether a sweep or a call stopped it."""
        with contextlib.suppress(OSError):
            if self.spare is not None:
                os.kill(self.spare.pid, signal.SIGCONT)
        for server in self.servers.values():
            with contextlib.suppress(OSError):
                os.killpg(server.pid, signal.SIGCONT)

    def drop_servers(self) -> None:
        while self.servers:
            self.servers.popitem()[1].close()

    def drop_kept(self) -> None:
        if self.kept is not None:
            with contextlib.suppress(OSError):
                os.kill(self.kept.pid, signal.SIGKILL)
            self.kept.close()
            self.kept = None
