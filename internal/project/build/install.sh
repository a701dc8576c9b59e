#!/bin/bash
# shellcheck source=common.sh
# Has each package manager read its own files. /build/steps.sh says which, and where.
. /build/common.sh
mkdir -p /opt/project/bin /opt/project/done
# Files arrive dated 1970, which a wheel cannot hold.
find /workspace -exec touch {} +

scripts=$(cat /build/install.sh /build/*.py | cksum)

failed=()

# step NAME KEY TITLE FOLDER COMMAND... runs the command, unless the image that is being updated did so with the same inputs.
# A failure is kept for the end, so that one build finds all the steps that fail.
step() {
	local stamp=/opt/project/done/$1 key="$2 $scripts" status
	if [ -e "$stamp" ] && [ "$(<"$stamp")" = "$key" ]; then return; fi
	echo "Installing $3"
	# Bash ignores errors inside a command whose status is tested.
	set +e
	(
		set -e
		cd "$4"
		"${@:5}"
	) 2>&1 | tee /scratch/step.log
	status=$?
	set -e
	if [ $status = 0 ]; then
		echo "$key" >"$stamp"
		return
	fi
	failed+=("$3")
	tail -n 16 /scratch/step.log >>/scratch/failures.log
	if grep -q -e --index-strategy /scratch/step.log; then
		echo 'Unlike pip, uv takes a package only from the first index that has it.' \
			'If you trust all the indexes, put index-strategy = "unsafe-best-match" in uv.toml.' >>/scratch/failures.log
	fi
	if tr -s ' \n' ' ' </scratch/step.log | grep 'does not satisfy Python' >/dev/null; then
		echo "A package needs another Python. Name the project's version in .python-version." >>/scratch/failures.log
	fi
}

export UV_COMPILE_BYTECODE=1 UV_LINK_MODE=hardlink UV_PYTHON=/opt/project/venv/bin/python VIRTUAL_ENV=/opt/project/venv
# The build sees no git history to take a version from.
export SETUPTOOLS_SCM_PRETEND_VERSION=999 PDM_BUILD_SCM_VERSION=999 UV_DYNAMIC_VERSIONING_BYPASS=999

# is_python PROGRAM SERIES... reports whether the program is a Python of one of these series.
is_python() { "$1" -I -c 'import sys; sys.exit("%d.%d" % sys.version_info[:2] not in sys.argv)' "${@:2}" 2>/dev/null; }

# python_environment [SERIES...] builds on the toolchain's Python. With series, it builds on the sandbox's own if that
# is of one of them, and else fetches the first.
python_environment() {
	if [ -e "$VIRTUAL_ENV" ] && { [ $# = 0 ] || is_python "$UV_PYTHON" "$@"; }; then return; fi
	rm -rf "$VIRTUAL_ENV" /opt/project/python
	hash -r
	local inherited=
	if [ $# = 0 ]; then
		uv venv --quiet --no-project --python /opt/sandpiper/python/bin/python3 "$VIRTUAL_ENV"
	elif is_python python3 "$@"; then
		# A devcontainer's Python may be a virtual environment itself.
		inherited=$(python3 -I -c 'import site, sys; sys.prefix == sys.base_prefix or print(*site.getsitepackages())')
		uv venv --quiet --no-project --python "$(command -v python3)" --system-site-packages "$VIRTUAL_ENV"
	else
		conda /opt/project/python "python $1.*"
		uv venv --quiet --no-project --python /opt/project/python/bin/python3 "$VIRTUAL_ENV"
	fi
	local site=("$VIRTUAL_ENV"/lib/python3*/site-packages)
	# Python imports these by itself as it starts, and must not find them in the workspace, whose code may run only in a call.
	touch "${site[0]}"/{sitecustomize,usercustomize}.py
	echo 'def install(): pass' >"${site[0]}/apport_python_hook.py"
	tr ' ' '\n' <<<"$inherited" >"${site[0]}/inherited.pth"
	cp /build/generated.py "${site[0]}/_sandpiper_generated.py"
	echo 'import _sandpiper_generated' >"${site[0]}/_sandpiper_generated.pth"
	ln -sf /opt/sandpiper/uv /opt/project/bin/uv
}

# python_uv RANGE gives calls the uv that the project insists on.
python_uv() {
	uv pip install --quiet --no-config --upgrade --target /opt/project/uv "uv$1"
	ln -sf /opt/project/uv/bin/uv /opt/project/bin/uv
}

# python_project COMMAND... tries again with a plain backend, if the project's own needs more files than the build sees.
python_project() {
	touch /scratch/before
	if ! "$@"; then
		[ -n "$(find . -name pyproject.plain)" ] || return 1
		echo "Trying again without the project's own build backend"
		find . -name pyproject.plain -execdir mv pyproject.plain pyproject.toml \;
		"$@"
	fi
	# The backend saw few of the project's modules, and none that are yet to be written.
	local site=("$VIRTUAL_ENV"/lib/python3*/site-packages)
	printf '%s\n' "$PWD/src" "$PWD" >>"${site[0]}/~workspace.pth"
	mkdir -p /opt/project/generated
	find /workspace -name '*.py' -newer /scratch/before -exec cp --parents -t /opt/project/generated {} +
}

python_poetry() {
	uv tool run --quiet poetry check --lock >/dev/null 2>&1 || uv tool run poetry lock || return
	uv tool run poetry install --no-interaction --compile "$@"
}

python_pdm() { PDM_CHECK_UPDATE=false uv tool run pdm install; }

python_pipenv() {
	local -x PIPENV_VERBOSITY=-1
	[ -e Pipfile.lock ] || uv tool run pipenv lock || return
	uv tool run pipenv requirements --dev >/scratch/pipenv.txt && uv pip install -r /scratch/pipenv.txt
}

# node_manager COMMAND PACKAGE puts a package manager on the path.
node_manager() {
	npm install --global --prefix "/opt/project/$1" --no-audit --no-fund "$2"
	# pnpm would fetch another version of itself, and install into the workspace before each script. Yarn would ask for Corepack.
	cat >"/opt/project/bin/$1" <<-END
		#!/bin/sh
		[ $1 != pnpm ] || export npm_config_manage_package_manager_versions=false pnpm_config_pm_on_fail=ignore pnpm_config_verify_deps_before_run=false
		export SKIP_YARN_COREPACK_CHECK=1 YARN_IGNORE_PATH=1
		exec /opt/project/$1/bin/$1 "\$@"
	END
	chmod +x "/opt/project/bin/$1"
	hash -r
}

# node_install COMMAND... installs beside a copy of the manifests, since the workspace is mounted over the originals.
node_install() {
	local copy=/opt/project/node${PWD#/build/node}
	mkdir -p "$copy"
	cp -R /build/node/. /opt/project/node
	cd "$copy"
	CI=true NPM_CONFIG_CACHE=/scratch/npm npm_package_config_node_gyp_nodedir=/opt/sandpiper/node "$@"
}

# Yarn 2 and later run scripts only where they installed, so they install, and Yarn 1 runs the scripts.
node_berry() {
	YARN_NODE_LINKER=node-modules YARN_ENABLE_IMMUTABLE_INSTALLS=false YARN_IGNORE_PATH=1 YARN_ENABLE_TELEMETRY=false \
		npm exec --yes --package "@yarnpkg/cli-dist@$1" -- yarn install
}

go_modules() {
	# A module that go.work does not list is on its own.
	go mod download || { [ -n "$(go env GOWORK)" ] && GOWORK=off go mod download; }
}

# java_options prints what has Java trust the host's certificates and use its proxy. It reads neither from the usual variables.
java_options() {
	javac -d /scratch /build/Trust.java
	java -cp /scratch Trust "$SSL_CERT_FILE" /scratch/trust.jks
	echo -n "-XX:TieredStopAtLevel=1 -Djavax.net.ssl.trustStore=/scratch/trust.jks -Djavax.net.ssl.trustStorePassword=public"
	if [[ ${HTTPS_PROXY:-} =~ ([^/@:]+):([0-9]+)/?$ ]]; then
		echo " -Daether.connector.http.useSystemProperties=true -Dhttps.proxyHost=${BASH_REMATCH[1]} -Dhttps.proxyPort=${BASH_REMATCH[2]}"
	fi
}

gradle_fetch() {
	local -x JAVA_TOOL_OPTIONS GRADLE_USER_HOME=/opt/project/gradle
	JAVA_TOOL_OPTIONS=$(java_options)
	/opt/sandpiper/java/bin/gradle --no-daemon --console=plain -Dorg.gradle.configuration-cache=false -Dorg.gradle.parallel=false \
		--init-script /build/fetch.gradle sandpiperFetch
	# A shared cache is only the packages, without their locks.
	find "$GRADLE_USER_HOME" "$GRADLE_USER_HOME/caches" -mindepth 1 -maxdepth 1 ! -name caches ! -name 'modules-*' -exec rm -rf {} +
	find "$GRADLE_USER_HOME" \( -name '*.lock' -o -name gc.properties \) -delete
}

# Maven fetches what a plugin needs only as it runs, so it runs the tests of an empty project.
maven_test() {
	local options=(--batch-mode --no-transfer-progress -Dmaven.repo.local=/opt/project/maven -Dtest=EmptyTest -Dmaven.test.failure.ignore
		-Dsurefire.failIfNoSpecifiedTests=false -D{rat,checkstyle,enforcer,license,spotless.check,animal.sniffer,maven.gitcommitid}.skip)
	local -x MAVEN_OPTS
	MAVEN_OPTS=$(java_options)
	if mvn "${options[@]}" test; then return; fi
	echo "A plugin may need the project's sources; fetching without running them all"
	mvn "${options[@]}" resources:resources compiler:compile resources:testResources compiler:testCompile surefire:test
	mvn "${options[@]}" --fail-never dependency:resolve-plugins
}

# shellcheck source=/dev/null
. /build/steps.sh

if [ ${#failed[@]} != 0 ]; then
	cat /scratch/failures.log
	# Sandpiper reads these lines.
	printf 'Could not install %s\n' "${failed[@]}"
	exit 1
fi
