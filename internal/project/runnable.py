"""Says, for each of some commands, what it needs and the sandbox lacks. It runs no code of the project."""

from __future__ import annotations

import glob
import os
import re
import shutil
import subprocess
from typing import Any

INPUT_DATA: list[list[dict[str, Any]] | None]

BUILTINS = {":", "[", "cd", "eval", "exit", "export", "popd", "pushd", "set", "test", "trap", "ulimit", "unset", "wait"}
PREFIXES = {"command", "env", "exec", "nice", "time", "timeout"}
RUNNER_MODULES = {"coverage", "django", "nose2", "nox", "pytest", "tox"}
FIND_MODULE = (
    "import importlib.machinery as m, os, sys; "
    "sys.exit(not m.PathFinder.find_spec(sys.argv[1], sys.path + os.environ.get('PYTHONPATH', '').split(':')))"
)


def missing_interpreter(script: str) -> str:
    with open(script, "rb") as file:
        head = file.readline(256).decode(errors="replace")
    words = [word for word in head[2:].split() if not word.startswith("-")] if head.startswith("#!") else []
    for word in words[: 2 if words and words[0].endswith("/env") else 1]:
        if not shutil.which(word):
            return word
    return ""


def has_module(python: str, module: str, is_projects: bool) -> bool:
    if is_projects:
        return bool(glob.glob(f"{glob.escape(os.path.dirname(python))}/../lib/python*/site-packages/{module}"))
    return subprocess.run([python, "-I", "-c", FIND_MODULE, module], capture_output=True).returncode == 0


def lack_of(folder: str, args: list[str], is_first: bool) -> str:
    while args and (args[0] in PREFIXES or re.fullmatch(r"\w+=.*|-.*|[\d.]+[smh]?", args[0])):
        args = args[1:]
    if not args or args[0] in BUILTINS:
        return ""
    program = args[0]
    if program in (".", "source", "sh", "bash") and args[1:] and not args[1].startswith("-"):
        return "" if os.path.exists(os.path.join(folder, args[1])) or not is_first else f"there is no {args[1]}"
    found = shutil.which(os.path.join(folder, program) if "/" in program else program)
    if not found:
        # An earlier step may build it.
        return "" if "/" in program and not is_first else f"{program} is not in the sandbox"
    interpreter = missing_interpreter(found) if os.access(found, os.R_OK) else ""
    if interpreter:
        return f"{program} needs {interpreter}, which is not in the sandbox"
    module = args[2] if args[1:2] == ["-m"] and args[2:] and os.path.basename(program).startswith("python") else ""
    is_projects = "/" in program or os.path.abspath(found).startswith((os.getcwd() + "/", "/tmp/"))
    if module in RUNNER_MODULES and not has_module(found, module, is_projects):
        return f"{program} has no module {module} in the sandbox"
    return ""


def first_lack(steps: list[dict[str, Any]]) -> str:
    lacks = (lack_of(step["dir"], step["args"], i == 0) for i, step in enumerate(steps))
    return next(filter(None, lacks), "")


result = [first_lack(steps or []) for steps in INPUT_DATA]  # noqa: F821
