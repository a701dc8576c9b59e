"""Listens to unittest's TestResult, from which its runners and Django's derive. pytest does not use that class."""

from __future__ import annotations

import functools
import inspect
import sys
import unittest
from collections.abc import Callable
from typing import Any

from sandpiper_report import CHOSEN, Running, failure, record, stack_of
from sandpiper_source import workspace_path

LOAD_FAILURE = "unittest.loader._FailedTest."


def place_of(test: Any) -> tuple[str, int]:
    method = getattr(type(test), getattr(test, "_testMethodName", ""), None)
    code = getattr(inspect.unwrap(method), "__code__", None) if method else None
    return (workspace_path(code.co_filename), code.co_firstlineno) if code else ("", 0)


class Listener:
    """Has the methods of TestResult that it listens to."""

    def __init__(self) -> None:
        self.case: Any = None
        self.test: Running | None = None
        self.result: dict[str, Any] = {}

    def startTest(self, case: Any) -> None:
        if Running.current is None and not case.id().startswith(LOAD_FAILURE):
            self.case, self.result = case, {"outcome": "passed"}
            self.test = Running(case.id(), *place_of(case))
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
            record(case.id(), load_error=result["outcome"] == "failed", **result)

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
        record(name, path=fields["stack"][0]["path"] if fields["stack"] else "", load_error=True, **fields)


def run_only_chosen() -> None:
    run = unittest.TestCase.run

    def run_if_chosen(case: Any, result: Any = None) -> Any:
        if Running.current is None and isinstance(result, unittest.TestResult):
            result.failfast = False
            if case.id() not in CHOSEN:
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
    if CHOSEN:
        run_only_chosen()
