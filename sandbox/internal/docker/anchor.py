"""Holds the namespaces that the services share. When its input closes it exits, and the kernel then kills them all.

For each line of input it prints the TCP ports that a server listens on. Its argument maps ports to forward.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import signal
import socket
import sys
import threading

PR_SET_DUMPABLE = 4
LISTEN = "0A"


def listening() -> set[int]:
    """Leaves out the loopback's own addresses, where images run a server for their set-up only."""
    ports = set()
    for name in ("tcp", "tcp6"):
        with contextlib.suppress(OSError), open(f"/proc/net/{name}") as table:
            for row in map(str.split, table):
                address, _, port = row[1].partition(":")
                if row[3] == LISTEN and not address.strip("0"):
                    ports.add(int(port, 16))
    return ports


def copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def carry(client: socket.socket, port: int) -> None:
    with contextlib.suppress(OSError, RuntimeError), client, socket.create_connection(("127.0.0.1", port)) as server:
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        answers = threading.Thread(target=copy, args=(server, client))
        answers.start()
        copy(client, server)
        answers.join()


def forward(listener: socket.socket, port: int) -> None:
    while True:
        # RuntimeError is the limit on threads, which costs one connection.
        with contextlib.suppress(OSError, RuntimeError):
            threading.Thread(target=carry, args=(listener.accept()[0], port)).start()


def main() -> None:
    # A service can see this process. If it could trace it, it could keep it alive.
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, ctypes.c_ulong(0), 0, 0, 0)
    # The services' orphans come here.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.stack_size(256 << 10)
    for port, target in json.loads(sys.argv[1]).items():
        for family, address in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
            with contextlib.suppress(OSError):
                listener = socket.create_server((address, int(port)), family=family)
                threading.Thread(target=forward, args=(listener, target)).start()
    for _ in sys.stdin:
        print(json.dumps(sorted(listening())), flush=True)


try:
    main()
finally:
    os._exit(0)
