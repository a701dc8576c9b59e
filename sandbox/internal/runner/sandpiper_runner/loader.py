"""The first code to run: it reads the other modules from the host's stream, so that the image holds none of them."""

# The workspace still heads sys.path here, so only modules that Python has already loaded may be imported.
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

PACKAGE = "sandpiper_runner"


def load(stream: "BinaryIO") -> None:
    # The runner signals every process that it can see, which is only right in a pid namespace of its own.
    if os.getpid() != 1:
        sys.exit("the runner must be process 1; remove `init` and `pid` from the compose file")
    if sys.version_info < (3, 9):  # noqa: UP036
        sys.exit("the sandbox needs Python 3.9 or later")
    modules, path = dict(sys.modules), list(sys.path)

    # Calls can write to these places, so nothing outside a call may import from them.
    extra = [os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(":")]
    sys.path[:] = [p for p in path if p and p not in extra and not (p + "/").startswith(("/workspace/", "/tmp/"))]

    setup, *fields = stream.read(int(stream.readline())).decode().split("\0")
    sources = dict(zip(fields[::2], fields[1::2]))
    package = sys.modules[PACKAGE] = type(sys)(PACKAGE)
    package.__path__ = []
    for name, source in sources.items():
        module = sys.modules[f"{PACKAGE}.{name}"] = type(sys)(f"{PACKAGE}.{name}")
        module.__package__ = PACKAGE
        setattr(package, name, module)
        exec(compile(source, f"<sandpiper {name}>", "exec", dont_inherit=True), module.__dict__)
    package.main.main(modules, path, sources, setup)
