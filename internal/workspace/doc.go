// Package workspace gives confined access to the user's folder: it reads, writes, lists, searches and watches files.
// It also holds the model of a change, with its diff and the three-way merge.
package workspace
