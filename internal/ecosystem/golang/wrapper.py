"""Stands in for `go test`: it reports the events of -json, and prints what a plain run would.

In a second run it builds each package's tests once, with coverage, and runs the chosen ones one at a time.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
WORKSPACE = os.environ["SANDPIPER_WORKSPACE"]
GO = sys.argv[1]
BUILD_VALUES = ["tags", "ldflags", "gcflags", "asmflags", "mod", "modfile"]
BUILD_SWITCHES = ["race", "trimpath"]
# The binary runs a few tests once, so it is not worth optimising. The command's own flags come later, and win.
QUICK_BUILD = ["-vet=off", "-gcflags=-N -l -dwarf=false", "-ldflags=-s -w"]
# The lines of -v that say nothing of a failure.
PROGRESS = re.compile(r"=== [A-Z]+ |\s*--- (PASS|SKIP): |PASS\n")
TEST_FUNCTION = re.compile(r"func ?(?:Test\w*)?\(([A-Za-z]\w*) \*testing\.T\) \{")
RECOVER = (
    r"\g<0> defer func() { if r := recover(); r != nil { "
    r'\1.Errorf("panic: %v\\n\\n%s", r, sandpiperdebug.Stack()) } }();'
)
MAX_OUTPUT_LINES = 400


def report(**fields: Any) -> None:
    with open(HERE / "report", "ab", buffering=0) as file:
        file.write(json.dumps(fields).encode() + b"\n")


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
        listed = go("list", "-m", "-f", "{{.Path}} {{.Dir}}").splitlines()
        self.modules = dict(line.split(" ", 1) for line in listed if " " in line)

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

    def path_of(self, name: str) -> str:
        """Returns the absolute path of a package or file that is named by its import path."""
        owners = [module for module in self.modules if (name + "/").startswith(module + "/")]
        module = max(owners, key=len, default="")
        return self.modules[module] + name[len(module) :] if module else name if name.startswith("/") else os.getcwd()


def go(*args: str) -> str:
    return subprocess.run([GO, *args], capture_output=True, text=True, errors="replace").stdout


class Events:
    """Takes the events of `go test -json`. A test's output is held back until it is known to matter."""

    def __init__(self, command: Command) -> None:
        self.command = command
        self.prints_json, self.verbose = command.has("json"), command.has("v")
        self.output: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        # The top-level tests that need not run again, by package; and the packages that a panic ended.
        self.done: defaultdict[str, set[str]] = defaultdict(set)
        self.crashed: set[str] = set()

    def run(self, args: list[str]) -> int:
        process = subprocess.Popen([GO, "test", "-json", *args], stdout=subprocess.PIPE, text=True, errors="replace")
        try:
            for line in process.stdout or []:
                self.take(line)
        except KeyboardInterrupt:
            return 130
        finally:
            for package, test in list(self.output):
                self.flush(package, test)
        return process.wait()

    def take(self, line: str) -> None:
        try:
            event = dict(json.loads(line))
        except (ValueError, TypeError):
            print(line, end="")
            return
        action, text = event.get("Action"), event.get("Output", "")
        package, test = event.get("Package") or event.get("ImportPath", ""), event.get("Test", "")
        if self.prints_json or self.verbose:
            print(line if self.prints_json else text, end="")
        if text:
            self.hold(package, test, text)
            return
        if action in ("fail", "build-fail") or not test:
            self.flush(package, test)
        if action in ("pass", "fail", "skip"):
            self.output.pop((package, test), None)
            if test and "/" not in test:
                self.done[package].add(test)
        self.report(action, package, test, Elapsed=event.get("Elapsed"), FailedBuild=event.get("FailedBuild"))

    def hold(self, package: str, test: str, text: str) -> None:
        if test and text.startswith("panic: ") and not text.startswith("panic: test timed out"):
            self.crashed.add(package)
            self.done[package].add(test.partition("/")[0])
        held = self.output[package, test]
        if not PROGRESS.match(text):
            held.append(text)
        if len(held) > MAX_OUTPUT_LINES:
            del held[MAX_OUTPUT_LINES // 2]

    def flush(self, package: str, test: str) -> None:
        text = "".join(self.output.pop((package, test), []))
        if text:
            self.report("output", package, test, Output=text)
            if not self.prints_json and not self.verbose:
                print(text, end="", flush=True)

    def report(self, action: Any, package: str, test: str, **fields: Any) -> None:
        if not test and action == "start":
            fields.update(Dir=self.command.path_of(package), Cwd=os.getcwd(), Workspace=WORKSPACE)
        report(Action=action, Package=package, Test=test, Command=self.command.key, **fields)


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


def run_all(command: Command) -> int:
    events = Events(command)
    status = events.run(command.args)
    if status != 1 or command.has("failfast"):
        return status
    for package in sorted(events.crashed):
        skip = "|".join(filter(None, [f"^({'|'.join(sorted(events.done[package]))})$", command.value("skip")]))
        flags = command.flags([*BUILD_VALUES, "run", "timeout"], [*BUILD_SWITCHES, "short"])
        events.run([*flags, "-vet=off", recovering(command.path_of(package)), "-skip", skip, package])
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
            report(name=f"{package}.{test}", outcome=outcome, covered=covered_lines(command, profile))
    binary.unlink(missing_ok=True)


def cover_chosen(command: Command, chosen: dict[str, dict[str, Any]]) -> int:
    """Returns the status of the first run, so that the check goes on just as far."""
    packages: defaultdict[str, list[str]] = defaultdict(list)
    status = 0
    for name, choice in chosen.items():
        key, _, package = choice["process"].partition(" ")
        if key == command.key:
            packages[package].append(name[len(package) + 1 :])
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
    os.environ["SANDPIPER_IN_TEST"] = "1"
    return run_all(command)


sys.exit(main())
