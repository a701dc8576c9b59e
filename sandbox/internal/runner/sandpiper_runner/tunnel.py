"""Carries connections over the stream: out to the host's proxy for allowed hosts, and in to a published port."""

from __future__ import annotations

import contextlib
import errno
import os
import socket

from . import frames

# The bytes that either side may send on a connection before the other has acknowledged them.
WINDOW = 256 << 10
MAX_LINKS = 64
MAX_INWARD_LINKS = 256
# A connection out belongs to a job, by its number, or to the present call.
CALL, HOST = 0, -1
LOOPBACKS = ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"))


class Link:
    def __init__(self, client: socket.socket, owner: int) -> None:
        client.setblocking(False)
        self.client, self.owner = client, owner
        self.outbox = bytearray()
        self.credit = WINDOW
        self.reading = True
        # SHUT or CLOSE, to apply once the outbox is empty.
        self.ending = 0
        # While it connects: the port, and the next of LOOPBACKS to try.
        self.dialling: tuple[int, int] | None = None


class Tunnel:
    def __init__(self, stream: frames.Stream, proxy: bool, direct: str) -> None:
        self.stream, self.proxy, self.direct = stream, proxy, direct
        self.links: dict[int, Link] = {}
        self.listeners: dict[int, socket.socket] = {}
        self.count = 0
        os.environ.update(self.listen(CALL))

    def listen(self, owner: int) -> dict[str, str]:
        """Opens a way to the proxy, if there is one, and returns the variables that lead there."""
        if not self.proxy:
            return {}
        listener = self.listeners[owner] = socket.create_server(("127.0.0.1", 0), backlog=128)
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        names = {"http_proxy": url, "https_proxy": url, "no_proxy": self.direct}
        return {**names, **{name.upper(): value for name, value in names.items()}, "NODE_USE_ENV_PROXY": "1"}

    def readers(self, in_call: bool) -> list[int]:
        links = [] if self.stream.congested() else self.links.values()
        waiting = [link.client.fileno() for link in links if link.reading and link.credit > 0 and not link.dialling]
        if self.listeners and sum(link.owner != HOST for link in self.links.values()) < MAX_LINKS:
            waiting += [listener.fileno() for owner, listener in self.listeners.items() if in_call or owner != CALL]
        return waiting

    def writers(self) -> list[int]:
        return [link.client.fileno() for link in self.links.values() if link.outbox or link.dialling]

    def move(self, readable: list[int], writable: list[int]) -> None:
        for channel, link in list(self.links.items()):
            if not link.dialling:
                self._carry(channel, link, link.client.fileno() in readable, link.client.fileno() in writable)
            elif link.client.fileno() in writable:
                self._connected(channel, link, *link.dialling)
        for owner, listener in self.listeners.items():
            if listener.fileno() in readable:
                with contextlib.suppress(OSError):
                    link = Link(listener.accept()[0], owner)
                    self.count += 1
                    self.links[self.count] = link
                    self.stream.send(frames.OPEN, self.count, owner.to_bytes(4, "big"))

    def _carry(self, channel: int, link: Link, readable: bool, writable: bool) -> None:
        try:
            if writable:
                sent = link.client.send(link.outbox)
                del link.outbox[:sent]
                self.stream.send(frames.ACK, channel, sent.to_bytes(4, "big"))
            if readable:
                data = link.client.recv(min(link.credit, 1 << 16))
                link.credit -= len(data)
                link.reading = bool(data)
                self.stream.send(frames.BYTES if data else frames.SHUT, channel, data)
        except BlockingIOError:
            pass
        except OSError:
            self.stream.send(frames.CLOSE, channel)
            link.outbox.clear()
            link.ending = frames.CLOSE
        self._end_if_sent(channel, link)

    def _dial(self, channel: int, port: int, first: int = 0) -> None:
        """A server that listens on "localhost" may have taken either address."""
        for index, (family, address) in enumerate(LOOPBACKS[first:], first):
            with contextlib.suppress(OSError):
                link = Link(socket.socket(family), HOST)
                link.client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if link.client.connect_ex((address, port)) in (0, errno.EINPROGRESS):
                    link.dialling, self.links[channel] = (port, index + 1), link
                    return
                link.client.close()
        self.stream.send(frames.CLOSE, channel)

    def _connected(self, channel: int, link: Link, port: int, following: int) -> None:
        link.dialling = None
        if link.client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            self.links.pop(channel).client.close()
            self._dial(channel, port, following)
        else:
            self.stream.send(frames.ACK, channel, WINDOW.to_bytes(4, "big"))

    def handle(self, kind: int, channel: int, payload: bytes) -> None:
        link = self.links.get(channel)
        if kind == frames.OPEN and len(self.links) < MAX_INWARD_LINKS:
            self._dial(channel, int.from_bytes(payload, "big"))
        elif kind == frames.OPEN:
            self.stream.send(frames.CLOSE, channel)
        elif link is None:
            pass
        elif kind == frames.BYTES:
            link.outbox += payload
        elif kind == frames.ACK:
            link.credit += int.from_bytes(payload, "big")
        else:
            link.ending = kind
            self._end_if_sent(channel, link)

    def _end_if_sent(self, channel: int, link: Link) -> None:
        if link.outbox or not link.ending:
            return
        with contextlib.suppress(OSError):
            link.client.shutdown(socket.SHUT_WR)
        if link.ending == frames.CLOSE:
            self.links.pop(channel).client.close()
        link.ending = 0

    def hang_up(self, owner: int) -> None:
        if owner not in self.listeners:
            return
        for channel in [channel for channel, link in self.links.items() if link.owner == owner]:
            self.links.pop(channel).client.close()
        if owner != CALL:
            self.listeners.pop(owner).close()
            return
        with contextlib.suppress(OSError):
            while True:
                self.listeners[CALL].accept()[0].close()
