"""Stands in for `ctest`, and reads its JUnit report. CTest writes one from version 3.21."""

from __future__ import annotations

import os
import re
import sys
from xml.etree import ElementTree

from reporting import TESTS, Program, in_project, note, numbered, read, record, relative

# As assert and GoogleTest print it.
PLACE = re.compile(r"(/[^\s:]+\.\w+):(\d+):")
RUNS_NO_TEST = ("-N", "--show-only", "--version", "--help", "--print-labels", "--list-presets", "--build-and-test")


def value_of(args: list[str], option: str) -> str:
    words = [word for arg in args for word in arg.split("=", 1)]
    return words[words.index(option) + 1] if option in words[:-1] else ""


def source_of(build: str) -> str:
    """The build folder may be anywhere, so the sources give the project its name."""
    home = re.search(r"(?m)^# Source directory: (.*)$", read(os.path.join(build, "CTestTestfile.cmake")))
    return home[1] if home else os.getcwd()


def read_report(path: str, source: str) -> None:
    seen: dict[str, int] = {}
    for case in ElementTree.parse(path).iter("testcase"):
        name = numbered(seen, in_project(source, case.get("name", "")))
        reason = "".join(child.get("message", "") for child in case if child.tag in ("failure", "skipped"))
        if case.get("status") == "run":
            record("native", name, outcome="passed")
        elif case.get("status") == "disabled" or reason.startswith("SKIP_"):
            record("native", name, outcome="skipped")
        else:
            printed = case.findtext("system-out", "").strip()
            message = printed if reason in ("Failed", printed) and printed else f"{reason}\n{printed}"
            stack = [{"path": relative(file), "line": int(line)} for file, line in PLACE.findall(printed)[:1]]
            record("native", name, message, outcome="failed", stack=stack)


def main(args: list[str]) -> int:
    if any(arg.startswith(RUNS_NO_TEST) for arg in args):
        os.execv(sys.argv[1], [sys.argv[1], *args])
    build, own = os.path.abspath(value_of(args, "--test-dir")), value_of(args, "--output-junit")
    report = os.path.join(build, own) if own else f"{TESTS}/native/{os.getpid()}.xml"
    if os.path.exists(report):
        os.remove(report)
    note("start", "ctest")
    added = [] if own else ["--output-junit", report]
    program = Program([*added, *(arg for arg in args if arg != "--stop-on-failure")])
    for line in program.lines():
        print(line, end="", flush=True)
    status = program.status()
    try:
        read_report(report, source_of(build))
    except FileNotFoundError:
        pass
    except ElementTree.ParseError:
        return status
    if not program.interrupted and status < 128:
        note("end", "ctest")
    return status


sys.exit(main(sys.argv[2:]))
