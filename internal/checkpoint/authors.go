package checkpoint

import (
	"context"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/text/unicode/norm"

	"sandpiper/internal/writes"
)

// Observe returns the context in which the call has to run its code, so that the sandbox reports its writes.
func (c *Checkpoint) Observe(ctx context.Context) context.Context {
	if c.log == nil {
		return ctx
	}
	return writes.WithObserver(ctx, c.log)
}

// saveLog keeps the reports on the disk until stop is called, so that they are known after a kill.
func (c *Checkpoint) saveLog() (stop func()) {
	if c.log == nil {
		return func() {}
	}
	file, err := os.OpenFile(c.store.path("writes", c.id), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return func() {} // then all changes are doubtful after a kill
	}
	c.log.SaveTo(file)
	return func() {
		c.log.SaveTo(nil)
		file.Close()
	}
}

func loadLog(name string) *writes.Log {
	saved, _ := os.ReadFile(name) // what is not known is doubtful
	return writes.Load(strings.NewReader(string(saved)))
}

func (s fileState) writeStamp() writes.Stamp {
	return writes.Stamp{Mode: s.Mode, Size: s.Size, Mtime: s.Mtime, Ctime: s.Ctime}
}

func foldedPath(rel string) string { return strings.ToLower(norm.NFC.String(rel)) }

// ownSteps drops the steps that someone else made, and marks those that they may have had a part in.
// mark is the point in the log at which the scan of after began.
func (c *Checkpoint) ownSteps(steps []step, after *node, mark int) []step {
	if c.log == nil {
		return c.namedSteps(steps)
	}
	jobs := &c.store.jobWrites
	c.log.Flush()
	record, ofJobs := c.log.Record(), writes.Record{}
	besideJobs := c.log != jobs && c.store.watch.Load() != nil
	if besideJobs && len(steps) > 0 {
		jobs.Flush()
		ofJobs = jobs.Record()
		record.Include(ofJobs)
	}
	steps = c.attribute(steps, after, record, ofJobs)

	scanned := func(rel string) (writes.Stamp, bool) { return after.find(rel).stateOrNone().writeStamp(), true }
	c.log.Forget(mark, scanned)
	if besideJobs {
		// The jobs' next period starts from the paths as this call left them, and goes on with a job that it started.
		taken := map[string]bool{}
		for _, st := range steps {
			taken[string(st.Path)] = true
		}
		jobs.Forget(0, func(rel string) (writes.Stamp, bool) {
			stamp, _ := scanned(rel)
			return stamp, taken[rel]
		})
		c.log.HandTo(jobs)
	}
	return steps
}

// attribute leaves what only the jobs wrote to their next period.
func (c *Checkpoint) attribute(steps []step, after *node, record, ofJobs writes.Record) []step {
	if len(steps) == 0 {
		return nil
	}
	// A write also reaches a file's hard links, and on some disks the same name in another case.
	spellings, links := map[string]bool{}, map[uint64]string{}
	// If the sandbox moved or packed a file that someone had just saved, any result may be all that is left of it.
	movedOthersWork := false
	for rel := range record.Spans {
		from, to := c.before.find(rel).stateOrNone(), after.find(rel).stateOrNone()
		spellings[foldedPath(rel)] = true
		// The sandbox has node_modules folders of its own, which the host never sees.
		inPackages := strings.Contains("/"+rel, "/node_modules/")
		movedOthersWork = movedOthersWork || !inPackages && record.RemovedOthersWork(rel, from.writeStamp())
		for _, end := range []fileState{from, to} {
			if end.Shared {
				links[end.Inode] = rel
			}
		}
	}
	var own []step
	for _, st := range steps {
		rel := string(st.Path)
		written, linked := rel, false
		if record.Spans[rel] == nil && st.From.Inode == st.To.Inode {
			written, linked = links[st.To.Inode]
		}
		switch {
		case record.Spans[rel] != nil, linked:
			st.Doubtful = !record.Explains(written, st.From.writeStamp(), st.To.writeStamp()) ||
				movedOthersWork && st.To.isFile()
		case ofJobs.Spans[rel] != nil:
			continue
		// The runner does not see who binds a socket.
		case record.Unsure, spellings[foldedPath(rel)], st.To.kind() == unix.S_IFSOCK:
			st.Doubtful = true
		default:
			continue
		}
		// A new folder holds no work but its files, and undo keeps it as long as it has any.
		repo, _ := splitRepository(rel)
		st.Doubtful = st.Doubtful && (repo != "" || !st.addsFolder())
		own = append(own, st)
	}
	return own
}

// namedSteps is ownSteps for a call that named the paths that it writes. It keeps those, and their hard links.
func (c *Checkpoint) namedSteps(steps []step) []step {
	if c.only != nil || c.named == nil {
		return steps
	}
	named := func(st step) bool {
		return slices.ContainsFunc(c.named, func(rel raw) bool {
			return rel == "." || within(string(rel), string(st.Path)) || within(string(st.Path), string(rel))
		})
	}
	inodes := map[uint64]bool{}
	for _, st := range steps {
		if st.From.Shared && named(st) {
			inodes[st.From.Inode] = true
		}
	}
	return slices.DeleteFunc(steps, func(st step) bool { return !inodes[st.From.Inode] && !named(st) })
}
