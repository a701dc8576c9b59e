"""Stands in for `go test`: it reports the events of -json, and prints what a plain run would.

In a second run it builds each package's tests once, with coverage, and runs the chosen ones one at a time.
"""

from __future__ import annotations

import functools
import json
import os
import re
import subprocess
import sys
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any

from reporting import EXIT_INTERRUPTED, TESTS, WORKSPACE, Program, in_project, note, read

HERE = Path(TESTS, "golang")
GO = sys.argv[1]
BUILD_VALUES = ["tags", "ldflags", "gcflags", "asmflags", "mod", "modfile"]
BUILD_SWITCHES = ["race", "trimpath"]
# The binary runs a few tests once, so it is not worth optimising. The command's own flags come later, and win.
QUICK_BUILD = ["-vet=off", "-gcflags=-N -l -dwarf=false", "-ldflags=-s -w"]
# The lines of -v that say nothing of a failure.
PROGRESS = re.compile(r"=== [A-Z]+ |\s*--- (PASS|SKIP): |PASS\n")
# What a package's program prints at its end, or Go in its place if there is none.
LAST_WORD = re.compile(r"(PASS|FAIL|.*\[(no test files|build failed|setup failed)\]|\t\S+\t+coverage: .*)\n")
TEST_FUNCTION = re.compile(r"func ?(?:Test\w*)?\(([A-Za-z]\w*) \*testing\.T\) \{")
RECOVER = (
    r"\g<0> defer func() { if r := recover(); r != nil { "
    r'\1.Errorf("panic: %v\\n\\n%s", r, sandpiperdebug.Stack()) } }();'
)
MAX_OUTPUT_LINES = 400
MAX_LINE = 100_000
# How often a package's remaining tests are started again after one has ended their process.
MAX_RESTARTS = 5


# One handle, since a large run has tens of thousands of events.
REPORT = os.open(HERE / "report", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)


def report(**fields: Any) -> None:
    os.write(REPORT, json.dumps(fields).encode() + b"\n")


class Command:
    """The arguments of one `go test`."""

    def __init__(self, args: list[str]) -> None:
        # -C stands before or after "test", and before every other flag.
        args.remove("test")
        if args[:1] == ["-C"]:
            os.chdir(args[1])
            args = args[2:]
        elif args and args[0].startswith("-C="):
            os.chdir(args.pop(0)[3:])
        self.args = args
        # The second run knows a command by this. A temporary file would have another name then.
        lasting = [os.getcwd(), *(arg for arg in args if "/tmp/" not in arg)]
        self.key = f"{zlib.crc32(repr(lasting).encode()):x}"

    @functools.cached_property
    def modules(self) -> dict[str, str]:
        """Is first asked for while the tests are running, so that they need not wait for it."""
        listed = go("list", "-m", "-f", "{{.Path}} {{.Dir}}").splitlines()
        return dict(line.split(" ", 1) for line in listed if " " in line)

    def value(self, name: str) -> str:
        found = ""
        for arg, following in zip(self.args, [*self.args[1:], ""]):
            flag, equals, value = arg.partition("=")
            if flag in ("-" + name, "--" + name):
                found = value if equals else following
        return found

    def has(self, name: str) -> bool:
        return any(re.fullmatch(f"--?{name}(=true|=1)?", arg) for arg in self.args)

    def flags(self, values: list[str], switches: list[str]) -> list[str]:
        valued = [f"-{name}={self.value(name)}" for name in values if self.value(name)]
        return valued + ["-" + name for name in switches if self.has(name)]

    def module_of(self, name: str) -> str:
        return max((module for module in self.modules if (name + "/").startswith(module + "/")), key=len, default="")

    def path_of(self, name: str) -> str:
        """Returns the absolute path of a package or file that is named by its import path."""
        module = self.module_of(name)
        return self.modules[module] + name[len(module) :] if module else name if name.startswith("/") else os.getcwd()

    def title_of(self, package: str) -> str:
        """Two modules of a workspace may have the same path, so one below its top is named with its folder."""
        return in_project(self.modules.get(self.module_of(package)) or os.getcwd(), package)

    def in_order(self) -> list[str]:
        """Returns the arguments with the packages that failed last time in front of ./..., which has them anyway."""
        if "./..." not in self.args:
            return self.args
        folders = {os.path.dirname(path) for path in read(f"{TESTS}/first").split("\n") if path.endswith("_test.go")}
        below = [Path(os.path.relpath(Path(WORKSPACE, folder))) for folder in sorted(folders)]
        at = self.args.index("./...")
        return [*self.args[:at], *(f"./{folder}" for folder in below if is_listed(folder)), *self.args[at:]]


def is_listed(folder: Path) -> bool:
    """Says whether ./... is sure to have the folder."""
    steps = [Path(*folder.parts[: n + 1]) for n in range(len(folder.parts))]
    hidden = any(
        step.name[0] in "._" or step.name in ("testdata", "vendor") or (step / "go.mod").exists() for step in steps
    )
    return not hidden and any("//go:build" not in read(str(file)) for file in folder.glob("*_test.go"))


def go(*args: str) -> str:
    return subprocess.run([GO, *args], capture_output=True, text=True, errors="replace").stdout


class Events:
    """Takes the events of `go test -json`. A test's output is held back until it is known to matter."""

    def __init__(self, command: Command) -> None:
        self.command = command
        self.prints_json, self.verbose = command.has("json"), command.has("v")
        self.title_of = functools.lru_cache(maxsize=None)(command.title_of)
        self.output: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        # By package: the top-level tests that need not run again, and the tests that are running.
        self.done: defaultdict[str, set[str]] = defaultdict(set)
        self.running: defaultdict[str, set[str]] = defaultdict(set)
        # The packages whose program has begun and has not printed its last word, and those that ran out of time.
        self.open: set[str] = set()
        self.timed_out: set[str] = set()
        # The packages that a test has ended.
        self.crashed: set[str] = set()

    def run(self, args: list[str]) -> int:
        # A result from Go's cache says nothing of what the test reads through another process.
        program = Program(["test", "-json", "-count=1", "-failfast=false", *args], None)
        for line in program.lines():
            self.take(line)
        for package, test in list(self.output):
            self.flush(package, test)
        return program.status()

    def take(self, line: str) -> None:
        try:
            event = dict(json.loads(line))
        except (ValueError, TypeError):
            print(line, end="")
            return
        action, text = event.get("Action"), event.get("Output", "")
        package, test = event.get("Package") or event.get("ImportPath", ""), event.get("Test", "")
        if self.prints_json or self.verbose:
            print(line if self.prints_json else text, end="", flush=True)
        if text:
            self.hold(package, test, text)
            return
        if action in ("fail", "build-fail") or not test:
            self.flush(package, test)
        if action in ("pass", "fail", "skip"):
            self.output.pop((package, test), None)
        if test:
            self.follow_test(action, package, test)
        else:
            self.follow_package(action, package)
        # A benchmark has no end of its own.
        if action == "fail" or not test.startswith("Benchmark"):
            self.report(action, package, test, Elapsed=event.get("Elapsed"), FailedBuild=event.get("FailedBuild"))

    def follow_test(self, action: Any, package: str, test: str) -> None:
        if action in ("run", "cont"):
            self.running[package].add(test)
        else:
            self.running[package].discard(test)
        if action in ("pass", "fail", "skip") and "/" not in test:
            self.done[package].add(test)

    def follow_package(self, action: Any, package: str) -> None:
        if action == "start":
            self.open.add(package)
        elif action == "fail" and package in self.open and package not in self.timed_out:
            # As by log.Fatal.
            for test in self.running.pop(package, set()):
                self.blame(package, test)

    def blame(self, package: str, test: str) -> None:
        self.crashed.add(package)
        self.done[package].add(test.partition("/")[0])

    def hold(self, package: str, test: str, text: str) -> None:
        if text.startswith("panic: test timed out"):
            self.timed_out.add(package)
        elif test and text.startswith("panic: "):
            self.blame(package, test)
        elif not test and LAST_WORD.match(text):
            self.open.discard(package)
        held = self.output[package, test]
        # Go splits a long line, and half of one could hold half a secret.
        if held and not held[-1].endswith("\n") and len(held[-1]) < MAX_LINE:
            held[-1] += text
        elif not PROGRESS.match(text):
            held.append(text)
        if len(held) > MAX_OUTPUT_LINES:
            held[MAX_OUTPUT_LINES // 2 : MAX_OUTPUT_LINES // 2 + 2] = ["        …\n"]

    def flush(self, package: str, test: str) -> None:
        lines = self.output.pop((package, test), [])
        if lines:
            self.report("output", package, test, Output="".join(lines))
            if not self.prints_json and not self.verbose:
                # Without -v, Go prints the verdict above what the test logged.
                print("".join(sorted(lines, key=lambda line: not line.startswith("--- FAIL"))), end="", flush=True)

    def report(self, action: Any, package: str, test: str, **fields: Any) -> None:
        if not test and action == "start":
            fields.update(Dir=self.command.path_of(package), Cwd=os.getcwd(), Workspace=WORKSPACE, ImportPath=package)
        if fields.get("FailedBuild"):
            fields["FailedBuild"] = self.title_of(fields["FailedBuild"])
        report(Action=action, Package=self.title_of(package), Test=test, Command=self.command.key, **fields)


def recovering(folder: str) -> str:
    """Returns a flag under which a panic only fails its test. Otherwise it ends the rest, and loses the coverage."""
    replaced = {}
    for file in Path(folder).glob("*_test.go"):
        text, count = TEST_FUNCTION.subn(RECOVER, file.read_text(errors="surrogateescape"))
        if count:
            # All is added within lines, so that their numbers stay.
            header = r'\g<0>; import sandpiperdebug "runtime/debug"'
            text = re.sub(r"(?m)^package \w+", header, text, count=1) + "\nvar _ = sandpiperdebug.Stack\n"
            copy = HERE / f"{os.getpid()}-{file.name}"
            copy.write_text(text, errors="surrogateescape")
            replaced[str(file)] = str(copy)
    overlay = HERE / f"{os.getpid()}-overlay.json"
    overlay.write_text(json.dumps({"Replace": replaced}))
    return f"-overlay={overlay}"


def run_rest(command: Command, events: Events, package: str) -> None:
    skip = "|".join(filter(None, [f"^({'|'.join(sorted(events.done[package]))})$", command.value("skip")]))
    flags = command.flags([*BUILD_VALUES, "run", "timeout"], [*BUILD_SWITCHES, "short"])
    if len(skip) < MAX_LINE:
        events.run([*flags, "-vet=off", recovering(command.path_of(package)), "-skip", skip, package])


def run_all(command: Command) -> int:
    note("start", "go test")
    events = Events(command)
    status = events.run([arg for arg in command.in_order() if arg not in ("-failfast", "--failfast")])
    for _ in range(MAX_RESTARTS if status == 1 else 0):
        crashed, events.crashed = events.crashed & events.open, set()
        for package in sorted(crashed):
            run_rest(command, events, package)
    if status != EXIT_INTERRUPTED and not events.open:
        note("end", "go test")
    return status


def covered_lines(command: Command, profile: Path) -> dict[str, list[int]]:
    files: defaultdict[str, set[int]] = defaultdict(set)
    for name, first, last in re.findall(r"(?m)^(.+):(\d+)\.\d+,(\d+)\.\d+ [1-9]\d* [1-9]\d*$", profile.read_text()):
        files[name].update(range(int(first), int(last) + 1))
    return {os.path.relpath(command.path_of(name), WORKSPACE): sorted(lines) for name, lines in files.items()}


def cover_package(command: Command, package: str, tests: list[str]) -> None:
    folder, flags = command.path_of(package), command.flags(BUILD_VALUES, BUILD_SWITCHES)
    binary, profile = HERE / f"{os.getpid()}.test", HERE / f"{os.getpid()}.cover"
    own = "{{if and .Module .Module.Main}}{{.ImportPath}}{{end}}"
    imported = {
        line.partition(" ")[0] for line in go("list", *flags, "-deps", "-test", "-f", own, package).splitlines()
    }
    covered = sorted(name for name in imported if not name.endswith((".test", "_test")))
    build = [GO, "test", "-c", "-o", str(binary), *QUICK_BUILD, *flags, "-coverpkg", ",".join(covered)]
    if (
        subprocess.run([*build, recovering(folder), package]).returncode
        and subprocess.run([*build, package]).returncode
    ):
        return
    environment = {**os.environ, "PWD": folder, "SANDPIPER_IN_TEST": "1"}
    for test in tests:
        pattern = "/".join(f"^{re.escape(part)}$" for part in test.split("/"))
        args = [
            str(binary),
            f"-test.run={pattern}",
            f"-test.coverprofile={profile}",
            *["-test.short"] * command.has("short"),
        ]
        profile.unlink(missing_ok=True)
        status = subprocess.run(args, cwd=folder, env=environment, capture_output=True).returncode
        if profile.exists():
            outcome = "failed" if status else "passed"
            report(name=f"{command.title_of(package)}.{test}", outcome=outcome, covered=covered_lines(command, profile))
    binary.unlink(missing_ok=True)


def cover_chosen(command: Command, chosen: dict[str, dict[str, Any]]) -> int:
    """Returns the status of the first run, so that the check goes on just as far."""
    packages: defaultdict[str, list[str]] = defaultdict(list)
    status = 0
    for name, choice in chosen.items():
        key, _, package = choice["process"].partition(" ")
        if key == command.key:
            packages[package].append(name[len(command.title_of(package)) + 1 :])
            status |= choice["failed"]
    for package, tests in packages.items():
        cover_package(command, package, tests)
    return status


def main() -> int:
    command = Command(sys.argv[2:])
    chosen = HERE.parent / "chosen.json"
    if any(command.has(flag) for flag in ("c", "n", "h", "help")) or command.value("list"):
        os.execv(GO, [GO, "test", *command.args])
    if chosen.exists():
        return cover_chosen(command, json.loads(chosen.read_text(encoding="utf-8")))
    return run_all(command)


sys.exit(main())
