"""Runs as an isolated call: it writes the files that a request sent, or returns those that its code made."""

from __future__ import annotations

import binascii
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

INPUT_DATA: dict[str, Any]
MAX_NAMED = 20


def put(files: list[dict[str, str]]) -> None:
    for sent in files:
        os.makedirs(os.path.dirname(sent["path"]) or ".", exist_ok=True)
        with open(sent["path"], "xb") as file:
            file.write(binascii.a2b_base64(sent["base64"]))


def walk() -> Iterator[tuple[str, bool]]:
    """Each path but readable folders, the shallow ones first, and whether it is a regular file. It follows no link."""
    folders = [""]
    for folder in folders:
        try:
            entries = sorted(os.scandir(folder or "."), key=lambda entry: entry.name)
        except OSError:
            yield folder or ".", False
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                folders.append(f"{folder}{entry.name}/")
            else:
                yield folder + entry.name, entry.is_file(follow_symlinks=False)


def unchanged(path: str, digest: str | None, most: int) -> bool:
    if digest is None or os.path.getsize(path) > most:
        return False
    import hashlib

    with open(path, "rb") as file:
        return hashlib.sha256(file.read()).hexdigest() == digest


def collect(sent: dict[str, str], max_files: int, max_bytes: int) -> dict[str, Any]:
    files: list[dict[str, str]] = []
    left_out = []
    room = max_bytes
    for path, regular in walk():
        name = os.fsencode(path).decode(errors="replace")
        try:
            if not regular:
                why = "not a readable, regular file"
            elif unchanged(path, sent.get(name), max_bytes):
                continue
            elif os.fsencode(path) != name.encode():
                why = "its name is not UTF-8"
            elif len(files) == max_files or os.path.getsize(path) > room:
                why = "past the limit"
            else:
                with open(path, "rb") as file:
                    content = file.read()
                room -= len(content)
                files.append({"path": name, "base64": binascii.b2a_base64(content, newline=False).decode()})
                continue
        except OSError as error:
            why = error.strerror or "unreadable"
        left_out.append(f"{name[:200]} ({why})")
    return {"files": files, "named": left_out[:MAX_NAMED], "left_out": len(left_out)}


order = INPUT_DATA  # noqa: F821
if "put" in order:
    put(order["put"])
else:
    result = collect(order["sent"], order["max_files"], order["max_bytes"])
