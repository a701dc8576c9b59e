// Package files shows the workspace: the live tree, and the view of /review.
package files
