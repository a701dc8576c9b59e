// Package changes takes back what calls changed: undo, redo, rewind and /review.
// It also keeps the throwaway copy of the workspace, and applies what changed there.
package changes
