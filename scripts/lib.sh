# shellcheck shell=bash
# Shared by the set-up scripts. Source it; do not run it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/sandpiper
# Programs that set-up fetches go here, so that nothing else on the machine changes.
tools=$cache/tools
export root cache tools
export PATH=$PATH:$tools/bin

say() { printf '\033[1msandpiper:\033[0m %s\n' "$*" >&2; }
[ -t 2 ] || say() { printf 'sandpiper: %s\n' "$*" >&2; }
die() { say "$*"; exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }

agreed() { [ "${SANDPIPER_YES:-0}" != 0 ] || [ "${CI:-}" = true ]; }

# confirm says what is about to be installed, and asks first. With nobody to ask, it stops.
confirm() {
	say "$1"
	agreed && return 0
	[ -t 0 ] || die "there is no terminal to ask on, so this was not done. Set SANDPIPER_YES=1 to agree beforehand."
	local answer
	read -r -p "Go on? [Y/n] " answer || return 1
	case $answer in "" | y | Y | yes) return 0 ;; *) return 1 ;; esac
}

# confirm_start is for starting what is already installed, which goes ahead with nobody to ask.
confirm_start() {
	if [ -t 0 ]; then confirm "$1"; else say "$1"; fi
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; elif have sudo; then sudo "$@"; else die "this step needs root, and sudo is missing: $*"; fi
}

# in_turn COMMAND... waits for any installer that another of these scripts runs, as under `make -j`.
in_turn() {
	(
		! have flock || flock 9
		"$@" 9<&-
	) 9<"$root/scripts/lib.sh"
}

apt_install() {
	have apt-get || die "install these with your package manager, then run this again: $*"
	in_turn as_root apt-get update -qq >&2
	in_turn as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# need COMMAND|/FILE PACKAGE REASON installs a Debian package unless its command or file is there.
need() {
	case $1 in /*) [ -e "$1" ] ;; *) have "$1" ;; esac && return 0
	confirm "will install the package $2 ($3)" || die "$2 is needed for $3"
	apt_install "$2"
}

# conda_install NAME SPEC... installs conda-forge packages into $tools/NAME.
conda_install() {
	local name=$1 mamba
	shift
	for mamba in micromamba mamba conda; do
		if have "$mamba"; then
			in_turn "$mamba" create -y -q -p "$tools/$name" --override-channels -c conda-forge "$@" >&2
			return
		fi
	done
	return 1
}

# pip_install NAME SPEC... installs Python packages into an environment of their own, $tools/NAME, unless that is done.
pip_install() {
	local folder=$tools/$1
	shift
	[ ! -f "$folder/installed" ] || return 0
	confirm "will install $* with pip into $folder" || return 1
	need python3 python3 "installing $*"
	python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
	python3 -m venv --clear "$folder" && "$folder/bin/pip" install -q --disable-pip-version-check "$@" >&2 && touch "$folder/installed"
}

# wait_for SECONDS COMMAND... polls until the command succeeds.
wait_for() {
	local deadline=$((SECONDS + $1))
	shift
	until "$@" >/dev/null 2>&1; do
		[ "$SECONDS" -lt "$deadline" ] || return 1
		sleep 0.2
	done
}
