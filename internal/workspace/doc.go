// Package workspace gives confined access to the user's folder, watches it, and records and undoes changes to it.
package workspace
