"""The processes that stand ready: fork servers, each with a spare worker, and the worker that holds kept state."""

from __future__ import annotations

import contextlib
import marshal
import os
import resource
import signal
import socket

from . import fresh, preload, worker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

    Wait = Callable[[socket.socket], bool]


def _pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def fork(body: Callable[[socket.socket], None]) -> tuple[int, socket.socket]:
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

    def give(self, task: dict[str, Any], observer: socket.socket | None) -> int:
        """Starts the task, and returns the memory file that takes its answer."""
        file = fresh.memory_file()
        ends = []
        try:
            os.pwrite(file, marshal.dumps(task), 0)
            while len(self.pipes) < 2:
                reader, writer = os.pipe()
                os.set_blocking(reader, False)
                self.pipes.append(reader)
                ends.append(writer)
            self.control.setblocking(False)
            worker.send(self.control, file, *ends, *([observer.fileno()] if observer else []))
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
        self.pid, self.control = fork(lambda control: preload.serve(control, library))
        self.names: set[str] = set()
        self.spare: socket.socket | None = None

    def order(self) -> socket.socket:
        if self.spare is None:
            self.spare, theirs = _pair()
            with theirs, contextlib.suppress(OSError):
                worker.send(self.control, theirs.fileno())
        return self.spare

    def ended(self) -> tuple[int, int, resource.struct_rusage] | None:
        """What os.wait4 told the server of a worker, or None when the server is gone."""
        message = _read(self.control)
        if not message:
            return None
        pid, status, usage = marshal.loads(message)
        return pid, status, resource.struct_rusage(usage)

    def close(self) -> None:
        for kill in (os.killpg, os.kill):
            with contextlib.suppress(OSError):
                kill(self.pid, signal.SIGKILL)
        self.control.close()
        if self.spare is not None:
            self.spare.close()


def _spare(server: Server, wait: Wait) -> Worker | None:
    control, server.spare = server.order(), None
    pid = int((_read(control) if wait(control) else b"") or 0)
    with contextlib.suppress(OSError):
        # A call may have killed the spare, and another process may have its number by now.
        if pid and os.getsid(pid) == server.pid:
            return Worker(pid, control)
    control.close()
    return None


class Pool:
    """The server named "" has imported nothing. Any other starts with the first call that wants its library,
    and that call waits for it in place of importing the library itself: no call pays for what it does not use."""

    def __init__(self) -> None:
        self.kept: Worker | None = None
        self.servers: dict[str, Server] = {}
        self.missing: set[str] = set()

    def refill(self) -> None:
        with contextlib.suppress(OSError):  # the next call tries again, and reports the error
            if "" not in self.servers:
                self.servers[""] = Server("")
            for server in self.servers.values():
                server.order()

    def take(self, task: dict[str, Any], preloading: bool, wait: Wait) -> Worker:
        # A worker that keeps state is stopped and woken, which only its parent can follow.
        if not task["keep"]:
            library, names = preload.choose(task["code"]) if preloading and task["kind"] == "python" else ("", set())
            if library and library not in self.missing and not preload.shadowed(names, task["filename"]):
                server = self._loaded(library, wait)
                if server and not preload.shadowed(server.names, task["filename"]) and (ready := _spare(server, wait)):
                    return ready
            if (server := self._loaded("", wait)) and (ready := _spare(server, wait)):
                return ready
        return Worker(*fork(worker.serve))

    def _loaded(self, library: str, wait: Wait) -> Server | None:
        if library not in self.servers:
            self.servers[library] = Server(library)
        server = self.servers[library]
        if not server.names:
            answer = _read(server.control) if wait(server.control) else b""
            if answer == b"!":
                self.missing.add(library)
            if answer in (b"", b"!"):
                self.drop(server.pid)
                return None
            server.names = set(answer.decode().split())
        return server

    def owns(self, pid: int) -> bool:
        if self.kept is not None and self.kept.pid == pid:
            return True
        servers = [server.pid for server in self.servers.values()]
        # A worker leaves its server's session before it runs any code, and no process can join a session.
        try:
            return pid in servers or os.getsid(pid) in servers
        except OSError:
            return False

    def drop(self, pid: int) -> bool:
        """Ends the server that has this pid, and says whether there was one."""
        for library, server in self.servers.items():
            if server.pid == pid:
                self.servers.pop(library).close()
                return True
        return False

    def drop_libraries(self, but: int) -> None:
        for library, server in list(self.servers.items()):
            if library and server.pid != but:
                self.drop(server.pid)

    def resume(self) -> None:
        """Wakes the servers and their spares, whether a sweep or a call stopped them."""
        for server in self.servers.values():
            for kill in (os.killpg, os.kill):
                with contextlib.suppress(OSError):
                    kill(server.pid, signal.SIGCONT)

    def drop_kept(self) -> None:
        if self.kept is not None:
            with contextlib.suppress(OSError):
                os.kill(self.kept.pid, signal.SIGKILL)
            self.kept.close()
            self.kept = None
