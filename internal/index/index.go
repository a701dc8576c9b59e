// Package index knows the definitions in a workspace's source, and ranks them for a request in words.
//
// Each file is parsed on its own, and a query reads all the parses. So there is no shared table to keep in step:
// an update parses what changed, and copies of a workspace share the rest.
//
// Tests and ignored, vendored, generated or minified files are left out, as are files over 1 MB and the deepest
// files beyond 100 MB of source.
package index

import (
	"context"
	"crypto/sha256"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
)

const (
	maxFileBytes = 1 << 20
	// maxTotalBytes bounds the memory. The deepest files are the ones left out.
	maxTotalBytes = 100 << 20
	// clockStep is the coarsest that a file system keeps time.
	// A file that is read so soon after a change can change again unseen.
	clockStep = 2 * time.Second
)

// Span is some lines of a file, counted from 1.
type Span struct {
	// Name is that of the definition they are in, such as "Class.method", and empty at the top level.
	Path, Name  string
	First, Last int
}

// Index covers the files that are not ignored and that IsSource takes, but for generated, minified and huge ones.
// It is safe for concurrent use.
type Index struct {
	workspace *workspace.Workspace
	cache     *cache
	// updating is the lock on files. It is a channel, so that waiting for it can be cancelled.
	updating chan struct{}
	files    []*file
}

// file is never changed once it is among an index's files.
type file struct {
	*parsed
	path      string
	pathTerms []term
	isExample bool
	stamp     workspace.Stamp
	// settled tells that any later change will show in the stamp.
	settled bool
}

// New returns an index that has read nothing yet.
func New(w *workspace.Workspace) *Index {
	return &Index{workspace: w, cache: &cache{}, updating: make(chan struct{}, 1)}
}

// At returns the index of another workspace, such as a copy. What the two have in common is parsed once.
func (x *Index) At(w *workspace.Workspace) *Index {
	other := New(w)
	other.cache = x.cache
	return other
}

// Update reads what has changed. Every query begins with it, so call it only to have the work done early.
func (x *Index) Update(ctx context.Context) error {
	_, err := x.current(ctx)
	return err
}

func (x *Index) current(ctx context.Context) ([]*file, error) {
	select {
	case x.updating <- struct{}{}:
		defer func() { <-x.updating }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	files, changed := x.list(ctx)
	inParallel(len(changed), func(i int) {
		if ctx.Err() == nil {
			x.read(changed[i])
		}
	})
	// What a cancelled update has read is kept for the next, unless that would lose more than it gains.
	files = slices.DeleteFunc(files, func(f *file) bool { return f.parsed == nil })
	if ctx.Err() == nil || len(files) > len(x.files) {
		x.files = files
	}
	return files, ctx.Err()
}

// inParallel calls work for each number below n, and waits for all. It leaves most of a big machine to the model.
func inParallel(n int, work func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 4, n) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	workers.Wait()
}

// list returns the files to index, and those among them that have to be read.
func (x *Index) list(ctx context.Context) (files, changed []*file) {
	known := make(map[string]*file, len(x.files))
	for _, f := range x.files {
		known[f.path] = f
	}
	now, total := time.Now(), int64(0)
	enter := func(dir string) bool { return !IsTest(dir+"/") && !IsVendored(dir+"/") }
	x.workspace.Walk(ctx, enter, func(name string, entry fs.DirEntry) bool {
		f := known[name]
		if !entry.Type().IsRegular() || f == nil && !IsSource(name) {
			return true
		}
		info, err := entry.Info()
		if err != nil || info.Size() > maxFileBytes {
			return true
		}
		stamp := workspace.StampOf(info)
		if f == nil || f.stamp != stamp || !f.settled {
			f = &file{path: name, isExample: IsExample(name), stamp: stamp, settled: now.Sub(stamp.Time()) > clockStep}
			changed = append(changed, f)
		}
		files = append(files, f)
		total += info.Size()
		return total < maxTotalBytes
	})
	return files, changed
}

// read leaves a file without a parse if it cannot be read, and so out of the index until it can.
func (x *Index) read(f *file) {
	data, _, err := x.workspace.ReadFile("./"+f.path, maxFileBytes)
	if err != nil {
		return
	}
	for _, word := range words(strings.TrimSuffix(f.path, path.Ext(f.path))) {
		eachTerm(word, func(t term) { f.pathTerms = append(f.pathTerms, t) })
	}
	f.parsed = x.cache.parse(f.path, data)
}

// cache finds a parse by its content, for as long as some index holds it.
type cache struct{ parses sync.Map }

type contentKey struct {
	extension string
	sum       [sha256.Size]byte
}

func (c *cache) parse(name string, data []byte) *parsed {
	key := contentKey{path.Ext(name), sha256.Sum256(data)}
	if held, ok := c.parses.Load(key); ok {
		if p := held.(weak.Pointer[parsed]).Value(); p != nil {
			return p
		}
	}
	text, _ := textutil.DecodeRaw(data) // empty for a binary file
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	p := parse(name, text)
	held := weak.Make(p)
	c.parses.Store(key, held)
	runtime.AddCleanup(p, func(key contentKey) { c.parses.CompareAndDelete(key, held) }, key)
	return p
}

// Defining returns the whole definitions of a name, such as "flush" or "Session.flush". The name may begin with
// its module or package. Examples come last, and otherwise the shallowest files first.
func (x *Index) Defining(ctx context.Context, name string) ([]Span, error) {
	files, err := x.current(ctx)
	if err != nil {
		return nil, err
	}
	name = strings.NewReplacer("::", ".", ".prototype.", ".", "(", "", ")", "", "*", "").Replace(name)
	last := exact(lastName(name))
	var spans, examples []Span
	for _, f := range files {
		for i := range f.definitions {
			d := &f.definitions[i]
			switch {
			case d.name != last || d.Name == "" || !f.qualifies(d, name):
			case f.isExample:
				examples = append(examples, Span{f.path, d.Name, d.First, d.Last})
			default:
				spans = append(spans, Span{f.path, d.Name, d.First, d.Last})
			}
		}
	}
	return append(spans, examples...), nil
}

// qualifies reports whether a dotted name can stand for d: what it has before d's own name is in the file's path.
func (f *file) qualifies(d *definition, name string) bool {
	if strings.HasSuffix("."+d.Name, "."+name) {
		return true
	}
	module, ok := strings.CutSuffix(name, "."+d.Name)
	dotted := "." + strings.ReplaceAll(f.path, "/", ".")
	return ok && strings.Contains(dotted, "."+module+".")
}
