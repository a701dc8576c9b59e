"""Reads the JUnit reports that Maven and Gradle write, and their compiler's errors."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

from reporting import WORKSPACE, in_project, read, record, relative

FRAME = re.compile(r"(?m)^\s+at (?:\S+/)?([\w.$]+)\.([\w$<>]+)\((\w+\.\w+):(\d+)\)")
MAX_PRINTED = 1000
LANGUAGES = [("java", "java"), ("kotlin", "kt")]


def reports(is_report_folder: Callable[[str], bool]) -> dict[str, int]:
    """Returns the time at which each report was written."""
    found = {}
    for folder, inner, names in os.walk(WORKSPACE):
        inner[:] = [name for name in inner if name not in (".git", "node_modules", "classes", "test-classes")]
        if is_report_folder(folder):
            paths = [os.path.join(folder, name) for name in names if re.fullmatch(r"TEST-.*\.xml", name)]
            found.update({path: os.stat(path).st_mtime_ns for path in paths})
    return found


def module_of(report: str) -> str:
    if "/build/test-results/" in report:
        return report.rpartition("/build/test-results/")[0]
    folder = os.path.dirname(report)
    while folder != WORKSPACE and not os.path.exists(os.path.join(folder, "pom.xml")):
        folder = os.path.dirname(folder)
    return folder


@functools.lru_cache(maxsize=None)  # noqa: UP033
def source_of(module: str, class_name: str) -> str:
    stem = class_name.partition("$")[0].replace(".", "/")
    files = (f"{module}/src/{part}/{kind}/{stem}.{end}" for part in ("test", "main") for kind, end in LANGUAGES)
    return next(filter(os.path.isfile, files), "")


@functools.lru_cache(maxsize=None)  # noqa: UP033
def methods_in(path: str) -> dict[str, int]:
    lines = enumerate(read(path).split("\n"), 1)
    return {name: number for number, line in lines for name in re.findall(r"\b(?:void|fun) (\w+)", line)}


def failure(module: str, case: ElementTree.Element, problem: ElementTree.Element) -> dict[str, Any]:
    trace = problem.text or problem.get("message") or ""
    message = "\n".join(line for line in trace.split("\n") if not re.match(r"\s+(at |\.\.\. \d+ )", line)).strip()
    printed = (case.findtext("system-out", "") + case.findtext("system-err", "")).strip()
    if 0 < len(printed) <= MAX_PRINTED:
        message += "\nOutput:\n" + printed
    stack = [
        {"path": relative(source_of(module, owner)), "line": int(line), "function": function}
        for owner, function, _, line in reversed(FRAME.findall(trace.partition("\nCaused by: ")[0]))
        if source_of(module, owner)
    ]
    return {"outcome": "failed", "message": message, "stack": stack}


def read_report(path: str) -> bool:
    """Returns whether a test failed."""
    module, failed = module_of(path), False
    for case in ElementTree.parse(path).iter("testcase"):
        owner, method = case.get("classname", ""), case.get("name", "")
        # A test that passed when it was tried again has neither.
        problems = case.findall("failure") + case.findall("error")
        fields = {"outcome": "passed" if case.find("skipped") is None else "skipped"}
        if problems:
            failed, fields = True, failure(module, case, problems[0])
        source = source_of(module, owner)
        line = methods_in(source).get(re.split(r"\W", method)[0], 0)
        # The set-up of a class belongs to no test.
        is_setup = method in ("", owner, "initializationError")
        name = in_project(module, owner if is_setup else f"{owner}.{method}")
        record(
            "java", name, path=source and relative(source), line=line, load_error=is_setup and bool(problems), **fields
        )
    return failed


def record_compile_errors(lines: list[str], pattern: re.Pattern[str]) -> None:
    errors: dict[str, dict[str, int]] = {}
    for line, following in zip(lines, [*lines[1:], ""]):
        error = pattern.match(line)
        if error and error[3] + f" (line {error[2]})" not in "".join(errors.get(relative(error[1]), {})):
            detail = "\n" + following.rstrip() if following.startswith("  ") else ""
            errors.setdefault(relative(error[1]), {})[f"{error[3]} (line {error[2]}){detail}"] = int(error[2])
    for path, messages in errors.items():
        stack = [{"path": path, "line": next(iter(messages.values()))}]
        record("java", path, "\n".join(messages), path=path, stack=stack, outcome="failed", load_error=True)


def read_new_reports(before: dict[str, int], after: dict[str, int]) -> tuple[bool, bool]:
    """Returns whether a test failed, and whether all the reports were whole."""
    failed, whole = False, True
    for path, written in sorted(after.items()):
        try:
            failed |= written != before.get(path) and read_report(path)
        except ElementTree.ParseError:
            whole = False
    return failed, whole
