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


def module_files(folder: str, files: list[str], modules: set[str]) -> list[str]:
    """Returns those of a folder's files that are one of the modules, as source or compiled."""
    if os.path.basename(folder.removesuffix("/__pycache__")) not in PYTHON_FOLDERS:
        return []
    return [name for name in files if name.endswith((".py", ".pyc")) and name.partition(".")[0] in modules]


def find() -> list[dict[str, object]]:
    modules = python_names()
    endings = path_endings() + [f"/({'|'.join(PYTHON_FOLDERS)})/{re.escape(name)}" for name in modules]
    ending = re.compile("(" + "|".join(endings or ["(?!)"]) + ")$")
    copies: list[dict[str, object]] = []
    for root in ROOTS:
        # It follows no link: that leads to the workspace, or to a copy that is found by itself.
        for folder, folders, files in os.walk(root):
            if ending.search(folder):
                copies.append({"path": folder, "dir": True})
                folders.clear()
            else:
                copies += [{"path": f"{folder}/{name}", "dir": False} for name in module_files(folder, files, modules)]
    return copies


result = find()
