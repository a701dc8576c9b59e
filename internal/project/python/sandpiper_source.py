"""Knows which files are the workspace's own, and which names each of their lines uses."""

from __future__ import annotations

import ast
import os
import warnings
from collections import defaultdict
from functools import lru_cache
from io import FileIO
from os.path import realpath
from typing import Any

WORKSPACE = realpath(os.environ["SANDPIPER_WORKSPACE"]) + "/"


class Line:
    """The variables and chains of attributes on a line, such as "self.size", in their order there."""

    def __init__(self) -> None:
        self.reads: list[str] = []
        self.writes: list[str] = []
        # "return" or "yield", if the line has one.
        self.leaves = ""


def dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Name):
        return node.id
    owner = dotted(node.value) if isinstance(node, ast.Attribute) else ""
    return f"{owner}.{node.attr}" if owner and isinstance(node, ast.Attribute) else ""


class LineFinder(ast.NodeVisitor):
    def __init__(self) -> None:
        self.lines: defaultdict[int, Line] = defaultdict(Line)

    def visit_Name(self, node: ast.Name | ast.Attribute) -> None:
        name, line = dotted(node), self.lines[node.lineno]
        if not name:
            self.generic_visit(node)
        elif isinstance(node.ctx, ast.Store):
            line.writes.append(name)
        else:
            line.reads.append(name)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        self.visit_Name(node)

    def visit_Assign(self, node: ast.Assign) -> None:
        # What a line such as `self.size = size` assigns is plain from what it reads.
        plain = isinstance(node.value, (ast.Name, ast.Constant)) and all(map(dotted, node.targets))
        self.generic_visit(ast.Expr(node.value) if plain else node)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if dotted(node.target):
            self.lines[node.lineno].reads.append(dotted(node.target))
        self.generic_visit(node)

    def visit_Return(self, node: ast.Return) -> None:
        self.lines[node.lineno].leaves = "return"
        self.generic_visit(node)

    def visit_Yield(self, node: ast.Yield) -> None:
        self.lines[node.lineno].leaves = "yield"
        self.generic_visit(node)


def read(filename: str) -> bytes | None:
    try:
        with FileIO(filename) as file:
            return file.readall()
    except (OSError, ValueError):
        return None


class Source:
    """A file of the workspace. It is parsed only if its values are asked for."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.lines: defaultdict[int, Line] | None = None

    def line(self, number: int) -> Line:
        if self.lines is None:
            finder = LineFinder()
            self.lines = finder.lines
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    finder.visit(ast.parse(read(WORKSPACE + self.path) or b""))
            except (SyntaxError, ValueError, RecursionError):
                pass
        return self.lines[number]

    def place(self, line: int, function: str, values: dict[str, str]) -> dict[str, Any]:
        listed = [{"name": name, "text": text} for name, text in values.items()]
        return {"path": self.path, "line": line, "function": function, "values": listed}


@lru_cache(maxsize=None)  # noqa: UP033
def workspace_path(filename: str) -> str:
    """Returns the path in the workspace of a file, or of the original of an installed copy, or else ""."""
    real = realpath(filename)
    inner = real.rpartition("-packages/")[2]
    if inner == real:
        return real[len(WORKSPACE) :] if real.startswith(WORKSPACE) else ""
    for path in (inner, "src/" + inner, "lib/" + inner):
        original = read(WORKSPACE + path)
        if original and original == read(real):
            return path
    return ""


SOURCES: dict[str, Source | None] = {}


def source_of(filename: str) -> Source | None:
    if filename not in SOURCES:
        path = workspace_path(filename) if filename.endswith(".py") else ""
        SOURCES[filename] = Source(path) if path else None
    return SOURCES[filename]
