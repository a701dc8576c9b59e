# Stand-ins for the official postgres and redis images, made from Debian's packages so that no test pulls anything.
# Like those, they start as root, take over their data folder, and then become a user of their own.
ARG SANDBOX
FROM ${SANDBOX} AS servers
USER root
# Debian's package would make a cluster of its own.
RUN mkdir -p /etc/postgresql-common \
 && echo 'create_main_cluster = false' > /etc/postgresql-common/createcluster.conf \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends postgresql redis-server \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
 && ln -s /usr/lib/postgresql/*/bin/* /usr/local/bin/
# The packages have added their users, and any other uid still has a name.
RUN id postgres redis && getent passwd 4321

FROM servers AS postgres
ENV PGDATA=/var/lib/postgresql/data LANG=C.UTF-8
RUN install -d -o postgres -g postgres -m 1777 "$PGDATA" && mkdir /docker-entrypoint-initdb.d
COPY postgres.sh /entrypoint.sh
WORKDIR /
VOLUME /var/lib/postgresql/data
EXPOSE 5432
STOPSIGNAL SIGINT
ENTRYPOINT ["bash", "/entrypoint.sh"]
CMD ["postgres"]

FROM servers AS redis
RUN install -d -o redis -g redis /data
COPY redis.sh /entrypoint.sh
WORKDIR /data
VOLUME /data
EXPOSE 6379
ENTRYPOINT ["bash", "/entrypoint.sh"]
CMD ["redis-server"]
