#!/usr/bin/env bash
# Usage: real.sh [GO TEST FLAGS]                       runs the tests that need real servers
#        real.sh serve ollama|llama.cpp [135m|1.7b|3b]    runs one server until Ctrl+C, and prints SERVER=… MODEL=…
# The servers get free ports and a temporary home, so they never meet an Ollama of the user's.
# They are CPU builds from conda-forge, kept with the models in ~/.cache/sandpiper. The tests use SmolLM2-135M-Instruct (270 MB)
# to check discovery, streaming, a tool round trip, a forced call, progress, overflow, cancellation and cache reuse.
#
# `make test` replays traffic recorded from Ollama 0.24.0 and llama.cpp b9222, and holds internal/testkit/llmtest to its format.
#   SANDPIPER_RECORD=1         records it again, which is needed after a change to what a request holds
#   SANDPIPER_REAL_OPTIONAL=1  accepts a run that tested nothing, as when the model cannot be downloaded
#   SANDPIPER_THREADS=1        makes `serve` faster on a busy machine
#   SANDPIPER_TEMPLATE=FILE    has `serve llama.cpp` use another chat template
# On x86-64, prefer Ollama for the larger models: conda-forge's llama.cpp is built without AVX.
set -euo pipefail
. "$(dirname "$0")/model-lib.sh"
# Ahead of any installed ones, whose versions may not import these models.
PATH=$tools/ollama/bin:$PATH

work=$(mktemp -d)
pids=()
stop() {
	[ ${#pids[@]} -eq 0 ] || kill "${pids[@]}" 2>/dev/null || true
	[ ${#pids[@]} -eq 0 ] || wait "${pids[@]}" 2>/dev/null || true
	pids=()
}
trap 'stop; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM HUP

# provide PACKAGE PROGRAM installs a conda-forge CPU build.
provide() {
	[ ! -x "$tools/$1/bin/$2" ] || return 0
	confirm "will install $1 from conda-forge into $tools/$1" || die "$1 is needed"
	conda_install "$1" "$1=*=cpu*" || die "could not install $1; this needs micromamba, mamba or conda"
}

# launch NAME HEALTH-PATH COMMAND... starts a server that picks its own port, and sets url once it is ready.
launch() {
	local log=$work/$1.log health=$2 pid
	shift 2
	: >"$log"
	"$@" </dev/null >>"$log" 2>&1 &
	pid=$!
	pids+=("$pid")
	ready() {
		url=http://$(sed -nE 's/.*[Ll]istening on (http:\/\/)?(127\.0\.0\.1:[1-9][0-9]*).*/\2/p' "$log" | head -n 1)
		[ "$url" != http:// ] && answers "$url$health" 10 >/dev/null
	}
	settled() { ready || ! kill -0 "$pid"; }
	wait_for 300 settled || true
	ready || die "the server did not start: $(tail -n 20 "$log")"
}

launch_ollama() {
	# Only the debug log tells how much of a prompt came from the cache.
	launch ollama /api/version env HOME="$work" OLLAMA_MODELS="$work/store" OLLAMA_HOST=127.0.0.1:0 OLLAMA_NO_CLOUD=1 \
		OLLAMA_NOPRUNE=1 OLLAMA_DEBUG=1 OLLAMA_KEEP_ALIVE=1h ollama serve
	export OLLAMA_HOST=$url
}

# prepare MODEL sets name and gguf, and fails when the model cannot be had.
prepare() {
	repository=HuggingFaceTB/$1
	name=$(model_name "$repository")
	hf_gguf "$repository"
}

start_ollama() {
	provide ollama ollama
	launch_ollama
	modelfile "$gguf" "$repository" >"$work/Modelfile"
	[ -z "$threads" ] || echo "PARAMETER num_thread $threads" >>"$work/Modelfile"
	ollama_import "$repository" "$work/Modelfile" || exit 1
}

# start_llama_cpp WINDOW TEMPLATE-FLAGS...
start_llama_cpp() {
	provide llama.cpp llama-server
	launch "llama.cpp-${#pids[@]}" /health "$tools/llama.cpp/bin/llama-server" --model "$gguf" --alias "$name:latest" \
		--host 127.0.0.1 --port 0 --parallel 1 --temp 0.2 ${threads:+--threads "$threads"} --ctx-size "$@"
}

serve() {
	local model usage="usage: $0 serve ollama|llama.cpp [135m|1.7b|3b]"
	case ${2:-135m} in 135m) model=SmolLM2-135M-Instruct ;; 1.7b) model=SmolLM2-1.7B-Instruct ;; 3b) model=SmolLM3-3B ;; *) die "$usage" ;; esac
	case ${1:-} in ollama | llama.cpp) ;; *) die "$usage" ;; esac
	threads=${SANDPIPER_THREADS:-}
	prepare "$model" || die "could not download $repository from Hugging Face"
	if [ "$1" = ollama ]; then
		start_ollama
	else
		start_llama_cpp 8192 --chat-template-file "${SANDPIPER_TEMPLATE:-$(template_of "$repository").jinja}" \
			--spec-type ngram-simple --spec-ngram-simple-size-n 3 --spec-ngram-simple-size-m 12
	fi
	say "$1 is ready (log: $(echo "$work/$1"*.log)); Ctrl+C stops it"
	echo "SERVER=$url MODEL=$name:latest"
	wait "${pids[@]}"
}

tested_nothing() {
	[ -n "${SANDPIPER_REAL_OPTIONAL:-}" ] || die "nothing was tested against real servers: $1. Set SANDPIPER_REAL_OPTIONAL=1 to accept that."
	say "NOT TESTED against real servers: $1"
}

run_tests() {
	local packages=() folder
	# Threads wait for each other by spinning: on a busy machine, two are many times slower than one.
	threads=1
	if ! prepare SmolLM2-135M-Instruct; then
		tested_nothing "$repository could not be downloaded"
		return
	fi
	start_ollama
	export SANDPIPER_REAL_OLLAMA=$url SANDPIPER_REAL_OLLAMA_LOG=$work/ollama.log SANDPIPER_REAL_MODEL=$name:latest
	start_llama_cpp 2048 --chat-template-file "$(template_of "$repository").jinja"
	export SANDPIPER_REAL_LLAMACPP=$url
	start_llama_cpp 2048 --chat-template chatml
	export SANDPIPER_REAL_LLAMACPP_NO_TOOLS=$url
	cd "$root"
	while read -r folder; do packages+=("$folder"); done < <(grep -rlx --include='*_test.go' '//go:build real' . | sed 's|/[^/]*$||' | sort -u)
	go test -tags real -count=1 -v -run '^TestReal' "${packages[@]}" "$@" | tee "$work/tests.log"
	grep -q '^--- PASS: TestReal' "$work/tests.log" || tested_nothing "every test was skipped or filtered out"
}

need curl curl "downloading a model"
if [ "${1:-}" = serve ]; then serve "${@:2}"; else run_tests "$@"; fi
