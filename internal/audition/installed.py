"""Lists the installed copies of the project in the workspace: other releases of it, outside the workspace."""

import json
import os
import re
from pathlib import Path

WORKSPACE = Path("/workspace")
ROOTS = ("/opt", "/usr/lib", "/usr/local/lib", "/usr/share/nodejs")
PYTHON_FOLDERS = {"site-packages", "dist-packages", "_vendor"}
NOT_THE_PROJECT = {"setup", "conftest", "test", "tests", "docs", "examples", "scripts"}


def manifests(name: str) -> list[str]:
    paths = [*WORKSPACE.glob(name), *WORKSPACE.glob(f"*/{name}"), *WORKSPACE.glob(f"*/*/{name}")]
    return [path.read_text(errors="replace") for path in paths if path.is_file()]


def python_names() -> set[str]:
    names = set()
    for top in (WORKSPACE, WORKSPACE / "src", WORKSPACE / "lib"):
        names |= {path.parent.name for path in top.glob("*/__init__.py")}
        names |= {path.stem for path in top.glob("*.py")}
    return names - NOT_THE_PROJECT


def path_endings() -> list[str]:
    """Returns a pattern for the end of a copy's path, for each Node package, Go module and Rust crate."""
    endings = []
    for text in manifests("package.json"):
        try:
            endings.append("/node_modules/" + re.escape(json.loads(text)["name"]))
        except (ValueError, KeyError, TypeError):
            continue
    for text in manifests("go.mod"):
        for module in re.findall(r"(?m)^module\s+(\S+?)(?:/v\d+)?\s*$", text):
            # The module cache writes A as !a.
            escaped = re.sub("[A-Z]", lambda letter: "!" + letter[0].lower(), module)
            endings.append(f"/{re.escape(escaped)}(/v\\d+)?(@v[^/]+|/@v)")
    for text in manifests("Cargo.toml"):
        for crate in re.findall(r'(?m)^\[package\][^\[]*?^name\s*=\s*"([^"]+)"', text):
            endings.append(f"/registry/[^/]+/[^/]+/{re.escape(crate)}-\\d[^/]*")
    return endings


def find() -> list[dict[str, object]]:
    modules = python_names()
    ending = re.compile("(" + "|".join(path_endings() or ["(?!)"]) + ")$")

    def is_copy(folder: str, name: str) -> bool:
        above, last = os.path.split(folder)
        if last == "__pycache__":
            last, name = os.path.basename(above), name.partition(".")[0]
        if last in PYTHON_FOLDERS and name.removesuffix(".py") in modules:
            return True
        return ending.search(f"{folder}/{name}") is not None

    copies: list[dict[str, object]] = []
    for root in ROOTS:
        for folder, folders, files in os.walk(root):
            for name in folders + files:
                path = f"{folder}/{name}"
                # A link leads to the workspace, or to a copy that is found by itself.
                if is_copy(folder, name) and not os.path.islink(path):
                    copies.append({"path": path, "dir": name in folders})
                    if name in folders:
                        folders.remove(name)
    return copies


result = find()
