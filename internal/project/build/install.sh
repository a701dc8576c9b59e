#!/bin/bash
# shellcheck source=common.sh
# Has each package manager read its own files. /build/steps.sh says which, and where.
. /build/common.sh
mkdir -p /opt/project/bin /opt/project/done
# Files arrive dated 1970, which a wheel cannot hold.
find /workspace -exec touch {} +

scripts=$(cat /build/install.sh /build/*.py | cksum)

# step NAME KEY TITLE FOLDER COMMAND... runs the command, unless the image that is being updated did so with the same inputs.
step() {
	local stamp=/opt/project/done/$1 key="$2 $scripts"
	if [ -e "$stamp" ] && [ "$(<"$stamp")" = "$key" ]; then return; fi
	echo "Installing $3"
	cd "$4"
	"${@:5}"
	echo "$key" >"$stamp"
}

export UV_COMPILE_BYTECODE=1 UV_LINK_MODE=hardlink UV_PYTHON=/opt/project/venv/bin/python VIRTUAL_ENV=/opt/project/venv
# The build sees no git history to take a version from.
export SETUPTOOLS_SCM_PRETEND_VERSION=999 PDM_BUILD_SCM_VERSION=999 UV_DYNAMIC_VERSIONING_BYPASS=999

# python_environment [SERIES] builds on the toolchain's Python, or else on the sandbox's own if it is of this series.
python_environment() {
	if [ -e "$VIRTUAL_ENV" ]; then return; fi
	if [ $# = 0 ]; then
		uv venv --quiet --no-project --python /opt/sandpiper/python/bin/python3 "$VIRTUAL_ENV"
	elif [[ $(python3 --version) == "Python $1."* ]]; then
		uv venv --quiet --no-project --python "$(command -v python3)" --system-site-packages "$VIRTUAL_ENV"
	else
		conda /opt/project/python "python $1.*"
		uv venv --quiet --no-project --python /opt/project/python/bin/python3 "$VIRTUAL_ENV"
	fi
	local site=("$VIRTUAL_ENV"/lib/python3*/site-packages)
	# Python imports these by itself as it starts, and must not find them in the workspace, whose code may run only in a call.
	touch "${site[0]}"/{sitecustomize,usercustomize}.py
	echo 'def install(): pass' >"${site[0]}/apport_python_hook.py"
	cp /build/generated.py "${site[0]}/_sandpiper_generated.py"
	echo 'import _sandpiper_generated' >"${site[0]}/_sandpiper_generated.pth"
	ln -sf /opt/sandpiper/uv /opt/project/bin/uv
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
	uv tool run poetry install --no-interaction --compile
}

python_pdm() { PDM_CHECK_UPDATE=false uv tool run pdm install; }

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

# Maven fetches what a plugin needs only as it runs, so it runs the tests of an empty project.
maven_test() {
	local options=(--batch-mode --no-transfer-progress -Dmaven.repo.local=/opt/project/maven -Dtest=EmptyTest -Dmaven.test.failure.ignore
		-Dsurefire.failIfNoSpecifiedTests=false -D{rat,checkstyle,enforcer,license,spotless.check,animal.sniffer,maven.gitcommitid}.skip)
	# Java reads neither a bundle of certificates nor the variables that name a proxy.
	javac -d /scratch /build/Trust.java
	java -cp /scratch Trust "$SSL_CERT_FILE" /scratch/trust.jks
	local -x MAVEN_OPTS="-XX:TieredStopAtLevel=1 -Djavax.net.ssl.trustStore=/scratch/trust.jks -Djavax.net.ssl.trustStorePassword=public"
	if [[ ${HTTPS_PROXY:-} =~ ([^/@:]+):([0-9]+)/?$ ]]; then
		MAVEN_OPTS+=" -Daether.connector.http.useSystemProperties=true -Dhttps.proxyHost=${BASH_REMATCH[1]} -Dhttps.proxyPort=${BASH_REMATCH[2]}"
	fi
	if mvn "${options[@]}" test; then return; fi
	echo "A plugin may need the project's sources; fetching without running them all"
	mvn "${options[@]}" resources:resources compiler:compile resources:testResources compiler:testCompile surefire:test
	mvn "${options[@]}" --fail-never dependency:resolve-plugins
}

# shellcheck source=/dev/null
. /build/steps.sh
