//go:build !linux

package session

func unmapIdleCode() {}
