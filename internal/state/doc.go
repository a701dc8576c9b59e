// Package state owns Sandpiper's own folders and the files that it keeps there.
package state
