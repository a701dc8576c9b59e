"""Restricts a call's own code to the allowed imports. Libraries keep the real builtins."""

from __future__ import annotations

import builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

DANGEROUS = ("eval", "exec", "compile", "breakpoint")


def restricted_builtins(allowed: list[str]) -> dict[str, Any]:
    def permits(name: str) -> bool:
        return name == "__future__" or any(name == entry or name.startswith(entry + ".") for entry in allowed)

    def guarded_import(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = None, level: int = 0
    ) -> object:
        if level == 0 and (permits(name) or (fromlist and all(permits(f"{name}.{item}") for item in fromlist))):
            return builtins.__import__(name, globals, locals, fromlist, level)
        # C code, such as datetime.strptime, imports through its caller's builtins. It passes an empty
        # list and fetches the module from sys.modules, so nothing has to be handed back.
        if type(fromlist) is list and not fromlist:
            builtins.__import__(name, globals, locals, fromlist, level)
            return None
        raise ImportError(f"import of {name} is not allowed; --allow-import permits {', '.join(allowed)}", name=name)

    def refuse(name: str) -> Callable[..., None]:
        def refused(*args: object, **kwargs: object) -> None:
            raise PermissionError(f"{name}() is not allowed while --allow-import is set")

        return refused

    names = dict(vars(builtins), __import__=guarded_import)
    names.update((name, refuse(name)) for name in DANGEROUS)
    # Both lead to the importer of built-in modules.
    del names["__loader__"], names["__spec__"]
    return names
