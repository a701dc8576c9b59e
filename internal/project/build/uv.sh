#!/bin/bash
# shellcheck source=common.sh
# Leaves uv in /out. The sandbox has no pip to fetch it with, so one is borrowed from Debian.
. /build/common.sh
cd /scratch
if ! python3 -m pip --version >/dev/null 2>&1; then
	apt-get update -qq
	apt-get download -qq -o APT::Sandbox::User=root python3-pip-whl
	dpkg -x python3-pip-whl_*.deb .
	rm -rf /var/lib/apt/lists/*
	PYTHONPATH=$(echo /scratch/usr/share/python-wheels/pip-*.whl)
	export PYTHONPATH
fi
PIP_ROOT_USER_ACTION=ignore python3 -m pip install --no-cache-dir --only-binary :all: --progress-bar off --target /scratch/wheel uv==0.13.8
install -D /scratch/wheel/bin/uv /out/opt/sandpiper/uv
