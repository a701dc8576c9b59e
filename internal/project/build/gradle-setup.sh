# shellcheck shell=bash disable=SC2154
# Gradle reads the image's packages as a shared cache, and keeps all that it writes out of the workspace.
cat >"$bin/gradle" <<'END'
#!/bin/sh
export GRADLE_USER_HOME=/cache/gradle GRADLE_RO_DEP_CACHE=/opt/project/gradle/caches
exec /opt/sandpiper/java/bin/gradle --offline --no-daemon --console=plain --project-cache-dir "/cache/gradle/projects$PWD" "$@"
END
chmod +x "$bin/gradle"
