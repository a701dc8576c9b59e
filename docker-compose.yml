# How the sandbox is locked down. Sandpiper makes each container from this file, and refuses a key that it cannot honour.
# `sandpiper sandbox init` writes a copy that you can edit.
services:
  sandbox:
    image: sandpiper-sandbox
    pull_policy: never
    build:
      context: .
      dockerfile: Dockerfile.sandbox
    # For a plain `docker compose up`. Sandpiper starts its runner instead.
    command: ["sleep", "infinity"]
    # Sandpiper sets both to the workspace's owner.
    user: "${SANDBOX_UID:-1000}:${SANDBOX_GID:-1000}"
    working_dir: /workspace

    network_mode: none
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    read_only: true
    # runtime: runsc

    mem_limit: 512m
    # Memory and swap together, so the same figure means no swap.
    memswap_limit: 512m
    cpus: 0.5
    pids_limit: 64
    tmpfs:
      - /tmp:size=64m,mode=1777,exec,nosuid,nodev

    environment:
      HOME: /tmp
      USER: sandbox
      LANG: C.UTF-8
      # .git is read-only.
      GIT_OPTIONAL_LOCKS: "0"
      # Threads count against pids_limit.
      OPENBLAS_NUM_THREADS: "1"
      OMP_NUM_THREADS: "1"
      # Running code or tests should not litter the workspace and its list of changes.
      PYTHONDONTWRITEBYTECODE: "1"
      PYTEST_ADDOPTS: -o cache_dir=/tmp/.pytest_cache

    volumes:
      - type: bind
        source: ${SANDBOX_WORKDIR:-.}
        target: /workspace
      # - ~/datasets:/data:ro
