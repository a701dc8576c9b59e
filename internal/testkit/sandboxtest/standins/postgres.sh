#!/bin/bash
# Takes the variables of the official image, and runs /docker-entrypoint-initdb.d on a server with no TCP port.
set -euo pipefail
shopt -s nullglob
[[ $1 == -* ]] && set -- postgres "$@"
[[ $1 == postgres ]] || exec "$@"
if ((EUID == 0)); then
	install -d -m 700 "$PGDATA"
	chmod 3775 /run/postgresql
	chown -R postgres "$PGDATA" /run/postgresql
	HOME=/var/lib/postgresql exec setpriv --reuid postgres --regid postgres --init-groups bash "$0" "$@"
fi
[[ -s $PGDATA/PG_VERSION ]] && exec "$@"

export POSTGRES_USER=${POSTGRES_USER:-postgres}
export POSTGRES_DB=${POSTGRES_DB:-$POSTGRES_USER}
method=${POSTGRES_HOST_AUTH_METHOD:-scram-sha-256}
if [[ -z ${POSTGRES_PASSWORD:-} && $method != trust ]]; then
	echo "Error: set POSTGRES_PASSWORD, or POSTGRES_HOST_AUTH_METHOD=trust" >&2
	exit 1
fi
read -ra options <<<"${POSTGRES_INITDB_ARGS:-}"
initdb -U "$POSTGRES_USER" --pwfile <(echo "${POSTGRES_PASSWORD:-}") "${options[@]}"
echo "host all all all $method" >>"$PGDATA/pg_hba.conf"
echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"

sql() { psql -X -v ON_ERROR_STOP=1 -U "$POSTGRES_USER" -d "$POSTGRES_DB" "$@"; }
pg_ctl start -w -o "-c listen_addresses=''"
[[ $POSTGRES_DB == postgres ]] || createdb -U "$POSTGRES_USER" "$POSTGRES_DB"
for file in /docker-entrypoint-initdb.d/*; do
	case $file in
	*.sql) sql -f "$file" ;;
	*.sql.gz) zcat "$file" | sql ;;
	*.sh) bash "$file" ;;
	esac
done
pg_ctl stop -w -m fast
exec "$@"
