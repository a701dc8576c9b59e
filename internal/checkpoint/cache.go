package checkpoint

import (
	"os"

	"sandpiper/internal/workspace"
)

// statCache is the latest scan of the workspace, which spares the next one reading files that have not changed.
type statCache struct {
	objects *objects
	file    string
	tree    *node // every object that it names is in the store
	saved   *node // the tree that the file names
}

func (c *statCache) forget() { c.tree, c.saved = nil, nil }

// load reads the stat cache of an earlier run. Without one, the next scan just reads every file.
func (c *statCache) load() {
	if c.tree != nil {
		return
	}
	top, err := os.ReadFile(c.file)
	if err != nil {
		return
	}
	tree, err := c.objects.loadTree(top)
	if err != nil {
		return
	}
	sizes, _ := c.objects.list()
	var markMissing func(n *node)
	markMissing = func(n *node) {
		if size, ok := sizes[n.Hash]; n.Hash != "" && (!ok || size != n.Size) {
			n.racy = true // so that it is copied again
		}
		if n.Attrs == workspace.UnknownAttributes && n.Skip == covered && (n.isFile() || n.isDir()) {
			n.racy = true // scanned by version 1
		}
		for _, kid := range n.kids {
			markMissing(kid)
		}
	}
	markMissing(tree)
	c.tree, c.saved = tree, tree
}

func (c *statCache) save() error {
	if c.tree == nil || c.tree == c.saved {
		return nil
	}
	top, err := c.objects.saveTree(c.tree)
	if err == nil {
		err = c.objects.writeFile(c.file, top)
	}
	if err == nil {
		c.saved = c.tree
	}
	return err
}
