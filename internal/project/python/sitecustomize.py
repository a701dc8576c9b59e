"""Python imports this at its start. It adds our hooks to pytest and unittest, if and when they are imported."""

from __future__ import annotations

import os
import sys

# Most Python processes of a check run no tests, so nothing slow is imported here.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

HERE = os.path.dirname(__file__)
RUNNER_MODULES = ("coverage", "django", "nox", "pytest", "tox")


def hook_pytest(config: Any) -> None:
    # Unlike PYTEST_PLUGINS, this is not handed down to a process that could not import the plugin.
    config.default_plugins = (*config.default_plugins, "sandpiper_pytest")


def hook_unittest(_: ModuleType) -> None:
    import sandpiper_unittest

    sandpiper_unittest.install()


def hook_django(runner: Any) -> None:
    import sandpiper_unittest

    sandpiper_unittest.note_runs(runner.DiscoverRunner, "run_tests", "django")


class NotFound:
    """The last import finder. It notes a runner that the command asks for and no other finder has."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        # While Python looks for the module of -m, that is the script's name.
        script = str(next(iter(getattr(sys, "argv", None) or []), ""))
        is_needed = script == "-m" or name == "django" and script.endswith("manage.py")
        if name in RUNNER_MODULES and is_needed:
            with open(os.path.join(HERE, "..", "runs"), "a") as runs:
                runs.write(f"missing {name}\n")


def load_pytest(execute: Callable[[ModuleType], None], module: ModuleType) -> None:
    """Keeps the garbage collector away from pytest's own objects, on which a short run spends a third of its time."""
    import gc

    gc.disable()
    try:
        execute(module)
        gc.freeze()
    finally:
        gc.enable()


def is_starting_pytest() -> bool:
    """If other code imports pytest, its objects would be frozen too."""
    import gc

    script = os.path.basename(str(next(iter(getattr(sys, "argv", None) or []), "")))
    return script in ("-m", "pytest", "py.test") and gc.isenabled() and hasattr(gc, "freeze")


class AfterImport:
    """An import finder that leaves the finding to the others, and calls a hook once the module has run."""

    def __init__(self) -> None:
        self.hooks = {"_pytest.config": hook_pytest, "unittest": hook_unittest, "django.test.runner": hook_django}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_runner = name == "pytest" and is_starting_pytest()
        if name not in self.hooks and not is_runner:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_hook(module: ModuleType) -> None:
            execute(module)
            if HERE not in sys.path:
                sys.path.append(HERE)
            self.hooks[name](module)

        loader.exec_module = (lambda module: load_pytest(execute, module)) if is_runner else execute_and_hook
        return spec


def run_hidden_sitecustomize() -> None:
    from importlib.machinery import PathFinder

    spec = PathFinder.find_spec("sitecustomize", [folder for folder in sys.path if folder != HERE])
    if spec and spec.loader:
        module = type(sys)("sitecustomize")
        module.__file__ = spec.origin
        spec.loader.exec_module(module)


# A runner that a test starts is part of that test.
is_wanted = "SANDPIPER_WORKSPACE" in os.environ and "SANDPIPER_IN_TEST" not in os.environ
if is_wanted and sys.version_info >= (3, 8):  # noqa: UP036
    sys.meta_path.insert(0, AfterImport())
    sys.meta_path.append(NotFound())
run_hidden_sitecustomize()
