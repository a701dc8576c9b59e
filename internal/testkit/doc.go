// Package testkit has the helpers that tests share: benchmarks, git repositories, the built program and a terminal.
package testkit
