version: "2"
run:
  build-tags: [browser, clients, real, bench, release, toolchains, cluster]
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nolintlint, unconvert, unparam, wastedassign]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
