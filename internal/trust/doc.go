// Package trust remembers which of a workspace's own settings the user has accepted, and notices when a call
// changes a file that Sandpiper loads or runs on the host.
package trust
