# `make run` and `make test` set up all that they need, on a machine that has Go and make.

# Programs that set-up fetches go into a folder of their own.
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sandpiper/tools
export PATH := $(PATH):$(TOOLS)/bin
export CGO_ENABLED := 0

# These share one build cache, with a release too and whatever the checkout's path. `make lint` runs vet,
# and the linker would strip the debugger's tables.
SHARED_FLAGS := $(shell go env GOFLAGS) -trimpath -vet=off -gcflags=all=-dwarf=false
build test lint test-user test-race test-real test-clients test-release: export GOFLAGS := $(SHARED_FLAGS)

.PHONY: help run test setup build lint test-user test-race test-real test-cluster test-clients test-browser test-release test-toolchains test-projects bench eval release clean

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{printf "make %-13s %s\n", $$1, $$2}'

run: build ## open the playground, or DIR=path; ARGS= passes flags
	@scripts/run.sh "$(DIR)" $(ARGS)

test: setup ## run every test that needs no model
	@scripts/test-tools.sh
	@# Go's cache of results would not notice a change in the engine, or in the program that a test builds.
	go test -count=1 -timeout 25m $(or $(PKG),./...)

setup: ## get a Docker engine running and build the sandbox image
	@scripts/setup.sh

build: ## write bin/sandpiper
	go build -ldflags '-s -w' -o bin/sandpiper .

lint: ## run golangci-lint, ruff, mypy and shellcheck
	@scripts/lint.sh

test-user: setup ## as root, run end-to-end tests again as an ordinary user
	@scripts/test-user.sh

test-race: setup ## run the tests of concurrent code under the race detector
	@scripts/test-tools.sh
	@scripts/race.sh $(PKG)

test-real: ## check the protocols against real Ollama and llama.cpp
	@scripts/real.sh

test-clients: setup ## drive acp and mcp with the official clients of those protocols
	@scripts/clients.sh

test-cluster: setup ## as root, test the Kubernetes engine on a private cluster of one node
	@scripts/cluster.sh

test-browser: setup ## open a Vite page from the sandbox in headless Chromium, and see it reload
	@scripts/browser.sh

test-release: setup ## release for this platform, or PLATFORMS=all, and run the main job from the archive and a git install
	@scripts/release.sh --tools
	go test -tags release -count=1 -timeout 14m -run '^TestRelease' ./e2e

test-toolchains: setup ## run a tiny project on each toolchain and package manager that is too large for make test
	go test -tags toolchains -count=1 -timeout 40m -run '^TestLargerToolchains' ./internal/project
	go test -tags toolchains -count=1 -timeout 20m -run '^Test(CheckRunsAgain|FailedBuild|OneFailedInstall|ABuildThatWould|APackageWithNoWheel|EachFolderHas)' ./internal/session
	go test -tags toolchains -count=1 -run '^Test(ServicesRecover|ADaysWork)' ./sandbox ./e2e

test-projects: setup ## run the tests of each checkout in DIR=, or ONLY= some, in the sandbox and outside it, and compare
	go run ./scripts/projects bin/sandpiper "$(DIR)" $(ONLY)

bench: setup ## measure speed, as ratios against other tools
	@scripts/bench.sh $(or $(PKG),./...)

eval: $(if $(BINARY),,setup) ## measure SERVER= and MODEL= on a SET= or on REPOS=; COUNT=, LIMIT=, TOOL=, OUT= and more: CONTRIBUTING.md
	go run ./eval -server '$(SERVER)' -model '$(MODEL)' -set '$(SET)' -repos '$(REPOS)' -out '$(OUT)' \
		-count $(or $(COUNT),0) -first $(or $(FIRST),0) -every $(or $(EVERY),1) -only '$(ONLY)' \
		$(if $(TOOL),-tool '$(TOOL)') $(if $(BINARY),-binary '$(BINARY)') $(if $(LIMIT),-limit '$(LIMIT)') $(if $(WINDOW),-window '$(WINDOW)') \
		$(if $(filter aider,$(TOOL)),-aider "$$(scripts/aider.sh || echo missing-aider)") -- $(if $(filter off,$(REPAIRS)),--no-repairs) $(ARGS)

release: ## write archives and .deb packages to dist/
	@scripts/release.sh

clean: ## remove what the build wrote
	rm -rf bin dist
