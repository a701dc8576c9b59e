"""The process that runs a call. It is forked ahead of time, and waits for its task."""

from __future__ import annotations

import contextlib
import fcntl
import json
import marshal
import os
import resource
import signal
import socket
import sys

from . import execute, fresh, seccomp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    Task = dict[str, Any]

# Linux refuses a single argument of 128 KiB.
MAX_ARGUMENT = 100_000
# Out of the way of the numbers that the call's own files get.
HIGH_DESCRIPTOR = 200
# Where a shell writes the statuses of its pipelines.
STAGES_DESCRIPTOR = 199

_screen = sys.modules[f"{__package__}.screen"].screen


def descriptors(control: socket.socket) -> list[int]:
    """Waits for descriptors. There are none when the other side has hung up."""
    _, ancillary, _, _ = control.recvmsg(1, socket.CMSG_SPACE(16))
    return list(memoryview(ancillary[0][2]).cast("i")) if ancillary else []


def receive(control: socket.socket) -> list[int]:
    """Waits for descriptors, and ends the process when the runner has hung up."""
    return descriptors(control) or os._exit(0)


def send(control: socket.socket, *descriptors: int) -> None:
    packed = b"".join(descriptor.to_bytes(4, sys.byteorder) for descriptor in descriptors)
    control.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, packed)])


def serve(control: socket.socket) -> NoReturn:
    task, answer = _next_task(control)
    pid = os.getpid()
    _become_call(task)
    if not task["keep"]:
        control.close()
    if task["kind"] == "screen":
        with fresh.own_imports():
            _answer(answer, b"d" + findings(task))
        os._exit(0)
    if task["kind"] == "bash":
        _exec_bash(task["code"], task["args"], task["pipefail"])

    execute.start(task)
    if task["keep"]:
        control = socket.socket(fileno=_move_up(control.detach()))
    count = 1
    while True:
        status, data = execute.run(task, f"<call {count}>" if task["keep"] else "<call>")
        # A process that the code forked comes through here too.
        if os.getpid() != pid:
            fresh.exit_process(status)
        _answer(answer, data)
        if not task["keep"]:
            fresh.exit_process(status)
        with contextlib.suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
        control.send(bytes([status]))
        task, answer = _next_task(control)
        count += 1
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def findings(task: Task) -> bytes:
    return json.dumps(_screen(task["code"].decode("utf-8-sig", "replace"), task["allow_imports"])).encode()


def _next_task(control: socket.socket) -> tuple[Task, int]:
    """The task comes in a memory file, which also takes the answer.

    A first task brings the output pipes, and a socket to the observer if there is one.
    """
    file, *rest = receive(control)
    for target, pipe in enumerate(rest[:2], 1):
        os.dup2(pipe, target)
        os.close(pipe)
    if rest[2:]:
        _be_observed(rest[2])
    task: Task = marshal.loads(os.pread(file, os.fstat(file).st_size, 0))
    os.ftruncate(file, 0)
    if task["stages"]:
        os.dup2(file, STAGES_DESCRIPTOR)
    if task["want_data"]:
        return task, _move_up(file)
    os.close(file)
    return task, -1


def _be_observed(descriptor: int) -> None:
    """This comes before the process is dumpable, so no other can take its listener or keep it from being filtered."""
    with socket.socket(fileno=descriptor) as observer, contextlib.suppress(OSError):
        listener = seccomp.install()
        send(observer, listener)
        os.close(listener)


def _move_up(descriptor: int) -> int:
    moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR)
    os.close(descriptor)
    return moved


def _answer(file: int, data: bytes) -> None:
    if file >= 0:
        with contextlib.suppress(OSError):
            os.pwrite(file, data, 0)
            os.close(file)


def _become_call(task: Task) -> None:
    os.setsid()
    fresh.set_dumpable(True)
    # When memory runs out, the kernel should pick the call and not the runner.
    with contextlib.suppress(OSError):
        file = os.open("/proc/self/oom_score_adj", os.O_WRONLY)
        try:
            os.write(file, b"1000")
        finally:
            os.close(file)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if task["kind"] != "screen":
        with contextlib.suppress(ValueError):  # the engine's own limit is lower
            resource.setrlimit(resource.RLIMIT_FSIZE, (task["disk_bytes"], task["disk_bytes"]))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)


def _exec_bash(code: bytes, args: list[str], pipefail: bool) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        if len(code) > MAX_ARGUMENT:
            script = fresh.memory_file(inherited=True)
            os.pwrite(script, code, 0)
            code = b". /dev/fd/%d" % script
        options = [b"-o", b"pipefail"] if pipefail else []
        os.execvp("bash", [b"bash", *options, b"-c", code, b"bash", *map(os.fsencode, args)])
    except (OSError, ValueError) as error:
        print(f"cannot run bash: {error}", file=sys.stderr)
    os._exit(127)
