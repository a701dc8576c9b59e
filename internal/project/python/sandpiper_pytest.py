"""The plugin for pytest. With xdist it runs in each worker, where the tests do. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, TypeVar

from sandpiper_report import CHOSEN, HERE, Running, failure, note, record, shorten, stack_of
from sandpiper_source import read, workspace_path
from sandpiper_values import describe

Hook = TypeVar("Hook", bound="Callable[..., Any]")
if TYPE_CHECKING:
    Around = Generator[None, Any, None]
MAX_OPERAND = 900
MAX_PRINTED = 1000
EXIT_NO_TESTS = 5
# Empty lines, and what pytest says to a person at a terminal.
ADVICE = re.compile(r"(?m)\n *(Use -v to get more diff|\.\.\.Full output truncated.*)?$")


def around(hook: Hook) -> Hook:
    """Marks a hook as a wrapper, in the style that every version of pytest has."""
    import pluggy  # type: ignore[import-not-found,unused-ignore]

    pluggy.HookimplMarker("pytest")(hookwrapper=True)(hook)
    return hook


def path_of(node: Any) -> str:
    return workspace_path(str(getattr(node, "path", None) or node.fspath))


def name_of(node: Any) -> str:
    """Returns the node's id with its path from the workspace's top, which no other project there shares."""
    file, colons, rest = node.nodeid.partition("::")
    return f"{path_of(node) or file or '.'}{colons}{rest}"


def record_load_error(name: str, error: BaseException) -> None:
    # pytest wraps the error in one of its own, which has the traceback as text.
    while type(error).__name__ in ("CollectError", "ConftestImportFailure") and (error.__cause__ or error.__context__):
        error = error.__cause__ or error.__context__ or error
    record(name, path=name.partition("::")[0], load_error=True, **failure(error))


def operand(value: object) -> str:
    # describe would cut within a word.
    return shorten(describe(value, 100 * MAX_OPERAND), MAX_OPERAND)


def with_operands(message: str, left: str, right: str) -> str:
    """pytest shortens both sides of a comparison, often to less than their difference."""
    message = ADVICE.sub("", message)
    compared = message.partition("assert ")[2].partition("\n")[0]
    if "..." not in compared or left in compared and right in compared:
        return message
    return f"{message}\nleft:  {left}\nright: {right}"


class Reporter:
    def __init__(self) -> None:
        self.test: Running | None = None
        self.result: dict[str, Any] = {}
        self.operands = ("", "")

    @around
    def pytest_load_initial_conftests(self, args: list[str]) -> Around:
        if not {"--version", "-V", "--help", "-h", "--markers", "--fixtures"} & set(args):
            note("start", "pytest")
        outcome = yield
        if outcome.excinfo and type(outcome.excinfo[1]).__name__ == "ConftestImportFailure":
            record_load_error(workspace_path(str(outcome.excinfo[1].path)), outcome.excinfo[1])

    @around
    def pytest_cmdline_main(self, config: Any) -> Around:
        # No failure hides the tests after it.
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        yield

    @around
    def pytest_runtestloop(self) -> Around:
        if not (yield).excinfo:
            note("end", "pytest")

    @around
    def pytest_collection_modifyitems(self, items: list[Any]) -> Around:
        yield
        # Whole files move, since the tests of one often build on each other.
        first = set((read(os.path.join(HERE, "..", "first")) or b"").decode().splitlines())
        ordered = sorted(items, key=lambda item: path_of(item) not in first) if first else items
        if ordered != items:
            note("reordered", "pytest")
            items[:] = ordered

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if call.when == "collect" and not CHOSEN:
            record_load_error(name_of(node), call.excinfo.value)

    @around
    def pytest_make_collect_report(self, collector: Any) -> Around:
        outcome = yield
        if not outcome.excinfo and outcome.get_result().skipped:
            record(name_of(collector), path=path_of(collector), outcome="skipped")

    @around
    def pytest_runtest_protocol(self, item: Any) -> Around:
        line = item.location[1]
        self.test = Running(name_of(item), path_of(item), 0 if line is None else line + 1)
        self.result = {}
        outcome = yield
        if outcome.excinfo:
            self.result = {"stopped": True, "stack": stack_of(outcome.excinfo[1])}
        self.test.finish(**self.result)

    def traced(self) -> Around:
        self.operands = ("", "")
        if self.test:
            self.test.resume_tracing()
        yield
        if self.test:
            self.test.pause_tracing()

    @around
    def pytest_runtest_setup(self) -> Around:
        # A plugin that runs a failed test again starts here, and its last word counts.
        self.result = {}
        yield from self.traced()

    @around
    def pytest_runtest_call(self) -> Around:
        yield from self.traced()

    @around
    def pytest_assertrepr_compare(self, left: object, right: object) -> Around:
        self.operands = (operand(left), operand(right))
        # The reprs that pytest takes for its message are no part of the test.
        if self.test:
            self.test.pause_tracing()
        yield
        if self.test:
            self.test.resume_tracing()

    @around
    def pytest_runtest_makereport(self, call: Any) -> Around:
        report = (yield).get_result()
        if self.result.get("outcome") == "failed":
            return
        if report.failed and call.excinfo:
            self.result = failure(call.excinfo.value)
            self.result["message"] = with_operands(self.result["message"], *self.operands)
            printed = (report.capstdout + report.capstderr).strip()
            if 0 < len(printed) <= MAX_PRINTED:
                self.result["message"] += "\nOutput:\n" + printed
        elif report.failed:
            self.result = {"outcome": "failed", "message": str(report.longrepr)}
        elif report.skipped or report.when == "call":
            self.result = {"outcome": report.outcome}


class Selector:
    """Runs only the chosen tests. Failed ones go first, so that no cache hides their lines."""

    def __init__(self) -> None:
        self.files = {name.partition("::")[0] for name in CHOSEN}

    def pytest_sessionstart(self, session: Any) -> None:
        session.config.option.tbstyle = "no"

    @around
    def pytest_collect_file(self, parent: Any) -> Around:
        outcome = yield
        named = [os.path.basename(str(arg).partition("::")[0]) for arg in parent.config.args]
        # pytest gives up if a file that the command names is not collected.
        needed = {"__init__.py", *named, *map(os.path.basename, self.files)}
        outcome.force_result([node for node in outcome.get_result() if os.path.basename(path_of(node)) in needed])

    @around
    def pytest_collection_modifyitems(self, items: list[Any]) -> Around:
        yield
        chosen = [item for item in items if name_of(item) in CHOSEN]
        items[:] = sorted(chosen, key=lambda item: not CHOSEN[name_of(item)]["failed"])

    def pytest_sessionfinish(self, session: Any) -> None:
        # The chosen tests may belong to a later command of the check.
        if session.exitstatus == EXIT_NO_TESTS:
            session.exitstatus = 0


def pytest_addoption(pluginmanager: Any) -> None:
    if Running.current is None:
        pluginmanager.register(Reporter())
        if CHOSEN:
            pluginmanager.register(Selector())
