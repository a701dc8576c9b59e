# shellcheck shell=bash
# What every part of a build starts with.
set -euo pipefail
# The image keeps its tools offline, for the sandbox's sake.
unset UV_OFFLINE UV_NO_SYNC NPM_CONFIG_OFFLINE GOPROXY GOSUMDB CARGO_NET_OFFLINE MAVEN_ARGS
# shellcheck source=/dev/null
. /build-settings/env
export HOME=/scratch UV_CACHE_DIR=/scratch/uv UV_PYTHON_DOWNLOADS=never UV_NO_PROGRESS=1 NO_COLOR=1
mkdir -p /scratch
trap 'rm -rf /scratch /cache' EXIT

uv() { /opt/sandpiper/uv "$@"; }

# conda FOLDER SPEC...
conda() {
	uv pip install --quiet --no-config --python python3 --target /scratch/rattler py-rattler==0.28.0
	PYTHONPATH=/scratch/rattler RATTLER_CACHE_DIR=/scratch/conda python3 /build/conda.py "$@"
	rm -rf "$1"/{share,.}/{doc,man,info}
}
