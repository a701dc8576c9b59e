#!/bin/bash
# Installs the Debian packages that debian.txt lists.
set -euo pipefail
mapfile -t packages </opt/debian/debian.txt
if dpkg -s "${packages[@]}" >/dev/null 2>&1; then exit; fi

# libnss-unknown makes every uid look taken, so a package such as PostgreSQL could not add its system user.
cp /etc/nsswitch.conf /opt/debian/nsswitch.conf
sed -i -E 's/[[:space:]]+unknown\b//' /etc/nsswitch.conf
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${packages[@]}"
mv /opt/debian/nsswitch.conf /etc/nsswitch.conf
rm -rf /var/lib/apt/lists/* /var/cache/apt/*

# Debian keeps initdb and pg_ctl off the path in favour of its own commands, which need root.
for program in /usr/lib/postgresql/*/bin/*; do
	if [ -x "$program" ] && ! command -v "${program##*/}" >/dev/null; then ln -s "$program" /usr/local/bin/; fi
done
