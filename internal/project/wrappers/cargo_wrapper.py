"""Stands in for `cargo test`. Its test harness has no stable report, so its lines are read."""

from __future__ import annotations

import functools
import json
import os
import re
import sys
from typing import Any

from reporting import Program, note, numbered, read, record, relative

RUNNING = re.compile(r" {5}Running .*\((.+)\)$")
DOCTESTS = re.compile(r" {3}Doc-tests (\S+)$")
RESULT = re.compile(r"test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. (.*)$")
VERDICT = re.compile(r"(ok|FAILED)$|(ignored)(?:$|, )")
DOCTEST = re.compile(r"(.+?\.\w+) - (.*?) ?\(line (\d+)\)$")
SECTION = re.compile(r"---- (.+) stdout ----$")
PANIC = re.compile(r"(?m)^thread '.*'(?: \(\d+\))? panicked at (.+?):(\d+):\d+:\n")
ADVICE = re.compile(r"(?m)^note: run with `RUST_BACKTRACE.*\n")
OUTCOMES = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
# These hide the tests' names, or mix their output into the results.
DROPPED = {"-q", "--quiet", "--nocapture", "--no-capture", "--format=terse", "--no-fail-fast"}
PICKS_TARGETS = ("--lib", "--bin", "--test", "--example", "--bench", "--doc")


@functools.lru_cache(maxsize=None)  # noqa: UP033
def functions_in(path: str) -> dict[str, int]:
    lines = enumerate(read(path).split("\n"), 1)
    return {name: number for number, line in lines for name in re.findall(r"\bfn (\w+)", line)}


def place_of(root: str, test: str) -> dict[str, Any]:
    """Follows a test's modules from the root file of its target."""
    *modules, function = test.split("::")
    stems = [os.path.join(os.path.dirname(root), *modules[:n]) for n in range(len(modules), 0, -1)]
    for path in [stem + end for stem in stems for end in (".rs", "/mod.rs")] + [root]:
        if function in functions_in(path):
            return {"path": relative(path), "line": functions_in(path)[function]}
    return {"path": relative(root)}


def frame(root: str, file: str, line: int) -> dict[str, Any]:
    """Cargo's paths start at the top of its workspace, which lies somewhere above the target."""
    folder = os.path.dirname(root)
    while folder != "/" and not os.path.isfile(os.path.join(folder, file)):
        folder = os.path.dirname(folder)
    return {"path": relative(os.path.join(folder, file)), "line": line}


class Harness:
    """Reads the lines of one test program."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.outcomes: dict[str, str] = {}
        self.printed: dict[str, list[str]] = {}
        # The test whose verdict is still to come, and the one whose output is being shown.
        self.pending = self.section = ""
        self.started = self.ended = False
        self.rest: list[str] = []

    def take(self, line: str) -> None:
        section, result = SECTION.match(line), RESULT.match(line)
        if re.match(r"running \d+ tests?$", line) and not self.section:
            self.started, self.ended = True, False
        elif line.startswith("test result: "):
            self.ended, self.section = True, ""
        elif section:
            self.section = section[1]
        elif self.section:
            self.printed.setdefault(self.section, []).append(line)
        elif result or self.pending and VERDICT.match(line):
            name, verdict = (result[1], VERDICT.match(result[2])) if result else (self.pending, VERDICT.match(line))
            self.outcomes[name] = OUTCOMES[verdict[1] or verdict[2]] if verdict else ""
            self.pending = "" if verdict else name
        else:
            self.rest = [*self.rest[-20:], line]

    def failure(self, test: str) -> dict[str, Any]:
        text = ADVICE.sub("", "".join(self.printed.get(test, []))).partition("\nfailures:\n")[0]
        panic = PANIC.search(text)
        if not panic:
            return {"message": text}
        printed = text[: panic.start()].strip()
        message = text[panic.end() :].strip() + (f"\nOutput:\n{printed}" if printed else "")
        return {"message": message, "stack": [frame(self.root, panic[1], int(panic[2]))]}

    def report(self) -> None:
        # A target with a harness of its own has only its status.
        if not self.started:
            return
        seen: dict[str, int] = {}
        # The tests end in any order, and the digits are the lines of examples.
        for test in sorted(self.outcomes, key=lambda name: (len(name), name)):
            doctest = DOCTEST.match(test)
            # An example's own name has its line, which changes with every edit above it.
            name = f"{doctest[2] or doctest[1]} (example)" if doctest else test
            fields = frame(self.root, doctest[1], int(doctest[3])) if doctest else place_of(self.root, test)
            if self.outcomes[test] == "failed":
                fields.update(self.failure(test))
            name = numbered(seen, f"{relative(self.root)}::{name}")
            record("rust", name, outcome=self.outcomes[test], started=not self.outcomes[test], **fields)
        if not self.ended:
            note("start", "cargo test")
            message = "The test program ended before its tests did.\n" + "".join(self.rest)
            path = relative(self.root)
            record("rust", path, message, path=path, outcome="failed", load_error=True)


class Cargo:
    """Reads the compiler's messages, and hands the other lines to the harness that prints them."""

    def __init__(self) -> None:
        # The messages about test programs by their files, and the root files of libraries by their crates.
        self.programs: dict[str, dict[str, Any]] = {}
        self.libraries: dict[str, str] = {}
        self.errors: dict[str, dict[str, list[dict[str, Any]]]] = {}
        self.building = True
        self.harness: Harness | None = None

    def run(self, args: list[str], quiet: bool = False) -> int:
        program, self.building = Program(args), True
        for line in program.lines():
            text = self.take_message(line) if self.building and line.startswith('{"reason"') else self.take(line)
            if not quiet:
                print(text, end="", flush=True)
        self.switch("")
        return program.status()

    def take_message(self, line: str) -> str:
        event = json.loads(line)
        self.building = event["reason"] != "build-finished"
        if event["reason"] == "compiler-artifact":
            target = event["target"]
            if event["executable"] and event["profile"]["test"]:
                self.programs[os.path.basename(event["executable"])] = event
            if target.get("doctest"):
                self.libraries[target["name"].replace("-", "_")] = target["src_path"]
        if event["reason"] != "compiler-message":
            return ""
        root, message = event["target"]["src_path"], event["message"]
        if message["level"] == "error" and not message["message"].startswith("aborting due to"):
            spans = [frame(root, s["file_name"], s["line_start"]) for s in message["spans"] if s["is_primary"]]
            self.errors.setdefault(root, {})[message["rendered"]] = spans
        return str(message["rendered"] or "")

    def take(self, line: str) -> str:
        # A program that ends in the middle of a test leaves that test's line open.
        running, doctests = RUNNING.search(line), DOCTESTS.search(line)
        start = running or doctests
        if start and start.start() and self.harness:
            self.harness.take(line[: start.start()])
        if running and os.path.basename(running[1]) in self.programs:
            self.switch(self.programs[os.path.basename(running[1])]["target"]["src_path"])
        elif doctests:
            self.switch(self.libraries.get(doctests[1].replace("-", "_"), os.path.abspath(doctests[1])))
        elif self.harness:
            self.harness.take(line)
        return line

    def switch(self, root: str) -> None:
        if self.harness:
            self.harness.report()
        self.harness = Harness(root) if root else None


def run_what_builds(cargo: Cargo, head: list[str], options: list[str], tail: list[str]) -> None:
    """One target that does not compile keeps Cargo from running any, so the others are asked for by name."""
    cargo.run([*head, "build", "--tests", "--keep-going", *options], quiet=True)
    options = [option for option in options if option not in ("--workspace", "--all")]
    for event in list(cargo.programs.values()):
        kind, name = event["target"]["kind"][0], event["target"]["name"]
        target = [f"--{kind}", name] if kind in ("bin", "test", "example", "bench") else ["--lib"]
        cargo.run([*head, "test", "--manifest-path", event["manifest_path"], *target, *options, *tail])


def main(args: list[str]) -> int:
    at = 1 if args[0].startswith("+") else 0
    if any(arg in ("--no-run", "--list", "-h", "--help") or arg.startswith("--message-format") for arg in args):
        os.execv(sys.argv[1], [sys.argv[1], *args])
    rest = [arg for arg in args[at + 1 :] if arg not in DROPPED]
    split = rest.index("--") if "--" in rest else len(rest)
    head, options, tail = args[:at], ["--message-format=json", *rest[:split]], rest[split:]
    os.environ.update(CARGO_TERM_COLOR="never", CARGO_TERM_QUIET="false")
    os.environ.pop("RUST_TEST_NOCAPTURE", None)
    note("start", "cargo test")
    cargo = Cargo()
    status = cargo.run([*head, "test", "--no-fail-fast", *options, *tail])
    if cargo.errors and not any(option.startswith((*PICKS_TARGETS, "--manifest-path")) for option in options):
        run_what_builds(cargo, head, options, tail)
    for root, errors in cargo.errors.items():
        path, stack = relative(root), next(iter(errors.values()))
        record("rust", path, "".join(errors), path=path, stack=stack, outcome="failed", load_error=True)
    note("end", "cargo test")
    return status


sys.exit(main(sys.argv[2:]))
