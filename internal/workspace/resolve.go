package workspace

// Resolve returns where name leads once its symlinks are followed, or "" if that is outside the workspace or hidden.
func (w *Workspace) Resolve(name string) string {
	rel, _ := w.locate(name) // whoever opens the file gets the reason
	return rel
}
