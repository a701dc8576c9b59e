"""conda.py FOLDER SPEC... installs packages of conda-forge. A SPEC may be "FIRST or SECOND", to fall back."""

import asyncio
import itertools
import os
import sys

import rattler  # type: ignore[import-not-found]
from rattler.exceptions import SolverError  # type: ignore[import-not-found]

# Rust asks for conda's C compiler, which cannot see the libraries of the system. It gets the system's.
UNWANTED = (
    "gcc_impl_",
    "binutils_impl_",
    "sysroot_",
    "kernel-headers_",
    "libsanitizer",
    "libgcc-devel_",
    "libstdcxx-devel_",
)


async def install(folder: str, specs: list[str]) -> None:
    mirror = os.environ.get("CONDA_CHANNEL_ALIAS")
    channel = f"{mirror.rstrip('/')}/conda-forge" if mirror else "conda-forge"
    for choice in itertools.product(*(spec.split(" or ") for spec in specs)):
        try:
            records = await rattler.solve([channel], choice, virtual_packages=rattler.VirtualPackage.detect())
            break
        except SolverError as error:
            print(error, flush=True)
    else:
        sys.exit(f"conda-forge has no {' with '.join(specs)} for this machine; ask for another version")
    records = [record for record in records if not record.name.normalized.startswith(UNWANTED)]
    size = sum(record.size for record in records) >> 20
    print(f"Downloading {records[0].name.normalized} {records[0].version} ({size} MB)", flush=True)
    await rattler.install(records, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], sys.argv[2:]))
    # The library's threads can crash an interpreter that is shutting down.
    os._exit(0)
