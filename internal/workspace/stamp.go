package workspace

import (
	"io/fs"
	"syscall"
	"time"
)

// Stamp differs after any write to a file, unless that came within one step of the file system's clock.
type Stamp struct {
	inode          uint64
	size, modified int64
	// changed is the inode's own time, which a program cannot set back.
	changed int64
}

// StampOf returns the stamp of a file of the workspace.
func StampOf(info fs.FileInfo) Stamp {
	stamp := Stamp{size: info.Size(), modified: info.ModTime().UnixNano()}
	stamp.changed = stamp.modified
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		stamp.inode, stamp.changed = stat.Ino, changeTime(stat)
	}
	return stamp
}

// Time is when the file last changed.
func (s Stamp) Time() time.Time { return time.Unix(0, s.changed) }
