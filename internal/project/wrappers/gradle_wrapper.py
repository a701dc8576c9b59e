"""Stands in for `gradle`, and reads the reports that its test tasks wrote during this run."""

from __future__ import annotations

import os
import re
import sys

from junit import read_new_reports, record_compile_errors, reports
from reporting import Program, note

COMPILE_ERROR = re.compile(r"\s*(/.+?\.java):(\d+): error: (.*)")
CRASHED = "Process 'Gradle Test Executor"


def is_report_folder(folder: str) -> bool:
    return os.path.dirname(folder).endswith("/build/test-results")


def main(args: list[str]) -> int:
    before = reports(is_report_folder)
    # A task that is up to date writes no report, and a failure would keep other projects from being tested.
    added = ["--continue", "--no-build-cache", "cleanTest"]
    note("start", "gradle")
    program, kept = Program([*added, *args]), []
    for line in program.lines():
        print(line, end="", flush=True)
        if COMPILE_ERROR.match(line) or CRASHED in line:
            kept.append(line.strip())
    status = program.status()
    record_compile_errors(kept, COMPILE_ERROR)
    failed, whole = read_new_reports(before, reports(is_report_folder))
    if whole and not program.interrupted and not any(CRASHED in line for line in kept):
        note("end", "gradle")
    return status or int(failed)


sys.exit(main(sys.argv[2:]))
