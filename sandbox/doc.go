// Package sandbox runs Python and shell code in a locked container and says what it did.
//
// A Python call behaves like `python3 -u -B -c CODE` in /workspace, with empty standard input. It is forked from a
// waiting interpreter, so calls share a hash seed and have a few extra stack frames. It may return a result of
// 16 MiB, and 16 figures of 4 MB each.
//
// The host removes the container 10 s after a missed deadline, or 3 s after an ignored cancellation. If the container
// disappears, the call ends as lost and is not run again; the next call gets a new container.
package sandbox
