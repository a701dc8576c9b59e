"""Listens to unittest's TestResult, from which its runners and Django's derive. pytest does not use that class."""

from __future__ import annotations

import functools
import inspect
import os
import sys
import unittest
from collections.abc import Callable
from typing import Any

from sandpiper_report import CHOSEN, Running, failure, note, record, stack_of
from sandpiper_source import workspace_path

LOAD_FAILURE = "unittest.loader._FailedTest."
FOLDER = workspace_path(os.getcwd())


def place_of(test: Any) -> tuple[str, int]:
    method = getattr(type(test), getattr(test, "_testMethodName", ""), None)
    code = getattr(inspect.unwrap(method), "__code__", None) if method else None
    return (workspace_path(code.co_filename), code.co_firstlineno) if code else ("", 0)


def in_project(name: str) -> str:
    """Two projects may have modules of the same name, so one below the top is named with its folder."""
    return f"{FOLDER} > {name}" if FOLDER else name


def name_of(case: Any) -> str:
    """Names a test as pytest does, by the file of its class."""
    module = type(case).__module__
    path = workspace_path(getattr(sys.modules.get(module), "__file__", None) or "/")
    if not path or not case.id().startswith(module + "."):
        return in_project(case.id())
    return f"{path}::{case.id()[len(module) + 1 :].replace('.', '::', 1)}"


class Listener:
    """Has the methods of TestResult that it listens to."""

    def __init__(self) -> None:
        self.case: Any = None
        self.test: Running | None = None
        self.result: dict[str, Any] = {}

    def startTest(self, case: Any) -> None:
        if Running.current is None and not case.id().startswith(LOAD_FAILURE):
            self.case, self.result = case, {"outcome": "passed"}
            self.test = Running(name_of(case), *place_of(case))
            self.test.resume_tracing()

    def stopTest(self, case: Any) -> None:
        if self.test and case is self.case:
            error = sys.exc_info()[1]
            if isinstance(error, KeyboardInterrupt):
                self.result = {"stopped": True, "stack": stack_of(error)}
            self.test.finish(**self.result)
            self.case = self.test = None

    def end(self, case: Any, result: dict[str, Any]) -> None:
        if case is self.case:
            if self.result["outcome"] != "failed":
                self.result = result
        elif Running.current is None and not case.id().startswith(LOAD_FAILURE):
            # The set-up of a class or a module, which belongs to no test.
            record(name_of(case), load_error=result["outcome"] == "failed", **result)

    def addError(self, case: Any, error: Any) -> None:
        self.end(case, failure(error[1]))

    addFailure = addError

    def addSubTest(self, case: Any, subtest: Any, error: Any) -> None:
        if error:
            self.end(case, failure(error[1], f"\nIn {subtest.id()}"))

    def addSkip(self, case: Any, _reason: str) -> None:
        self.end(case, {"outcome": "skipped"})

    def addExpectedFailure(self, case: Any, _error: Any) -> None:
        self.end(case, {"outcome": "skipped"})

    def addUnexpectedSuccess(self, case: Any) -> None:
        self.end(case, {"outcome": "failed", "message": "The test is marked as an expected failure, but passed."})


def call_first(owner: Any, name: str, listener: Callable[..., None], skip: int) -> None:
    """Makes a function call the listener first, with all but its first `skip` arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def both(*args: Any, **keywords: Any) -> Any:
        listener(*args[skip:], *keywords.values())
        return original(*args, **keywords)

    setattr(owner, name, both)


def on_failed_import(name: str, *_: Any) -> None:
    error = sys.exc_info()[1]
    if error and Running.current is None:
        fields = failure(error)
        path = fields["stack"][0]["path"] if fields["stack"] else ""
        record(in_project(name), path=path, load_error=True, **fields)


def load_past_errors() -> None:
    """Of the modules that a command names, one that cannot be imported would end the run."""
    load = unittest.TestLoader.loadTestsFromName

    def load_or_fail(loader: Any, name: str, module: Any = None) -> Any:
        try:
            return load(loader, name, module)
        except Exception:
            if Running.current:
                raise
            return vars(unittest.loader)["_make_failed_import_test"](name, loader.suiteClass)[0]

    unittest.TestLoader.loadTestsFromName = load_or_fail  # type: ignore[method-assign,assignment]


class Runs:
    """One run goes through several of the methods that note_runs watches. The outermost counts."""

    is_open = False


def note_runs(owner: Any, method: str, runner: str) -> None:
    original = getattr(owner, method)

    @functools.wraps(original)
    def noted(self: Any, *args: Any, **keywords: Any) -> Any:
        if Running.current is None:
            # No failure hides the tests after it.
            self.failfast = False
        if Running.current or Runs.is_open:
            return original(self, *args, **keywords)
        note("start", runner)
        Runs.is_open, returned = True, False
        try:
            result = original(self, *args, **keywords)
            returned = True
            return result
        finally:
            Runs.is_open = False
            # unittest.main ends the process once it has a result.
            if returned or hasattr(self, "result"):
                note("end", runner)

    setattr(owner, method, noted)


def run_only_chosen() -> None:
    run = unittest.TestCase.run

    def run_if_chosen(case: Any, result: Any = None) -> Any:
        if Running.current is None and isinstance(result, unittest.TestResult) and name_of(case) not in CHOSEN:
            # With no test counted, the runner would fail and stop the rest of the check.
            result.testsRun += 1
            return result
        return run(case, result)

    unittest.TestCase.run = run_if_chosen  # type: ignore[method-assign,assignment]


def install() -> None:
    listener = Listener()
    for name in vars(Listener):
        if name.startswith(("add", "start", "stop")):
            call_first(unittest.TestResult, name, getattr(listener, name), skip=1)
    # The loader keeps only the text of an import's error.
    call_first(unittest.loader, "_make_failed_import_test", on_failed_import, skip=0)
    load_past_errors()
    note_runs(unittest.TestProgram, "__init__", "unittest")
    note_runs(unittest.TextTestRunner, "run", "unittest")
    if CHOSEN:
        run_only_chosen()
