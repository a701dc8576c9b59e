"""Records the lines of the workspace that one test runs, and on request the values on each."""

from __future__ import annotations

import sys
import threading
from types import CodeType, FrameType
from typing import Any

from sandpiper_source import Source, source_of
from sandpiper_values import SCALARS, describe, values_in

# Describing values is slow. After this many lines, one that has run OFTEN keeps only its numbers and strings.
DESCRIBED_LINES = 5_000
# After this many lines, a function that is called OFTEN is no longer followed. Nor is a loop with this many turns.
FOLLOWED_LINES = 100_000
OFTEN = 20


class Step:
    """A line, as it last ran."""

    def __init__(self, source: Source, line: int, function: str) -> None:
        self.source, self.line, self.function = source, line, function
        self.runs = 0
        self.order = 0
        self.values: dict[str, str] = {}
        # Values that cannot change, and so can be described at the end.
        self.scalars: dict[str, object] = {}


class Tracer:
    def __init__(self, with_steps: bool) -> None:
        self.with_steps = with_steps
        self.lines: dict[tuple[str, int], Step] = {}
        self.calls: dict[CodeType, int] = {}
        self.count = 0
        self.imports = 0
        self.active = False
        self.previous: Any = None

    def start(self) -> None:
        self.previous, self.active = sys.gettrace(), True
        threading.settrace(self.on_call)
        sys.settrace(self.on_call)

    def stop(self) -> None:
        if self.active:
            sys.settrace(self.previous)
            threading.settrace(None)
            self.active = False

    def on_call(self, frame: FrameType, _event: str, _arg: object) -> Any:
        code = frame.f_code
        if code.co_name == "<module>" and code.co_filename.endswith(".py"):
            # Only the first test to import a module runs it, which says nothing about that test.
            self.imports += 1
            frame.f_trace_lines = False
            return self.on_import
        source = source_of(code.co_filename)
        if source is None or self.imports or not self.active:
            return None
        if self.count > FOLLOWED_LINES:
            self.calls[code] = self.calls.get(code, 0) + 1
            if self.calls[code] > OFTEN:
                return None
        return Call(self, source, code.co_name).on_event

    def on_import(self, _frame: FrameType, event: str, _arg: object) -> Any:
        if event == "return":
            self.imports -= 1
        return self.on_import

    def covered(self) -> dict[str, list[int]]:
        files: dict[str, list[int]] = {}
        for path, line in list(self.lines):
            files.setdefault(path, []).append(line)
        return files

    def steps(self) -> list[dict[str, Any]]:
        steps = sorted(self.lines.values(), key=lambda step: step.order) if self.with_steps else []
        for step in steps:
            step.values.update({name: describe(value) for name, value in step.scalars.items()})
        return [step.source.place(step.line, step.function, step.values) for step in steps]


class Call:
    """Follows one call of a function in the workspace."""

    def __init__(self, tracer: Tracer, source: Source, function: str) -> None:
        self.tracer, self.source, self.function = tracer, source, function
        # A comprehension or lambda shares its line with the function around it.
        self.inline = function.startswith("<")
        # The line that is running, if its values were described, and those values.
        self.step: Step | None = None
        self.values: dict[str, str] = {}
        self.raised = False

    def on_event(self, frame: FrameType, event: str, arg: Any) -> Any:
        # An error here, such as the end of the stack, would be raised in the test.
        try:
            if event == "line" and self.tracer.active:
                self.end_line(frame)
                self.begin_line(frame)
            elif self.step and event == "exception":
                self.raised = not issubclass(arg[0], (StopIteration, StopAsyncIteration, GeneratorExit))
                if self.raised:
                    self.values["raise"] = describe(arg[1])
            elif self.step and event == "return":
                leaves = self.source.line(self.step.line).leaves
                if leaves and not self.raised and not self.inline:
                    self.values[leaves] = describe(arg)
                self.end_line(frame)
        except Exception:
            self.step = None
        return self.on_event

    def begin_line(self, frame: FrameType) -> None:
        tracer, number = self.tracer, frame.f_lineno
        step = tracer.lines.get((self.source.path, number))
        if step is None:
            step = tracer.lines[self.source.path, number] = Step(self.source, number, self.function)
        tracer.count += 1
        step.runs += 1
        step.order = tracer.count
        if step.runs > FOLLOWED_LINES:
            frame.f_trace_lines = False
        if not tracer.with_steps:
            return
        reads = self.source.line(number).reads
        if step.runs > OFTEN and tracer.count > DESCRIBED_LINES:
            local = frame.f_locals
            step.values = {}
            step.scalars = {name: local[name] for name in reads if name in local and type(local[name]) in SCALARS}
            return
        self.step, self.raised = step, False
        self.values = values_in(frame, reads)
        if self.inline:
            step.values.update(self.values)
            self.values = step.values
        step.values = self.values

    def end_line(self, frame: FrameType) -> None:
        """Adds what the line assigned. In a recursion, the call that ends last has the last word."""
        step, self.step = self.step, None
        if step is None or self.inline:
            return
        step.values, step.scalars = self.values, {}
        if not self.raised:
            for name, text in values_in(frame, self.source.line(step.line).writes).items():
                if self.values.get(name) != text:
                    self.values["new " + name if name in self.values else name] = text
