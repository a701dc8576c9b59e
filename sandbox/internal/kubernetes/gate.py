"""Process 1 of a Pod until the host lets its command start. Output from before the host has attached would be lost.

For each address on its input it says whether a connection got through. An empty line starts the command.
"""

import os
import select
import signal
import socket
import sys

# Time for a lost first packet to be sent again.
CONNECT_SECONDS = 1.5
# A Pod whose host was killed before it attached has no stream that could close.
ATTACH_SECONDS = 120


def line() -> str:
    """Reads no further than the line: what follows is the command's."""
    text = b""
    while (byte := os.read(0, 1)) != b"\n":
        if not byte:
            sys.exit()
        text += byte
    return text.decode()


def reaches(address: str, port: int) -> bool:
    try:
        socket.create_connection((address, port), CONNECT_SECONDS).close()
    except OSError:
        return False
    return True


def serve(port: int) -> None:
    import threading

    both = socket.has_dualstack_ipv6()
    listener = socket.create_server(("", port), family=socket.AF_INET6 if both else socket.AF_INET, dualstack_ipv6=both)

    def accept() -> None:
        while True:
            listener.accept()[0].close()

    threading.Thread(target=accept, daemon=True).start()


def main(port: int, command: list[str]) -> None:
    if not command:
        serve(port)
    if not select.select([0], [], [], ATTACH_SECONDS)[0]:
        sys.exit("nobody attached")
    while address := line():
        os.write(1, b"y" if reaches(address, port) else b"n")
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execvp(command[0], command)


main(int(sys.argv[1]), sys.argv[2:])
