package checkpoint

import (
	"cmp"
	"encoding/hex"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"sandpiper/internal/workspace"
)

// hash is a raw SHA-256 sum, or "".
type hash string

func (h hash) String() string               { return hex.EncodeToString([]byte(h)) }
func (h hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

func (h *hash) UnmarshalText(text []byte) error {
	raw, err := hex.DecodeString(string(text))
	*h = hash(raw)
	return err
}

// raw is a path or link target. It is stored with escapes, because JSON cannot hold bytes that are not UTF-8.
type raw string

func (r raw) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(r))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

func (r *raw) UnmarshalText(text []byte) error {
	s, err := strconv.Unquote(`"` + string(text) + `"`)
	*r = raw(s)
	return err
}

// skip says why no copy of a path is kept, or is covered if one is. The numbers are stored.
type skip uint8

const (
	covered skip = iota
	dependency
	repository
	tooLarge
	overQuota
	diskFull
	unreadable
	special
)

// stamp changes with every write: code can set mtime back, but not ctime.
type stamp struct {
	Size  int64  `json:"size,omitempty"`
	Inode uint64 `json:"inode,omitempty"`
	Mtime int64  `json:"mtime,omitempty"`
	Ctime int64  `json:"ctime,omitempty"`
}

// fileState is what is at a path. The zero value is nothing.
type fileState struct {
	Mode   uint32 `json:"mode,omitempty"` // type and permissions, as stat gives them
	UID    uint32 `json:"uid,omitempty"`
	GID    uint32 `json:"gid,omitempty"`
	Skip   skip   `json:"skip,omitempty"`
	Shared bool   `json:"shared,omitempty"` // a file with several hard links
	stamp
	Hash hash `json:"hash,omitempty"` // of a file's content
	Link raw  `json:"link,omitempty"`
	// Attrs are read for folders and files of which a copy is kept.
	Attrs workspace.Attributes `json:"attrs,omitempty"`
}

func (s fileState) exists() bool { return s.Mode != 0 }
func (s fileState) kind() uint32 { return s.Mode & unix.S_IFMT }
func (s fileState) perm() uint32 { return s.Mode & 0o7777 }
func (s fileState) isDir() bool  { return s.kind() == unix.S_IFDIR }
func (s fileState) isFile() bool { return s.kind() == unix.S_IFREG }
func (s fileState) isLink() bool { return s.kind() == unix.S_IFLNK }

func (s fileState) sameAttributes(o fileState) bool {
	return s.Mode == o.Mode && s.UID == o.UID && s.GID == o.GID && !s.Attrs.Differs(o.Attrs)
}

// sameContent falls back on stamps where content was not read.
func (s fileState) sameContent(o fileState) bool {
	switch {
	case s.kind() != o.kind():
		return false
	case s.isFile() && s.Hash != "" && o.Hash != "":
		return s.Hash == o.Hash
	case s.isFile() || s.Skip == unreadable || o.Skip == unreadable:
		return s.stamp == o.stamp
	}
	return s.Link == o.Link
}

func (s fileState) same(o fileState) bool { return s.sameAttributes(o) && s.sameContent(o) }

// untouched reports whether stat sees no difference.
func (s fileState) untouched(o fileState) bool { return s.sameAttributes(o) && s.stamp == o.stamp }

// node is a path in a scanned tree. A scan reuses the nodes of what has not changed,
// so comparing two trees costs only as much as they differ. Only the field saved ever changes.
type node struct {
	fileState
	name  string
	kids  []*node // by name
	saved hash    // the object that lists kids, once written
	bytes int64   // of the copies kept at and below this node
	count int32   // of the nodes below this one
	// racy marks a node read so soon after its last change that another might leave the same stamp.
	racy bool
}

func (n *node) stateOrNone() fileState {
	if n == nil {
		return fileState{}
	}
	return n.fileState
}

func (n *node) children() []*node {
	if n == nil {
		return nil
	}
	return n.kids
}

func (n *node) child(name string) *node {
	kids := n.children()
	i, ok := slices.BinarySearchFunc(kids, name, func(k *node, name string) int { return cmp.Compare(k.name, name) })
	if ok {
		return kids[i]
	}
	return nil
}

func (n *node) find(rel string) *node {
	for name := range strings.SplitSeq(rel, "/") {
		if name != "." {
			n = n.child(name)
		}
	}
	return n
}

// total fills in the sums of a new node.
func (n *node) total() *node {
	if n.Hash != "" {
		n.bytes = n.Size
	}
	for _, kid := range n.kids {
		n.bytes += kid.bytes
		n.count += kid.count + 1
	}
	return n
}

func (n *node) walk(rel string, visit func(rel string, n *node)) {
	visit(rel, n)
	for _, kid := range n.kids {
		kid.walk(join(rel, kid.name), visit)
	}
}

// pairs visits the children of two folders by name. Either of a pair may be nil.
func pairs(a, b *node, visit func(name string, a, b *node)) {
	left, right := a.children(), b.children()
	for len(left)+len(right) > 0 {
		switch {
		case len(right) == 0 || len(left) > 0 && left[0].name < right[0].name:
			visit(left[0].name, left[0], nil)
			left = left[1:]
		case len(left) == 0 || left[0].name > right[0].name:
			visit(right[0].name, nil, right[0])
			right = right[1:]
		default:
			visit(left[0].name, left[0], right[0])
			left, right = left[1:], right[1:]
		}
	}
}

func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

func parent(rel raw) raw { return raw(path.Dir(string(rel))) }

func within(dir, rel string) bool { return rel == dir || strings.HasPrefix(rel, dir+"/") }

// isMountPoint reports an empty folder that a sandbox has made to mount its packages on. It is nobody's change.
func (n *node) isMountPoint() bool {
	return n != nil && n.isDir() && n.name == "node_modules" && n.Mode&unix.S_ISVTX != 0 && len(n.kids) == 0
}
