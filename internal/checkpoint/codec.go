package checkpoint

import (
	"encoding/binary"
	"errors"

	"sandpiper/internal/workspace"
)

var errDamaged = errors.New("the stored copy is damaged")

// appendNode writes a node without its children: nine varints, then four strings, each after its length.
// A flag marks a fifth, the extended attributes, which version 1 did not have.
func appendNode(b []byte, n *node, saved hash) []byte {
	var flags int64
	if n.Shared {
		flags |= 1
	}
	if n.racy {
		flags |= 2
	}
	if n.Attrs != workspace.UnknownAttributes {
		flags |= 4
	}
	for _, v := range [...]int64{int64(n.Mode), int64(n.UID), int64(n.GID), int64(n.Skip), flags, n.Size,
		int64(n.Inode), n.Mtime, n.Ctime} {
		b = binary.AppendVarint(b, v)
	}
	for _, s := range [...]string{n.name, string(n.Hash), string(n.Link), string(saved)} {
		b = append(binary.AppendVarint(b, int64(len(s))), s...)
	}
	if n.Attrs != workspace.UnknownAttributes {
		b = append(binary.AppendVarint(b, int64(len(n.Attrs))), n.Attrs...)
	}
	return b
}

type decoder struct {
	data []byte
	err  error
}

func (d *decoder) number() int64 {
	v, size := binary.Varint(d.data)
	if size <= 0 {
		d.data, d.err = nil, errDamaged
		return 0
	}
	d.data = d.data[size:]
	return v
}

func (d *decoder) text() string {
	size := d.number()
	if size < 0 || size > int64(len(d.data)) {
		d.data, d.err = nil, errDamaged
		return ""
	}
	s := string(d.data[:size])
	d.data = d.data[size:]
	return s
}

func (d *decoder) node() *node {
	n := &node{}
	n.Mode, n.UID, n.GID, n.Skip = uint32(d.number()), uint32(d.number()), uint32(d.number()), skip(d.number())
	flags := d.number()
	n.Shared, n.racy = flags&1 != 0, flags&2 != 0
	n.stamp = stamp{d.number(), uint64(d.number()), d.number(), d.number()}
	n.name, n.Hash, n.Link, n.saved = d.text(), hash(d.text()), raw(d.text()), hash(d.text())
	if flags&4 != 0 {
		n.Attrs = workspace.Attributes(d.text())
	}
	return n
}

// saveTree stores one object for each folder that has changed since it was last stored, and returns the top node.
func (o *objects) saveTree(n *node) ([]byte, error) {
	if n.saved == "" && len(n.kids) > 0 {
		listing := make([]byte, 0, 96*len(n.kids))
		for _, kid := range n.kids {
			if kid.saved == "" && len(kid.kids) > 0 {
				if _, err := o.saveTree(kid); err != nil {
					return nil, err
				}
			}
			listing = appendNode(listing, kid, kid.saved)
		}
		saved, err := o.put(listing)
		if err != nil {
			return nil, err
		}
		n.saved = saved
	}
	return appendNode(nil, n, n.saved), nil
}

// loadTree reads what saveTree returned.
func (o *objects) loadTree(top []byte) (*node, error) {
	d := decoder{data: top}
	n := d.node()
	if d.err != nil {
		return nil, d.err
	}
	return n, o.loadKids(n)
}

func (o *objects) loadKids(n *node) error {
	if n.saved != "" {
		listing, err := o.get(n.saved)
		if err != nil {
			return err
		}
		for d := (decoder{data: listing}); len(d.data) > 0; {
			kid := d.node()
			if err := errors.Join(d.err, o.loadKids(kid)); err != nil {
				return err
			}
			n.kids = append(n.kids, kid)
		}
	}
	n.total()
	return nil
}

// appendWhole writes a tree that stands alone: each node, the number of its children, then those.
func appendWhole(b []byte, n *node) []byte {
	b = binary.AppendVarint(appendNode(b, n, ""), int64(len(n.kids)))
	for _, kid := range n.kids {
		b = appendWhole(b, kid)
	}
	return b
}

func (d *decoder) whole() *node {
	n := d.node()
	for left := d.number(); left > 0 && d.err == nil; left-- {
		n.kids = append(n.kids, d.whole())
	}
	return n.total()
}
