"""Stands in for git-lfs, which the image may lack, and which fails where it cannot write to the repository.

It turns a file into its pointer and stores nothing, so git can tell which of the files have changed.
"""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Iterable, Iterator

VERSION_LINE = b"version https://git-lfs.github.com/spec/v1\n"
MAX_POINTER_BYTES = 1024
MAX_PACKET_BYTES = 65516


def clean(chunks: Iterable[bytes]) -> bytes:
    digest, size, head = hashlib.sha256(), 0, b""
    for chunk in chunks:
        digest.update(chunk)
        size += len(chunk)
        head += chunk[: MAX_POINTER_BYTES - len(head)]
    if size == 0 or size < MAX_POINTER_BYTES and head.startswith(VERSION_LINE):
        return head
    return VERSION_LINE + f"oid sha256:{digest.hexdigest()}\nsize {size}\n".encode()


def receive() -> Iterator[bytes]:
    """Yields git's packets up to the next flush."""
    while length := int(sys.stdin.buffer.read(4) or b"0", 16):
        yield sys.stdin.buffer.read(length - 4)


def send(*packets: bytes) -> None:
    for packet in packets:
        sys.stdout.buffer.write(b"%04x" % (len(packet) + 4) + packet)
    sys.stdout.buffer.write(b"0000")
    sys.stdout.buffer.flush()


def filter_process() -> None:
    list(receive())
    send(b"git-filter-server\n", b"version=2\n")
    list(receive())
    send(b"capability=clean\n", b"capability=smudge\n")
    while request := list(receive()):
        # With no network, a pointer stays a pointer when it is checked out.
        content = clean(receive()) if b"command=clean\n" in request else b"".join(receive())
        send(b"status=success\n")
        send(*(content[start : start + MAX_PACKET_BYTES] for start in range(0, len(content), MAX_PACKET_BYTES)))
        send()


def main(command: list[str]) -> None:
    if command == ["filter-process"]:
        filter_process()
    elif command == ["clean"]:
        sys.stdout.buffer.write(clean(iter(lambda: sys.stdin.buffer.read(1 << 20), b"")))
    else:
        sys.exit("git lfs does not run in the sandbox. git status and git diff work without it.")


main(sys.argv[1:2])
