# The image of `sandpiper serve`. Build it in a folder that holds Linux builds of sandpiper and kubectl.
FROM debian:bookworm-slim
COPY sandpiper kubectl /usr/local/bin/
ENTRYPOINT ["sandpiper"]
