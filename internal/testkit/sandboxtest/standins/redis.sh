#!/bin/bash
# Takes the arguments of the official image: options, a settings file, or a whole command.
set -euo pipefail
[[ $1 == -* || $1 == *.conf ]] && set -- redis-server "$@"
[[ $1 == redis-server && $EUID == 0 ]] || exec "$@"
chown -R redis .
exec setpriv --reuid redis --regid redis --clear-groups --bounding-set -all "$@"
