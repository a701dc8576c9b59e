//go:build !linux

package bubblewrap

func seccompFilter() []byte { return nil }
