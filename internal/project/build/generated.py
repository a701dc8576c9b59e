"""Finds the modules that installing the project wrote, such as _version.py, where the workspace has none."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec


class Generated:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        folders = ["/opt/project/generated" + folder for folder in path or () if folder.startswith("/workspace/")]
        if not folders:
            return None
        from importlib.machinery import PathFinder

        return PathFinder.find_spec(name, folders)


sys.meta_path.append(Generated())
