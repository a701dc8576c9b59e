version: 2
project_name: sandpiper

before:
  hooks:
    - go run ./scripts/manual bin/manual

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files:
      - LICENSE
      - README.md
      - docs/*
      - { src: bin/manual/man/*, dst: man, strip_parent: true }
      - { src: bin/manual/completions/*, dst: completions, strip_parent: true }

nfpms:
  - formats: [deb]
    description: A full-screen coding assistant for local models, with a sandbox and undo
    maintainer: The Sandpiper authors
    license: MIT
    section: devel
    recommends: ["docker.io | docker-ce | podman | bubblewrap"]
    contents:
      - { src: LICENSE, dst: /usr/share/doc/sandpiper/copyright }
      - { src: bin/manual/man/*, dst: /usr/share/man/man1/ }
      - { src: bin/manual/completions/sandpiper.bash, dst: /usr/share/bash-completion/completions/sandpiper }
      - { src: bin/manual/completions/_sandpiper, dst: /usr/share/zsh/vendor-completions/_sandpiper }
      - { src: bin/manual/completions/sandpiper.fish, dst: /usr/share/fish/vendor_completions.d/sandpiper.fish }

snapshot:
  version_template: "{{ .Version }}-{{ .ShortCommit }}"
