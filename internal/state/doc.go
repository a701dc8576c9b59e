// Package state owns Sandpiper's own folders and what it keeps there: state files, locks between processes,
// build caches and read-only copies of files.
package state
