"""The stream to the host. wire.go describes the frames."""

from __future__ import annotations

import os
import struct

PART, RUN, CANCEL, PING, LAST, FLUSH = b"prcglw"
STDOUT, STDERR, DATA, FIGURE, STATE, DONE, PONG, WRITES = b"OEDFSZGW"
OPEN, BYTES, ACK, SHUT, CLOSE = b"(=+.)"

HEADER = struct.Struct(">BII")
MAX_PAYLOAD = 256 << 10


class Stream:
    """Never blocks, so that a slow host cannot hold up a deadline."""

    def __init__(self) -> None:
        self.reader, self.writer = os.dup(0), os.dup(1)
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, 0)
        os.dup2(null, 1)
        os.close(null)
        os.set_blocking(self.reader, False)
        os.set_blocking(self.writer, False)
        self.inbox = bytearray()
        self.outbox = bytearray()

    def congested(self) -> bool:
        return len(self.outbox) > MAX_PAYLOAD

    def send(self, kind: int, channel: int, payload: bytes = b"") -> None:
        for start in range(0, len(payload) or 1, MAX_PAYLOAD):
            part = payload[start : start + MAX_PAYLOAD]
            self.outbox += HEADER.pack(kind, channel, len(part))
            self.outbox += part
        self.flush()

    def flush(self) -> None:
        try:
            del self.outbox[: os.write(self.writer, self.outbox)]
        except BlockingIOError:
            pass
        except OSError:
            os._exit(0)

    def receive(self) -> list[tuple[int, int, bytes]]:
        """Returns the frames that have arrived. When the host is gone, it ends this process and so the sandbox."""
        try:
            data = os.read(self.reader, 1 << 16)
        except BlockingIOError:
            return []
        except OSError:
            data = b""
        if not data:
            os._exit(0)
        self.inbox += data
        frames = []
        while len(self.inbox) >= HEADER.size:
            kind, channel, size = HEADER.unpack_from(self.inbox)
            end = HEADER.size + size
            if len(self.inbox) < end:
                break
            frames.append((kind, channel, bytes(self.inbox[HEADER.size : end])))
            del self.inbox[:end]
        return frames
