// Package widget has what the panes are built from: boxes, lists, key tables, the text editor, search and the pager.
package widget
