#!/bin/bash
# shellcheck source=common.sh
# toolchain.sh NAME PROGRAMS SPEC... leaves in /out a toolchain from conda-forge, with only these programs on the path.
. /build/common.sh
name=$1 programs=$2 root=/opt/sandpiper/$1 bin=/out/opt/sandpiper/bin
shift 2
conda "$root" "$@"
mkdir -p "$bin"
for program in $programs; do
	if [ -e "$root/bin/$program" ]; then ln -sf "$root/bin/$program" "$bin/"; fi
done
# shellcheck source=/dev/null
if [ -e "/build/$name-setup.sh" ]; then . "/build/$name-setup.sh"; fi
chmod -R a+rX "$root"
mv "$root" /out/opt/sandpiper/
