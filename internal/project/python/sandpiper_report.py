"""Writes the report, a JSON record a line, for both pytest and unittest."""

from __future__ import annotations

import os
import traceback
from json import dumps, load

# Imported by name, since a test may replace them in their modules.
from os import close, environ, write
from os import open as open_descriptor
from time import perf_counter
from typing import Any

from sandpiper_source import source_of
from sandpiper_tracer import Tracer
from sandpiper_values import values_in

HERE = os.path.dirname(__file__)
REPORT = os.path.join(HERE, "report")
MAX_MESSAGE = 4500
MAX_CAUSES = 3


def read_chosen() -> dict[str, dict[str, Any]]:
    try:
        with open(os.path.join(HERE, "..", "chosen.json"), encoding="utf-8") as file:
            return dict(load(file))
    except FileNotFoundError:
        return {}


# The tests whose lines are to be recorded, by name. It is empty in the first run.
CHOSEN = read_chosen()


def append(path: str, line: str) -> None:
    descriptor = open_descriptor(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        write(descriptor, (line + "\n").encode())
    finally:
        close(descriptor)


def record(name: str, **fields: Any) -> None:
    append(REPORT, dumps({"name": name, **fields}))


def note(event: str, runner: str) -> None:
    append(os.path.join(HERE, "..", "runs"), f"{event} {runner}")


def shorten(text: str, limit: int) -> str:
    """Drops the word in which the limit falls. It may be half a secret, which nothing would redact."""
    return text if len(text) <= limit else "".join(text[:limit].rsplit(None, 1)[:-1]) + " …"


def causes(error: BaseException) -> list[BaseException]:
    """Returns the error, and then those that led to it."""
    chain = [error]
    while len(chain) <= MAX_CAUSES:
        last = chain[-1]
        members = getattr(last, "exceptions", None) if type(last).__name__.endswith("ExceptionGroup") else None
        cause = members[0] if members else last.__cause__ or (None if last.__suppress_context__ else last.__context__)
        if cause is None:
            break
        chain.append(cause)
    return chain


def stack_of(error: BaseException) -> list[dict[str, Any]]:
    """Returns the frames in the workspace, down to where the first error of the chain was raised."""
    frames: dict[tuple[str, int], dict[str, Any]] = {}
    for link in causes(error):
        for frame, line in traceback.walk_tb(link.__traceback__):
            source = source_of(frame.f_code.co_filename)
            if source and line:
                # A recursion is shown once, with the values of its deepest call.
                frames.pop((source.path, line), None)
                values = values_in(frame, source.line(line).reads)
                frames[source.path, line] = source.place(line, frame.f_code.co_name, values)
        if isinstance(link, SyntaxError) and link.filename and link.lineno:
            source = source_of(link.filename)
            if source:
                frames[source.path, link.lineno] = source.place(link.lineno, "", {})
    return list(frames.values())


def failure(error: BaseException, details: str = "") -> dict[str, Any]:
    """Returns the fields of a record for a test that ended with this error."""
    texts = ["".join(traceback.format_exception_only(type(link), link)).strip() for link in causes(error)]
    message = shorten("\nCaused by ".join(texts), MAX_MESSAGE) + details
    return {"outcome": "failed", "message": message, "stack": stack_of(error)}


class Running:
    """The test that is running. Runners that it starts, in this process or another, report nothing."""

    current: Running | None = None

    def __init__(self, name: str, path: str, line: int) -> None:
        self.name = name
        self.tracer = Tracer(with_steps=CHOSEN[name]["failed"]) if name in CHOSEN else None
        record(name, path=path, line=line, started=True)
        environ["SANDPIPER_IN_TEST"] = "1"
        Running.current = self
        self.start = perf_counter()

    def resume_tracing(self) -> None:
        if self.tracer:
            self.tracer.start()

    def pause_tracing(self) -> None:
        if self.tracer:
            self.tracer.stop()

    def finish(self, **fields: Any) -> None:
        self.pause_tracing()
        Running.current = None
        environ.pop("SANDPIPER_IN_TEST", None)
        if self.tracer:
            fields.update(covered=self.tracer.covered(), steps=self.tracer.steps())
        record(self.name, seconds=round(perf_counter() - self.start, 4), **fields)
