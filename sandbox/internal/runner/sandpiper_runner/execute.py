"""Runs a call's Python code as `__main__`."""

from __future__ import annotations

import ast
import builtins
import contextlib
import gc
import io
import json
import linecache
import os
import sys
import traceback
from collections.abc import Iterator
from types import ModuleType, TracebackType

from . import allow, figures, fresh
from .hooks import after_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Task = dict[str, Any]

MAX_DATA = 16 << 20

_sources: dict[str, Any] = {}


def start(task: Task) -> None:
    """Sets up a new `__main__`. Nothing here keeps hold of it, so that it is finalized as usual."""
    gc.freeze()  # the worker's own socket has a finalizer, which would force the slow shutdown
    main = sys.modules["__main__"] = ModuleType("__main__")
    imports = task["allow_imports"]
    vars(main).update(__builtins__=allow.restricted_builtins(imports) if imports else builtins, __annotations__={})
    if task["kind"] != "probe":
        sys.path[:] = fresh.call_path
    if os.path.isfile(task["filename"]) and sys.path[:1] == [""]:
        sys.path[0] = os.path.dirname(os.path.realpath(task["filename"]))
    figures.install()


def run(task: Task, label: str) -> tuple[int, bytes]:
    """Returns the exit status, and `result` as b"d" + JSON or b"e" + the reason why it is not JSON."""
    filename = task["filename"] or label
    names = vars(sys.modules["__main__"])
    sys.argv = [task["filename"] or "-c", *task["args"]]
    if not filename.startswith("<"):
        names["__file__"] = filename
    # As text, like `python3 -c`: a coding line must not make other code run than was shown and screened.
    code = task["code"].decode("utf-8", "replace").removeprefix("\ufeff")
    _remember_source(filename, task["code"])
    try:
        if task["input"]:
            with _any_integer():
                names["INPUT_DATA"] = json.loads(task["input"])
        elif task["want_data"]:
            names.setdefault("INPUT_DATA", None)
        _evaluate(code, filename, names, task["echo"])
        status = 0
    except SystemExit as stop:
        status = _exit_status(stop.code)
    except BaseException as error:
        _report(error)
        status = 130 if isinstance(error, KeyboardInterrupt) else 1
    return status, _encode(names["result"]) if task["want_data"] and status == 0 and "result" in names else b""


def _evaluate(code: str, filename: str, names: dict[str, Any], echo: bool) -> None:
    if not echo:
        exec(compile(code, filename, "exec", dont_inherit=True), names)
        return
    tree = compile(code, filename, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    assert isinstance(tree, ast.Module)
    last = tree.body[-1] if tree.body else None
    if not isinstance(last, ast.Expr):
        exec(compile(tree, filename, "exec", dont_inherit=True), names)
        return
    tree.body.pop()
    # Both are compiled first: code with a syntax error anywhere must not start.
    body = compile(tree, filename, "exec", dont_inherit=True)
    tail = compile(ast.Expression(last.value), filename, "eval", dont_inherit=True)
    exec(body, names)
    value = eval(tail, names)
    if value is not None:
        print(repr(value))


def _remember_source(filename: str, code: bytes) -> None:
    lines = [line.decode("utf-8-sig" if code[:1] == b"\xef" else "utf-8", "replace") for line in code.splitlines()]
    # An entry with no modification time is never checked against a file.
    _sources[filename] = (len(code), None, [line + "\n" for line in lines], filename)
    linecache.cache.update(_sources)
    after_import("linecache", lambda module: getattr(module, "cache", {}).update(_sources))


def _exit_status(code: object) -> int:
    if code is None or isinstance(code, int):
        return (code or 0) & 0xFF
    with contextlib.suppress(Exception):
        print(code, file=sys.stderr)
    return 1


def _report(error: BaseException) -> None:
    _drop_own_frames(error, set())
    if sys.excepthook is not sys.__excepthook__:
        try:
            sys.excepthook(type(error), error, error.__traceback__)
            return
        except BaseException:
            pass
    try:
        with fresh.own_imports():
            text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
        if isinstance(error, (NameError, AttributeError)) and sys.version_info < (3, 12):
            text = _with_suggestion(text, error)
        sys.stderr.write(text)
    except BaseException:
        sys.__excepthook__(type(error), error, error.__traceback__)


def _with_suggestion(text: str, error: BaseException) -> str:
    """Before Python 3.12 only the built-in printer, which cannot show the call's source, adds "Did you mean"."""
    printed = io.StringIO()
    with contextlib.redirect_stderr(printed):
        sys.__excepthook__(type(error), error, error.__traceback__)
    last = printed.getvalue().splitlines()[-1]
    return text[: text.rstrip("\n").rfind("\n") + 1] + last + "\n" if ". Did you mean: " in last else text


def _drop_own_frames(error: BaseException | None, seen: set[int]) -> None:
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    entries, entry = [], error.__traceback__
    while entry is not None:
        if not entry.tb_frame.f_code.co_filename.startswith("<sandpiper"):
            entries.append(entry)
        entry = entry.tb_next
    kept = None
    for entry in reversed(entries):
        kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno or 0)
    error.__traceback__ = kept
    _drop_own_frames(error.__cause__, seen)
    _drop_own_frames(error.__context__, seen)


@contextlib.contextmanager
def _any_integer() -> Iterator[None]:
    if not hasattr(sys, "set_int_max_str_digits"):
        yield
        return
    digits = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        yield
    finally:
        sys.set_int_max_str_digits(digits)


def _plain(value: Any) -> object:
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds a value of type {type(value).__name__}")


def _encode(result: object) -> bytes:
    try:
        with _any_integer():
            data = json.dumps(result, ensure_ascii=False, allow_nan=False, default=_plain, separators=(",", ":"))
        encoded = data.encode()
    except Exception as error:
        return b"e" + str(error).encode(errors="replace")[:500]
    if len(encoded) > MAX_DATA:
        return b"e" + f"it takes more than {MAX_DATA >> 20} MiB".encode()
    return b"d" + encoded
