"""Stands in for `mvn`, and reads the reports that Surefire and Failsafe wrote during this run."""

from __future__ import annotations

import re
import sys

from junit import read_new_reports, record_compile_errors, reports
from reporting import Program, note

COMPILE_ERROR = re.compile(r"\[ERROR\] (/.+?\.\w+):\[(\d+),\d+\] (.*)")
CRASHED = "The forked VM terminated without"


def is_report_folder(folder: str) -> bool:
    return folder.endswith(("surefire-reports", "failsafe-reports"))


def main(args: list[str]) -> int:
    before = reports(is_report_folder)
    # A failure would keep the modules that depend on this one from being tested. It must still stop a release.
    goes_on = not {"install", "deploy"} & set(args)
    added = ["--fail-at-end", "-Dsurefire.skipAfterFailureCount=0", *["-Dmaven.test.failure.ignore=true"] * goes_on]
    note("start", "maven")
    program, kept = Program([*added, *args]), []
    for line in program.lines():
        print(line, end="", flush=True)
        if line.startswith(("[ERROR]", "  ")):
            kept.append(line)
    status = program.status()
    record_compile_errors(kept, COMPILE_ERROR)
    failed, whole = read_new_reports(before, reports(is_report_folder))
    whole = whole and not program.interrupted and not any(CRASHED in line for line in kept)
    if whole:
        note("end", "maven")
    if status == 0 and (failed or not whole):
        print("[ERROR] There are test failures, so the build fails.")
        return 1
    return status


sys.exit(main(sys.argv[2:]))
