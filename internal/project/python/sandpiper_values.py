"""Describes values in a few characters. It runs none of the project's code: no property, and no __repr__."""

from __future__ import annotations

import enum
import re
import types
from collections import deque
from collections.abc import Iterable, Mapping
from inspect import getattr_static
from itertools import islice
from typing import Any

MAX_TEXT = 100
MAX_OBJECT_TEXT = 70
# Only this much of each end of a string is looked at. It is more than any description keeps.
MAX_RAW = 1000
MAX_ITEMS = 6
MAX_INNER_ITEMS = 3
MAX_FIELDS = 4
MAX_VALUES = 8
MISSING = object()
SCALARS = (bool, int, float, complex, str, bytes, type(None))
# The types of these modules have a repr that is short, and changes nothing.
PLAIN_MODULES = {"datetime", "decimal", "fractions", "ipaddress", "numpy", "pathlib", "re", "uuid", "zoneinfo"}
# Their names say all that there is to say.
CODE = (
    types.ModuleType,
    types.FunctionType,
    types.BuiltinFunctionType,
    types.MethodType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
    type,
)
# Descriptors that only read a field: of __slots__, of a type written in C, and of a named tuple.
FIELD_READERS = {"member_descriptor", "getset_descriptor", "_tuplegetter"}
BRACKETS: dict[Any, str] = {list: "[]", tuple: "()", set: "{}", frozenset: "{}", deque: "[]"}
ADDRESS = re.compile(r" at 0x[0-9a-f]+")


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit * 2 // 3] + "..." + text[-(limit // 3 - 3) :]


def joined(texts: Iterable[str], count: int) -> str:
    shown = list(texts)
    return ", ".join([*shown, f"...{count - len(shown)} more"] if count > len(shown) else shown)


def fields_of(value: object) -> dict[str, Any]:
    own = attribute(value, "__dict__")
    fields = own if type(own) is dict else {name: attribute(value, name) for name in slots_of(type(value))}
    return {name: field for name, field in fields.items() if field is not MISSING and not name.startswith("__")}


def slots_of(kind: type) -> list[str]:
    members = (member for base in kind.__mro__ for member in vars(base).items())
    return [name for name, member in members if type(member) is types.MemberDescriptorType]


def render(value: Any, depth: int) -> str:
    # isinstance would ask the value for its __class__, which wakes a lazy object.
    kind = type(value)
    name = kind.__name__
    if issubclass(kind, enum.Enum):
        return f"{name}.{value._name_}"
    for base in SCALARS:
        if issubclass(kind, base):
            long = kind in (str, bytes) and len(value) > 2 * MAX_RAW
            text = base.__repr__(value[:MAX_RAW] + value[-MAX_RAW:] if long else value)  # type: ignore[call-arg]
            return text if kind is base else f"{name}({text})"
    if kind in (range, slice, bytearray) or kind.__module__.partition(".")[0] in PLAIN_MODULES:
        return ADDRESS.sub("", " ".join(repr(value).split("\n")))
    if issubclass(kind, CODE):
        return f"<{getattr(value, '__name__', name).strip('<>')}>"
    if issubclass(kind, (dict, *BRACKETS)):
        return render_collection(value, depth)
    if issubclass(kind, BaseException):
        return f"{name}({', '.join(render(arg, 0) for arg in value.args[:MAX_FIELDS])})"
    fields = fields_of(value) if depth > 0 else {}
    if not fields:
        return f"<{name}>"
    shown = [f"{key}={render(field, 0)}" for key, field in islice(fields.items(), MAX_FIELDS)]
    while len(shown) > 1 and len(name + ", ".join(shown)) > MAX_OBJECT_TEXT:
        shown.pop()
    return f"{name}({', '.join(shown)}{', ...' if len(fields) > len(shown) else ''})"


def render_collection(value: Any, depth: int) -> str:
    kind = type(value)
    base: Any = next(base for base in (dict, *BRACKETS) if issubclass(kind, base))
    count, room = base.__len__(value), MAX_ITEMS if depth > 0 else MAX_INNER_ITEMS if depth == 0 else 0
    if base is dict:
        pairs = islice(dict.items(value), room)
        text = "{" + joined((f"{render(k, depth - 1)}: {render(v, depth - 1)}" for k, v in pairs), count) + "}"
    else:
        items = joined((render(item, depth - 1) for item in islice(base.__iter__(value), room)), count)
        text = BRACKETS[base][0] + items + ("," if base is tuple and count == 1 else "") + BRACKETS[base][1]
    if kind is set and count == 0:
        return "set()"
    return text if kind in (dict, list, tuple, set) else f"{kind.__name__}({text})"


def describe(value: object, limit: int = MAX_TEXT) -> str:
    try:
        text = render(value, 2)
        return cut(text if len(text) <= limit else render(value, 1), limit)
    except Exception:
        return f"<{type(value).__name__}>"


def attribute(owner: object, name: str) -> Any:
    """Returns MISSING for an attribute that only code could give, such as a property or a method."""
    value = getattr_static(owner, name, MISSING)
    if type(value).__name__ in FIELD_READERS:
        try:
            return value.__get__(owner)  # type: ignore[attr-defined,unused-ignore]
        except Exception:
            return MISSING
    return MISSING if hasattr(type(value), "__get__") else value


def look_up(chain: str, local: Mapping[str, Any], module: Mapping[str, Any]) -> tuple[str, Any]:
    """Follows a chain as far as it can, and returns that part of it with its value, or MISSING if that is no news."""
    name, *attributes = chain.split(".")
    value = local[name] if name in local else module.get(name, MISSING)
    is_variable = name in local and not attributes
    for part in attributes:
        inner = MISSING if value is MISSING else attribute(value, part)
        if inner is MISSING:
            break
        name, value = f"{name}.{part}", inner
    if attributes and name in ("self", "cls") or issubclass(type(value), CODE) and not is_variable:
        return name, MISSING
    return name, MISSING if type(value).__module__ == "typing" else value


def values_in(frame: types.FrameType, chains: list[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    local = frame.f_locals if chains else {}
    for chain in chains:
        name, value = look_up(chain, local, frame.f_globals)
        if value is not MISSING and name not in values and len(values) < MAX_VALUES:
            # The line's other values say more about self than its first few fields do.
            values[name] = f"<{type(value).__name__}>" if name == "self" else describe(value)
    return values
