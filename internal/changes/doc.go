// Package changes takes back what calls changed: undo, redo, rewind and /review.
package changes
